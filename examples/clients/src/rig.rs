//! Hands a view's tools to a rig agent. rig runs the loop, and each call still passes validation and the guards.

use rig_agent::core::message::ToolName;
use rig_agent::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use rig_agent::{Agent, AgentBuilder};
use tool_core::{Definition, View};

/// Finishes `builder`, which has the model, with the tools of `view` and the guidance for them.
pub fn agent(builder: AgentBuilder, view: &View) -> Agent {
    builder.append_preamble(&view.guidance()).dynamic_tools(rig_tools(view)).build()
}

/// The tools on offer in `view`, called as its caller.
pub fn rig_tools(view: &View) -> Vec<DynamicTool> {
    view.definitions().map(|tool| rig_tool(view.clone(), tool)).collect()
}

fn rig_tool(view: View, tool: &Definition) -> DynamicTool {
    let name = ToolName::new(tool.name()).expect("a registry has no empty name");
    DynamicTool::new(name.clone(), tool.description(), tool.parameters().clone(), move |arguments| {
        let (view, name) = (view.clone(), name.clone());
        Box::pin(async move {
            let outcome = view.call(&name, &arguments.to_string()).await;
            match outcome.error() {
                None => Ok(ToolOutput::text(outcome.json())),
                // rig shows this message to the model, which needs the whole error to correct its call.
                Some(error) => Err(ToolExecutionError::other(outcome.json())
                    .with_code(error.code())
                    .with_retryable(error.is_retryable())),
            }
        })
    })
}

#[cfg(test)]
mod tests {
    use rig_agent::tool::{ToolContext, ToolSet};
    use tool_core::{Context, Registry, agent_tool, tools};

    /// Splits a bill evenly.
    #[agent_tool(read_only, rate_limit = "1/hour")]
    async fn split_bill(cents: u32, #[arg(min = 1)] people: u32) -> u32 {
        cents.div_ceil(people)
    }

    /// Forgives every debt.
    #[agent_tool(scopes("admin"))]
    async fn forgive_debts() {}

    #[tokio::test]
    async fn calls_through_rig_are_validated_and_guarded() {
        let registry = Registry::builder().tools(tools![split_bill, forgive_debts]).build().unwrap();
        let tools = ToolSet::from_dynamic_tools(super::rig_tools(&registry.view(&Context::new())));
        assert_eq!(tools.names().collect::<Vec<_>>(), ["split_bill"]);

        let split =
            async |arguments: &str| tools.execute("split_bill", arguments, &mut ToolContext::default()).await;
        let invalid = split(r#"{"cents": 900, "people": 0}"#).await;
        assert!(invalid.is_error() && invalid.output().render().contains("must be at least 1, got 0"));
        let valid = r#"{"cents": 900, "people": 4}"#;
        assert_eq!(split(valid).await.output().render(), r#"{"ok":true,"result":225}"#);
        assert_eq!(split(valid).await.error().unwrap().code(), Some("RATE_LIMITED"));
    }
}
