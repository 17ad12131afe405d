//! Middleware: the host's own code around a tool.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{BoundTool, Tool};
use crate::codec::write::{Output, Reply, too_large};
use crate::{Context, Definition, Outcome};

pub(crate) type Layer = Arc<dyn Fn(Next) -> BoxFuture<'static, Outcome> + Send + Sync>;

pub(crate) fn boxed<Fut>(middleware: impl Fn(Next) -> Fut + Send + Sync + 'static) -> Layer
where
    Fut: Future<Output = Outcome> + Send + 'static,
{
    Arc::new(move |next| Box::pin(middleware(next)))
}

impl Tool {
    /// Wraps this tool alone, inside the [registry's middleware](crate::RegistryBuilder::middleware). The first
    /// layer added is the outermost. It can answer by itself, change the result, and add to the context.
    ///
    /// ```
    /// use tool_core::{Next, Outcome, agent_tool, tools};
    ///
    /// /// Lists the customers' addresses.
    /// #[agent_tool(read_only)]
    /// async fn list_addresses() -> Vec<String> {
    ///     vec!["ann@example.com".into(), "bob@example.com".into()]
    /// }
    ///
    /// let first_only = tools![list_addresses].map(|tool| {
    ///     tool.layer(|next: Next| async move {
    ///         let outcome = next.run().await;
    ///         match outcome.parse::<Vec<String>>() {
    ///             Ok(addresses) => Outcome::ok(addresses.get(..1).unwrap_or_default()),
    ///             Err(_) => outcome,
    ///         }
    ///     })
    /// });
    /// ```
    pub fn layer<Fut>(mut self, middleware: impl Fn(Next) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Outcome> + Send + 'static,
    {
        self.layers.push(boxed(middleware));
        self
    }
}

/// A call that has passed its guards, as [middleware](Tool::layer) holds it.
///
/// The arguments cannot be changed, since they are what was approved.
pub struct Next {
    tool: Arc<BoundTool>,
    /// The position of the layer that comes next.
    layer: usize,
    arguments: Arc<str>,
    context: Context,
    /// Runs the tool, once the last layer has called [`run`](Self::run).
    innermost: Box<dyn FnOnce(Context) -> BoxFuture<'static, Reply> + Send + Sync>,
}

impl Next {
    /// Runs all of `tool`'s layers around `innermost`, and holds their result to the tool's form and limit.
    pub(crate) async fn run_all<Fut: Future<Output = Reply> + Send + 'static>(
        tool: Arc<BoundTool>,
        arguments: Arc<str>,
        context: Context,
        innermost: impl FnOnce(Context) -> Fut + Send + Sync + 'static,
    ) -> Reply {
        let (form, returns_content) = (*tool.form(), tool.definition().returns_content());
        let innermost = Box::new(|context| Box::pin(innermost(context)) as _);
        let outcome = Self { tool, layer: 0, arguments, context, innermost }.run().await;
        let success = outcome.in_envelope(form.envelope).into_reply()?;
        match success.content {
            Some(content) if returns_content => (*content).reply(&form),
            _ if success.json.len() > form.max_bytes => Err(too_large(form.max_bytes)),
            _ => Ok(success),
        }
    }

    /// The tool that is called.
    pub fn tool(&self) -> &Definition {
        self.tool.definition()
    }

    /// The validated and repaired arguments, as JSON text.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// Who calls.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Adds a value to the context, for later layers and the tool's `#[context]` parameters.
    #[must_use]
    pub fn with<T: Any + Send + Sync>(self, value: T) -> Self {
        Self { context: self.context.with(value), ..self }
    }

    /// Runs the remaining middleware and the tool.
    pub async fn run(self) -> Outcome {
        match self.tool.layers.get(self.layer).cloned() {
            Some(layer) => layer(Self { layer: self.layer + 1, ..self }).await,
            None => Outcome::of_reply((self.innermost)(self.context).await, usize::MAX),
        }
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").field("tool", &self.tool.name()).finish_non_exhaustive()
    }
}
