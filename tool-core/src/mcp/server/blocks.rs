//! Our content blocks, as MCP's.

use rmcp::model::{ContentBlock, ResourceContents};

use crate::Block;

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
