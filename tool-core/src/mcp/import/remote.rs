//! One tool of another server.

use std::sync::Arc;

use futures_util::TryFutureExt;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, ErrorCode};
use serde_json::Value;

use super::Client;
use crate::{Block, Content, Definition, IntoContent, Structured, Tool, ToolError, codes};

/// Makes a tool of one entry of `tools/list`, or says why it cannot be used.
pub(super) fn tool(
    listed: &Value,
    prefix: &str,
    trusts_hints: bool,
    client: Arc<Client>,
) -> Result<Tool, String> {
    let definition = Definition::from_mcp(listed);
    let (name, description) = (definition.name().to_owned(), definition.description().to_owned());
    let mut options = definition.options().clone();
    if name.is_empty() {
        return Err("it has no name".to_owned());
    }
    if !trusts_hints {
        (options.read_only, options.idempotent, options.closed_world) = (false, false, false);
    }
    options.meta = options.meta.filter(Value::is_object);
    let portable: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let description =
        [Some(description), options.title.clone()].into_iter().flatten().find(|text| !text.trim().is_empty());
    let description = description.unwrap_or_else(|| name.clone());
    let remote = Arc::new(Remote { client, name });

    let tool = if definition.returns().is_object() {
        Tool::from_definition(definition, move |arguments, _| Arc::clone(&remote).call_structured(arguments))
    } else {
        Tool::from_definition(definition, move |arguments, _| {
            Arc::clone(&remote).call(arguments).map_ok(|(content, _)| content)
        })
    };
    let tool = tool
        .name(format!("{prefix}_{portable}"))
        .description(description)
        .edit_options(|own| *own = options)
        .origin(format!("imported from `{prefix}`"));
    let problems = tool.problems();
    if problems.is_empty() { Ok(tool) } else { Err(problems.join("; ")) }
}

struct Remote {
    client: Arc<Client>,
    name: String,
}

impl Remote {
    async fn call(self: Arc<Self>, arguments: Value) -> Result<(Content, Option<Value>), ToolError> {
        if self.client.is_transport_closed() {
            return Err(ToolError::new(
                codes::INTERNAL_ERROR,
                "The tool's server has stopped, so it did not run.",
            )
            .with_source("the connection is closed"));
        }
        let mut call = CallToolRequestParams::new(self.name.clone());
        call.arguments = if let Value::Object(arguments) = arguments { Some(arguments) } else { None };
        let result = self.client.call_tool(call).await.map_err(failure)?;
        let structured = result.structured_content.clone();
        Ok((result.into_content()?, structured))
    }

    async fn call_structured(self: Arc<Self>, arguments: Value) -> Result<Structured, ToolError> {
        let (mut content, Some(value)) = self.call(arguments).await? else {
            let message = "The tool ran, but its server sent no result of the promised form.";
            return Err(ToolError::new(codes::INTERNAL_ERROR, message));
        };
        // Text beside a structured result only repeats it. Anything else would be lost without its blocks.
        if content.blocks().iter().all(|block| matches!(block, Block::Text { .. })) {
            content = Content::default();
        }
        Ok(Structured { value, content })
    }
}

fn failure(error: ServiceError) -> ToolError {
    match &error {
        // An internal error does not say how far the call got. rmcp also gives one for a lost session.
        ServiceError::McpError(refusal) if refusal.code != ErrorCode::INTERNAL_ERROR => {
            ToolError::internal(error)
        }
        _ => ToolError::no_answer(error),
    }
}
