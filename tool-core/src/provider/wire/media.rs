//! Text and media in a result, and what each server takes of them.

use serde_json::Value;

use crate::provider::{Server, Target};
use crate::{Block, Media, Outcome};

/// In pixels. Claude refuses an image with a longer side.
pub(super) const LONGEST_SIDE: usize = 8000;

/// What the model reads in the place of media that has left the history.
pub(super) const TAKEN_OUT: &str =
    "[An image, audio or document was left out here: this model cannot take it]";

/// A block, as far as providers tell blocks apart.
pub(super) enum Part<'a> {
    Text(String),
    /// With its format: `png`, `jpeg`, `gif` or `webp`.
    Image(&'a Media, &'static str),
    /// With its format: `wav` or `mp3`.
    Audio(&'a Media, &'static str),
    Pdf(&'a Media),
}

/// Converts a content result with `native`. What that has no form for becomes a line that says so.
pub(super) fn parts(
    outcome: &Outcome,
    target: Target,
    mut native: impl FnMut(Part<'_>) -> Option<Value>,
) -> Option<Vec<Value>> {
    let mut parts = Vec::new();
    for block in outcome.content()?.blocks_for_model() {
        let part = match block {
            Block::Text { text } if text.trim().is_empty() => continue,
            Block::Text { text } => Some(Part::Text(text.clone())),
            Block::ResourceLink(link) => Some(Part::Text(link.to_string())),
            Block::TextResource { uri, text, .. } => Some(Part::Text(format!("[{uri}]\n{text}"))),
            Block::Image(media) | Block::Audio(media) | Block::BinaryResource { media, .. } => {
                let essence = media.mime_type.split(';').next().unwrap_or_default();
                match essence.trim().to_ascii_lowercase().as_str() {
                    _ if !is_base64(&media.base64) => None,
                    "image/png" => Some(Part::Image(media, "png")),
                    "image/jpeg" | "image/jpg" => Some(Part::Image(media, "jpeg")),
                    "image/gif" => Some(Part::Image(media, "gif")),
                    "image/webp" => Some(Part::Image(media, "webp")),
                    "audio/wav" | "audio/x-wav" => Some(Part::Audio(media, "wav")),
                    "audio/mpeg" | "audio/mp3" => Some(Part::Audio(media, "mp3")),
                    "application/pdf" => Some(Part::Pdf(media)),
                    _ => None,
                }
            }
        };
        let part = part.filter(|part| takes(target, part));
        let notice =
            || Some(Part::Text(format!("[{:?} left out: this model cannot take it]", block.media()?)));
        parts.extend(part.and_then(&mut native).or_else(|| notice().and_then(&mut native)));
    }
    if parts.is_empty() {
        parts.extend(native(Part::Text("(no output)".to_owned())));
    }
    Some(parts)
}

/// One block that does not decode fails this request and every later one.
fn is_base64(text: &str) -> bool {
    let digits = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text);
    !digits.is_empty()
        && text.len().is_multiple_of(4)
        && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
}

pub(super) fn data_url(mime_type: &str, media: &Media) -> String {
    format!("data:{mime_type};base64,{}", media.base64)
}

fn takes(target: Target, part: &Part<'_>) -> bool {
    match (part, target.server) {
        (Part::Text(_), _) => true,
        _ if target.is_text_only => false,
        (Part::Pdf(_), Server::Ollama | Server::LlamaCpp) | (Part::Image(_, "gif"), Server::Ollama) => false,
        _ => true,
    }
}

/// Whether an image has a side of over `pixels`. One whose header cannot be read is left for the provider to judge.
pub(in crate::provider) fn has_side_over(base64: &str, pixels: usize) -> bool {
    let Ok(bytes) = data_encoding::BASE64.decode(base64.as_bytes()) else { return false };
    imagesize::blob_size(&bytes).is_ok_and(|size| size.width.max(size.height) > pixels)
}

/// Calls `visit` on each block of `message`, and on each block of a result in it.
pub(in crate::provider) fn for_each_block(message: &mut Value, visit: &mut dyn FnMut(&mut Value)) {
    for list in ["/content", "/output", "/parts", "/toolResult/content"] {
        if let Some(Value::Array(blocks)) = message.pointer_mut(list) {
            for block in blocks {
                visit(block);
                // What the provider's own tools gave has another form, and must go back as it came.
                if block["type"] == "tool_result" || block.get("toolResult").is_some() {
                    for_each_block(block, visit);
                }
            }
        }
    }
}
