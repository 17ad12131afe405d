//! Tools that the host runs itself.

use schemars::SchemaGenerator;
use serde_json::Value;

use super::Tool;
use crate::codec::write::{Form, Output, Reply};
use crate::{Context, Outcome, ToolError};

/// The result that the host gave for a call. It reaches the tool's handler through the context, so that middleware
/// and limits apply to it as to any other.
#[derive(Clone)]
pub(crate) struct ProvidedResult(pub(crate) Outcome);

impl Output for ProvidedResult {
    fn schema(generator: &mut SchemaGenerator) -> Value {
        <Value as Output>::schema(generator)
    }

    fn reply(self, form: &Form) -> Reply {
        form.hold(self.0, true)
    }
}

impl Tool {
    /// A tool that the host runs: in a browser, or as a job that outlives the process.
    ///
    /// A call that has passed validation and the guards waits as an approval does, and the host answers it with
    /// [`Decision::Provide`](crate::Decision::Provide). Middleware sees the call only then.
    ///
    /// ```
    /// use serde_json::json;
    /// use tool_core::{Context, Decision, Outcome, Registry, Tool};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
    /// let tool = Tool::external("get_location", "Asks the browser where the user is.", json!({}));
    /// let view = Registry::builder().tool(tool.read_only()).build()?.view(&Context::new());
    ///
    /// let pending = view.call("get_location", "{}").await.pending().unwrap().clone();
    /// assert!(pending.awaits_result());
    /// let outcome = view.resume(pending, Decision::Provide(Outcome::ok("Oslo"))).await;
    /// assert_eq!(outcome.json(), r#"{"ok":true,"result":"Oslo"}"#);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn external(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        let handler = |_, context: Context| {
            let provided = context.get::<ProvidedResult>().cloned();
            std::future::ready(
                provided.ok_or_else(|| ToolError::internal("only the host can run an external tool")),
            )
        };
        Self::dynamic(name, description, parameters, handler).edit_options(|options| options.external = true)
    }
}
