//! MCP's content blocks, as ours.

use rmcp::model::{ContentBlock, ResourceContents};

use crate::{Block, Media};

pub(super) fn from_mcp(block: ContentBlock) -> Block {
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
