//! Content blocks, to and from MCP's.

use rmcp::model::{ContentBlock, ResourceContents};

use crate::Block;

#[cfg(feature = "mcp")]
pub(super) fn to_mcp(block: &Block) -> ContentBlock {
    match block.clone() {
        Block::Text { text } => ContentBlock::text(text),
        Block::Image(media) => ContentBlock::image(media.base64, media.mime_type),
        Block::Audio(media) => ContentBlock::audio(media.base64, media.mime_type),
        Block::TextResource { uri, mime_type, text } => {
            ContentBlock::resource(ResourceContents::text(text, uri).with_mime_type(mime_type))
        }
        Block::BinaryResource { uri, media } => {
            ContentBlock::resource(ResourceContents::blob(media.base64, uri).with_mime_type(media.mime_type))
        }
    }
}

#[cfg(feature = "mcp-client")]
pub(super) fn from_mcp(block: ContentBlock) -> Block {
    use crate::Media;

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
