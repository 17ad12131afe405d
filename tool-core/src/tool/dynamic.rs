//! Tools that are known only at run time.

use std::panic::Location;
use std::sync::Arc;

use serde_json::{Value, json};

use super::defaults::DefaultSource;
use super::handler::{Body, Handler};
use super::{Definition, Need, Tool, Work};
use crate::codec::write::Output;
use crate::codec::{Layout, Place, Rules, Slot};
use crate::schema::derive::returns;
use crate::schema::{self, validator};
use crate::{Context, Options, ToolError};

impl Tool {
    /// A tool whose schema is data. Calls are validated against `parameters` as given, and repaired as any
    /// other tool's are. The value that `handler` gives goes under `result`.
    ///
    /// ```
    /// use serde_json::{Value, json};
    /// use tool_core::{Context, Registry, Tool};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
    /// let parameters = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    /// let tool = Tool::dynamic("get_time_zone", "Finds a city's time zone.", parameters, |args: Value, _: Context| async move {
    ///     Ok(json!(format!("Europe/{}", args["city"].as_str().unwrap_or_default())))
    /// });
    /// let registry = Registry::builder().tool(tool.read_only().timeout("5s")).build()?;
    ///
    /// let outcome = registry.call("get_time_zone", r#"{"city": "Oslo"}"#, &Context::new()).await;
    /// assert_eq!(outcome.json(), r#"{"ok":true,"result":"Europe/Oslo"}"#);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn dynamic<F, Fut>(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        handler: F,
    ) -> Self
    where
        F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Value, ToolError>> + Send + 'static,
    {
        Self::with_handler(name.into(), description.into(), parameters, handler)
    }

    #[track_caller]
    pub(crate) fn with_handler<T, F, Fut>(
        name: String,
        description: String,
        parameters: Value,
        handler: F,
    ) -> Self
    where
        T: Output,
        F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
    {
        let handler = Arc::new(handler);
        let body: Arc<Body> = Arc::new(move |mut request, env| {
            let mut all = Slot::<Value>(None);
            request.read(&mut [&mut all], T::schema).then(|| {
                // The handler may act before it gives its future, so it is only called inside the attempt.
                let handler = Arc::clone(&handler);
                Work::Async(Box::pin(async move {
                    handler(all.take(), env.context.clone()).await?.reply(env.form())
                }))
            })
        });
        let (returns, envelope) = returns::describe(T::schema);
        let (parameters, rules) = compile(parameters);
        let has_defaults = schema::walk::any(&parameters, |inner| !inner["default"].is_null());
        let defaults = has_defaults.then(|| Arc::new(DefaultSource::Schema(parameters.clone())));
        Self {
            definition: Definition {
                name,
                description,
                parameters,
                returns,
                options: Options::default(),
                mcp: schema::Keywords::new(),
            },
            source: format!("the dynamic tool at {}", Location::caller()),
            problems: rules.as_ref().err().into_iter().flatten().cloned().collect(),
            handler: Handler {
                body,
                rules: Arc::new(rules.unwrap_or_else(|_| super::no_rules())),
                layout: Arc::new(Layout { places: vec![Place::Flattened], slot_of: Vec::new() }),
                defaults,
                decider: None,
            },
            envelope,
            needs: vec![Need::context::<Context>("context")],
            receiver: None,
        }
    }
}

fn compile(mut parameters: Value) -> (Value, Result<Rules, Vec<String>>) {
    let invalid = |problem: &str| format!("its `parameters` schema is invalid: {problem}");
    if !parameters.is_object() || parameters.get("type").is_some_and(|kind| kind != "object") {
        return (parameters, Err(vec![invalid(r#"its root must be `"type": "object"`"#)]));
    }
    // Several providers refuse an object that does not say so, or that has no `properties`.
    schema::merge(&mut parameters, json!({"type": "object", "properties": {}}));
    let rules = match validator::compile(&parameters) {
        Ok(_) => Rules::compile(&parameters).map_err(|found| found.iter().map(|one| invalid(one)).collect()),
        Err(missing @ validator::SchemaError::NeedsValidator) => Err(vec![missing.to_string()]),
        Err(problem) => Err(vec![invalid(&problem.to_string())]),
    };
    (parameters, rules)
}
