//! One tool of another server.

use std::sync::Arc;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, ErrorCode};
use schemars::SchemaGenerator;
use serde::Deserialize;
use serde_json::Value;

use super::{Client, blocks};
use crate::codec::write::{Form, Output, Reply};
use crate::{Block, Content, Definition, Options, Tool, ToolError, codes};

/// Makes a tool of one entry of `tools/list`, or says why it cannot be used.
pub(super) fn tool(
    listed: &Value,
    prefix: &str,
    trusts_hints: bool,
    client: Arc<Client>,
) -> Result<Tool, String> {
    let Definition { name, description, parameters, returns, mut options, mcp } =
        Definition::from_mcp(listed);
    if name.is_empty() {
        return Err("it has no name".to_owned());
    }
    if !trusts_hints {
        options = Options { read_only: false, idempotent: false, closed_world: false, ..options };
    }
    options.meta = options.meta.filter(Value::is_object);
    let portable: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let description =
        [Some(description), options.title.clone()].into_iter().flatten().find(|text| !text.trim().is_empty());
    let description = description.unwrap_or_else(|| name.clone());
    let remote = Arc::new(Remote {
        client,
        name,
        is_structured: returns.is_object(),
        is_repeatable: options.is_repeatable(),
    });

    let call = move |arguments, _| Arc::clone(&remote).call(arguments);
    let mut tool = Tool::with_handler(format!("{prefix}_{portable}"), description, parameters, call)
        .edit_options(|own| *own = options);
    tool.source = format!("imported from `{prefix}`");
    tool.definition.mcp = mcp;
    if returns.is_object() {
        tool.definition.returns = crate::schema::derive::returns::of_foreign(returns);
    }
    Some(tool.problems().join("; ")).filter(|problems| !problems.is_empty()).map_or(Ok(tool), Err)
}

struct Remote {
    client: Arc<Client>,
    name: String,
    is_structured: bool,
    is_repeatable: bool,
}

impl Remote {
    async fn call(self: Arc<Self>, arguments: Value) -> Result<Answer, ToolError> {
        if self.client.is_transport_closed() {
            return Err(ToolError::new(
                codes::INTERNAL_ERROR,
                "The tool's server has stopped, so it did not run.",
            )
            .with_source("the connection is closed"));
        }
        let mut call = CallToolRequestParams::new(self.name.clone());
        call.arguments = if let Value::Object(arguments) = arguments { Some(arguments) } else { None };
        let CallToolResult { content, structured_content, is_error, .. } =
            self.client.call_tool(call).await.map_err(|error| self.failure(error))?;

        let mut content: Content = content.into_iter().map(blocks::from_mcp).collect();
        if let (Some(structured), []) = (&structured_content, content.blocks()) {
            content = Content::text(structured.to_string());
        }
        if is_error == Some(true) {
            return Err(reported(&content));
        }
        match (self.is_structured, structured_content) {
            (true, None) => Err(ToolError::new(
                codes::INTERNAL_ERROR,
                "The tool ran, but its server sent no result of the promised form.",
            )),
            (is_structured, structured) => {
                Ok(Answer { structured: structured.filter(|_| is_structured), content })
            }
        }
    }

    fn failure(&self, error: ServiceError) -> ToolError {
        match error {
            // An internal error does not say how far the call got. rmcp also gives one for a lost session.
            ServiceError::McpError(ref refusal) if refusal.code != ErrorCode::INTERNAL_ERROR => {
                ToolError::internal(error)
            }
            _ if self.is_repeatable => {
                ToolError::new(codes::INTERNAL_ERROR, "The tool's server gave no result.")
                    .retryable()
                    .with_source(error)
            }
            _ => {
                let message = "The tool's server gave no result, so the call may or may not have taken effect. Check before you call it again.";
                ToolError::new(codes::OUTCOME_UNKNOWN, message).with_source(error)
            }
        }
    }
}

/// The text of an `isError` result is written for the model. One of our own keeps its code.
fn reported(content: &Content) -> ToolError {
    let lines = content
        .blocks()
        .iter()
        .filter_map(|block| if let Block::Text { text } = block { Some(text.as_str()) } else { None });
    let text = lines.collect::<Vec<_>>().join("\n");
    let ours = serde_json::from_str::<Value>(&text)
        .ok()
        .and_then(|result| ToolError::deserialize(result.get("error")?).ok());
    ours.unwrap_or_else(|| {
        ToolError::new(codes::TOOL_ERROR, if text.is_empty() { "The tool failed.".to_owned() } else { text })
    })
}

struct Answer {
    /// Set exactly if the tool has an output schema.
    structured: Option<Value>,
    content: Content,
}

impl Output for Answer {
    fn schema(generator: &mut SchemaGenerator) -> Value {
        Content::schema(generator)
    }

    fn reply(self, form: &Form) -> Reply {
        let Some(structured) = self.structured else { return self.content.reply(form) };
        let mut success = structured.reply(form)?;
        // Text beside a structured result only repeats it. Anything else would be lost without its blocks.
        if self.content.blocks().iter().any(|block| !matches!(block, Block::Text { .. })) {
            success.content = self.content.reply(form)?.content;
        }
        Ok(success)
    }
}
