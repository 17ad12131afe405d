//! rmcp's results, blocks and errors, as ours.

use rmcp::model::{CallToolResult, ContentBlock, ErrorCode, ErrorData, ResourceContents};
use serde::Deserialize;
use serde_json::Value;

use crate::{Block, Content, IntoContent, Media, ToolError, codes};

/// An `isError` result is an error. Structured content becomes a text block, unless one repeats it already.
impl IntoContent for CallToolResult {
    fn into_content(self) -> Result<Content, ToolError> {
        let mut blocks: Vec<Block> = self.content.into_iter().map(from_mcp).collect();
        if let Some(structured) = self.structured_content {
            let is_repeat = |text| serde_json::from_str::<Value>(text).is_ok_and(|own| own == structured);
            if !texts(&blocks).any(is_repeat) {
                blocks.push(Block::text(structured.to_string()));
            }
        }
        if self.is_error == Some(true) { Err(reported(&blocks)) } else { Ok(blocks.into_iter().collect()) }
    }
}

impl IntoContent for ContentBlock {
    fn into_content(self) -> Result<Content, ToolError> {
        vec![self].into_content()
    }
}

impl IntoContent for Vec<ContentBlock> {
    fn into_content(self) -> Result<Content, ToolError> {
        Ok(self.into_iter().map(from_mcp).collect())
    }
}

/// An internal error is masked. Any other is a `TOOL_ERROR` with its message, and its data as `details`.
impl From<ErrorData> for ToolError {
    fn from(error: ErrorData) -> Self {
        if error.code == ErrorCode::INTERNAL_ERROR {
            return Self::internal(error);
        }
        let shown = Self::new(codes::TOOL_ERROR, error.message);
        match error.data {
            Some(data) => shown.details(data),
            None => shown,
        }
    }
}

fn texts(blocks: &[Block]) -> impl Iterator<Item = &str> {
    blocks.iter().filter_map(|block| match block {
        Block::Text { text } | Block::TextResource { text, .. } => Some(text.as_str()),
        _ => None,
    })
}

/// The text of an `isError` result is written for the model. One of our own keeps its code.
fn reported(blocks: &[Block]) -> ToolError {
    let text = texts(blocks).collect::<Vec<_>>().join("\n");
    let ours = serde_json::from_str::<Value>(&text)
        .ok()
        .and_then(|result| ToolError::deserialize(result.get("error")?).ok());
    ours.unwrap_or_else(|| {
        ToolError::new(codes::TOOL_ERROR, if text.is_empty() { "The tool failed.".to_owned() } else { text })
    })
}

fn from_mcp(block: ContentBlock) -> Block {
    // A link to a resource, or a kind from a later version, reaches the model as its JSON.
    let as_text = |other: serde_json::Value| Block::text(other.to_string());
    match block {
        ContentBlock::Text(block) => Block::text(block.text),
        ContentBlock::Image(block) => Block::Image(Media::from_base64(block.mime_type, block.data)),
        ContentBlock::Audio(block) => Block::Audio(Media::from_base64(block.mime_type, block.data)),
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { uri, mime_type, text, .. } => {
                Block::text_resource(uri, mime_type.unwrap_or_else(|| "text/plain".to_owned()), text)
            }
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => Block::BinaryResource {
                uri,
                media: Media::from_base64(
                    mime_type.unwrap_or_else(|| "application/octet-stream".to_owned()),
                    blob,
                ),
            },
            other => as_text(serde_json::json!(other)),
        },
        other => as_text(serde_json::json!(other)),
    }
}
