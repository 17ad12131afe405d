//! Reads a server's result: all that it says, once.

use std::cell::LazyCell;
use std::collections::HashSet;

use rmcp::model::{CallToolResult, ContentBlock, CustomResult, ResourceContents, ServerResult};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json::{self, text::clip};
use crate::mcp::results::as_message;
use crate::{Clipped, Content, IntoContent, Structured, ToolError, codes};

/// A shorter text in a structured result may equal a block's base64 by chance, and costs little.
const SHORTEST_MEDIA: usize = 64;

/// Whether `result` is the final result of a call, and so of no interest to rmcp.
pub(super) fn is_complete_call(result: &Value) -> bool {
    (result.get("content").is_some() || result.get("structuredContent").is_some()) && !is_unfinished(result)
}

fn is_unfinished(result: &Value) -> bool {
    result.get("task").is_some() || result["resultType"].as_str().is_some_and(|kind| kind != "complete")
}

/// Reads `answer` block by block.
pub(super) fn read(answer: ServerResult) -> Result<CallToolResult, ToolError> {
    let mut sent = match answer {
        ServerResult::CustomResult(CustomResult(sent)) => sent,
        other => json!(other),
    };
    if !sent.is_object() || is_unfinished(&sent) {
        return Err(ToolError::no_answer("the server's answer is not the result of a call"));
    }
    let blocks = match json::take(&mut sent, "content") {
        Some(Value::Array(blocks)) => blocks,
        None | Some(Value::Null) => Vec::new(),
        Some(only) => vec![only],
    };
    let mut result = CallToolResult::success(blocks.into_iter().map(block).collect());
    result.structured_content = json::take(&mut sent, "structuredContent");
    result.is_error = Some(sent["isError"] == true || sent["isError"] == "true");
    result.meta = Deserialize::deserialize(&sent["_meta"]).unwrap_or_default();
    for known in ["resultType", "isError", "_meta"] {
        json::take(&mut sent, known);
    }
    if result.content.is_empty() && result.structured_content.is_none() && sent != json!({}) {
        // The result is in fields of the server's own.
        result.content.push(ContentBlock::text(sent.to_string()));
    }
    Ok(result)
}

fn block(mut sent: Value) -> ContentBlock {
    if let Ok(block) = ContentBlock::deserialize(&sent) {
        return block;
    }
    if let Value::String(text) = sent {
        return ContentBlock::text(text);
    }
    if sent.is_object() {
        // Of its labels, only the audience decides who may read the block.
        let roles =
            json::strings(&sent["annotations"]["audience"]).chain(sent["annotations"]["audience"].as_str());
        let audience: Value = roles.filter(|role| ["user", "assistant"].contains(role)).collect();
        json::take(&mut sent, "annotations");
        json::take(&mut sent, "_meta");
        if !json::items(&audience).is_empty() {
            sent["annotations"] = json!({"audience": audience});
        }
        if sent["type"] == "resource_link" && !sent["name"].is_string() {
            sent["name"] = sent["uri"].clone();
        }
    }
    ContentBlock::deserialize(&sent).unwrap_or_else(|_| {
        let text = format!("[This block could not be read: {}]", clip(&sent.to_string(), 2000));
        let note = json!({"type": "text", "text": text, "annotations": sent["annotations"]});
        ContentBlock::deserialize(note).unwrap_or_else(|_| ContentBlock::text(text))
    })
}

/// The result of a tool without an output schema.
pub(super) fn content(mut result: CallToolResult) -> Result<Content, ToolError> {
    drop_repeated_media(&mut result);
    if let Some(Value::Object(members)) = &result.structured_content
        && members.len() == 1
        && let Some(only) = members.values().next()
        && result.content.iter().filter_map(plain_text).any(|text| only == text)
    {
        result.structured_content = None;
    }
    result.structured_content.take_if(|value| value.is_null());
    result.into_content()
}

/// The result of a tool with one.
pub(super) fn structured(mut result: CallToolResult) -> Result<Clipped, ToolError> {
    if result.is_error == Some(true) {
        return content(result).map(|content| Clipped(Structured { value: Value::Null, content }));
    }
    drop_repeated_media(&mut result);
    let texts = || result.content.iter().filter_map(plain_text);
    let value = result.structured_content.take().filter(|value| !value.is_null());
    let value =
        value.or_else(|| texts().filter_map(|text| json::parse_unrounded(text).ok()).find(Value::is_object));
    let Some(value) = value else {
        let said = as_message(&result.into_content()?, "nothing");
        let message =
            format!("The tool ran, but its server sent no result of the promised form. It said: {said}");
        return Err(ToolError::new(codes::INTERNAL_ERROR, message));
    };
    if texts().next().is_some() {
        let whole = serde_json::to_string(&value).map_err(ToolError::internal)?;
        let (whole_digest, parts) =
            (LazyCell::new(|| json::digest(&whole)), LazyCell::new(|| digests(&value)));
        // The cheapest tests come first, and find nearly every repeat.
        let is_repeat = |text: &str| {
            text == whole
                || value.as_object().is_some_and(|members| members.values().any(|member| member == text))
                || json::digest(text).is_some_and(|digest| *whole_digest == Some(digest))
                || is_among(text, &parts)
        };
        result.content.retain(|block| !plain_text(block).is_some_and(is_repeat));
    }
    Ok(Clipped(Structured { value, content: result.into_content()? }))
}

/// Whether `text`, read as JSON or as a string, has one of the `digests`.
fn is_among(text: &str, digests: &HashSet<[u8; 32]>) -> bool {
    let readings = [json::digest(text), json::digest(&json!(text).to_string())];
    readings.iter().flatten().any(|digest| digests.contains(digest))
}

/// The digests of what a text that repeats `value` may hold: all of it, or one member, or one item of a member, since
/// SDKs wrap what is not an object, and give each item of a list a block of its own.
fn digests(value: &Value) -> HashSet<[u8; 32]> {
    let mut parts = vec![value];
    for member in value.as_object().into_iter().flat_map(|members| members.values()) {
        parts.push(member);
        for item in json::items(member) {
            parts.push(item);
            parts.extend(item.get("text"));
        }
    }
    parts.into_iter().filter_map(|part| json::digest(&part.to_string())).collect()
}

/// The text of a block that the model reads, and that says nothing else.
fn plain_text(block: &ContentBlock) -> Option<&str> {
    match block {
        ContentBlock::Text(block)
            if block.annotations.as_ref().is_none_or(|labels| labels.audience.is_none()) =>
        {
            Some(&block.text)
        }
        _ => None,
    }
}

/// As text, the base64 of an image is useless to a model, and soon over the output limit.
fn drop_repeated_media(result: &mut CallToolResult) {
    fn replace(value: &mut Value, media: &HashSet<&str>) {
        match value {
            Value::String(text) if media.contains(text.as_str()) => {
                *text = "[attached as a block]".to_owned()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, media)),
            Value::Object(members) => members.values_mut().for_each(|member| replace(member, media)),
            _ => {}
        }
    }
    let Some(value) = &mut result.structured_content else { return };
    let media = result.content.iter().filter_map(|block| match block {
        ContentBlock::Image(image) => Some(image.data.as_str()),
        ContentBlock::Audio(audio) => Some(audio.data.as_str()),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::BlobResourceContents { blob, .. } => Some(blob.as_str()),
            _ => None,
        },
        _ => None,
    });
    let media: HashSet<_> = media.filter(|data| data.len() >= SHORTEST_MEDIA).collect();
    if !media.is_empty() {
        replace(value, &media);
    }
}
