//! An import, as the client that the conformance suite drives.

use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::{Value, json};
use tool_core::mcp::Import;
use tool_core::{Context, Registry};

/// Imports the server at `url`, accepts each of its questions, and calls each of its tools.
pub(crate) async fn run(url: &str) -> Result<(), Box<dyn std::error::Error>> {
    let import = Import::url("", url).on_question(async |_| ElicitResult::new(ElicitationAction::Accept));
    let imported = import.connect().await?;
    let registry = Registry::builder().tools(imported.tools).build()?;
    let scenario: Value = match std::env::var("MCP_CONFORMANCE_CONTEXT") {
        Ok(text) => serde_json::from_str(&text)?,
        Err(_) => Value::Null,
    };
    for tool in registry.definitions() {
        let prescribed = tool_core::json::items(&scenario["toolCalls"]);
        let arguments = match (prescribed.iter().find(|call| call["name"] == tool.name()), tool.name()) {
            (Some(call), _) => call["arguments"].clone(),
            (None, "add_numbers") => json!({"a": 2, "b": 3}),
            (None, "valid_tool") => json!({"region": "eu"}),
            (None, "json_schema_2020_12_tool") => json!({"name": "Ann", "email": "ann@example.com"}),
            (None, "json_schema_echo") => {
                let echoed = registry.definition("json_schema_2020_12_tool").ok_or("a tool is missing")?;
                json!({"schema": echoed.parameters()})
            }
            (None, _) => json!({}),
        };
        let outcome = registry.call(tool.name(), &arguments.to_string(), &Context::new()).await;
        if !outcome.is_ok() {
            return Err(format!("{}: {outcome:?}", tool.name()).into());
        }
    }
    imported.connection.close().await;
    Ok(())
}
