//! Return types that stand for blocks or an error, and not for their own JSON.

use serde_json::Value;

use super::{Failure, Finish, Output, ResultType, Returned};
use crate::json::Lookup;
use crate::{Content, ToolError, json};

/// A type that a tool can return in place of `Result<Content, ToolError>`, alone or as the `Ok` of a `Result`.
///
/// It wins over the type's `Serialize`. With an MCP feature, rmcp's `CallToolResult` implements it.
///
/// ```
/// use tool_core::{Content, IntoContent, ToolError, agent_tool, tools};
///
/// struct Page(String);
///
/// impl IntoContent for Page {
///     fn into_content(self) -> Result<Content, ToolError> {
///         Ok(Content::text(self.0))
///     }
/// }
///
/// /// Reads the manual.
/// #[agent_tool(read_only)]
/// async fn read_manual() -> Page {
///     Page("Press the button.".to_owned())
/// }
///
/// assert!(tools![read_manual].definitions()[0].returns_content());
/// ```
pub trait IntoContent {
    /// The blocks that the model gets, or the error.
    fn into_content(self) -> Result<Content, ToolError>;
}

/// See [`Returned`].
pub trait Converted<R> {
    /// For a function whose value is [`IntoContent`].
    fn finish(self) -> Finish<R>;
}

impl<T: IntoContent> Converted<T> for Returned<T> {
    fn finish(self) -> Finish<T> {
        Finish {
            returns: ResultType::of::<Content>(),
            reply: |value, form| value.into_content()?.reply(form),
        }
    }
}

impl<T: IntoContent, E: Failure> Converted<Result<T, E>> for Returned<Result<T, E>> {
    fn finish(self) -> Finish<Result<T, E>> {
        Finish {
            returns: ResultType::of::<Content>(),
            reply: |result, form| result.map_err(E::into_tool_error)?.into_content()?.reply(form),
        }
    }
}

/// The problem with a `success` schema whose value is MCP's tool result: written as JSON, its errors would be
/// successes. [`IntoContent`] cannot see one inside an `Option` or a `Box`, or from another version of rmcp.
pub(crate) fn unconverted(success: &Value) -> Option<String> {
    let is_mcp_result = |schema: &Value| {
        ["content", "structuredContent", "isError"].iter().all(|name| schema.at("properties").has(name))
    };
    let value = success.at("properties").at("result");
    [success, value].into_iter().chain(json::items(&value["anyOf"])).any(is_mcp_result).then(|| {
        "it returns MCP's `CallToolResult` as plain JSON, so an error would go out as a success; \
         return `tool_core::mcp::rmcp`'s own from an `#[agent_tool]`, with no wrapper but `Result`, \
         or return `Result<Content, ToolError>`"
            .to_owned()
    })
}
