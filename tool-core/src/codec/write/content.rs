//! Holds a `Content` to its limits, and writes the JSON that stands for it.

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Envelope, Form, Output, Reply};
use crate::json;
use crate::vocabulary::outcome::Success;
use crate::vocabulary::saved::BLOCK_TYPES;
use crate::{Block, Content, Outcome, Returns, ToolError};

const DESCRIPTION: &str = "Content blocks. Media is shown by its size here, and reaches the model natively.";

/// A JSON result together with blocks, such as a table's rows and a chart of them.
///
/// [`Outcome::json`](crate::Outcome::json) and the tool's schema are those of a tool that returns the `T` alone. A model
/// gets the blocks, after the value as text unless one of them repeats it.
///
/// ```
/// use serde_json::json;
/// use tool_core::{Content, Structured, Tool};
///
/// let tool = Tool::dynamic("count_boats", "Counts the boats.", json!({}), |_, _| async {
///     Ok(Structured { value: json!(2), content: Content::text("One is for sale.") })
/// });
/// assert!(tool.returns(json!({"type": "integer"})).problems().is_empty());
/// ```
#[derive(Clone, Debug)]
pub struct Structured<T = Value> {
    /// The result for programs.
    pub value: T,
    /// What goes with it.
    pub content: Content,
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema> Output for Structured<T> {
    fn schema(generator: &mut SchemaGenerator) -> Value {
        <T as Output>::schema(generator)
    }

    fn reply(self, form: &Form) -> Reply {
        let Self { value, mut content } = self;
        let mut success = (&value).reply(form)?;
        if content != Content::default() {
            let text = serde_json::to_string(&value).map_err(ToolError::internal)?;
            let is_repeat =
                |block: &Block| matches!(block, Block::Text { text: own } if json::same(own, &text));
            if !content.blocks_for_model().any(is_repeat) {
                content.prepend(Block::Text { text });
            }
            success.content = content.reply(form)?.content;
        }
        Ok(success)
    }
}

/// A [`Structured`] result that wraps one long text, such as a file's. Where that text takes it over the output limit,
/// the text keeps its head and tail and says how much was left out. A result that is large for another reason is refused.
///
/// ```
/// use serde_json::json;
/// use tool_core::{Clipped, Content, Context, Registry, Structured, Tool};
///
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let tool = Tool::dynamic("read_log", "Reads the log.", json!({}), |_, _| async {
///     Ok(Clipped(Structured { value: json!({"log": "line ".repeat(1000)}), content: Content::default() }))
/// });
/// let registry = Registry::builder().tool(tool.max_output(500)).build()?;
/// assert!(registry.call("read_log", "{}", &Context::new()).await.json().contains("bytes left out"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Clipped(pub Structured);

#[diagnostic::do_not_recommend]
impl Output for Clipped {
    fn schema(generator: &mut SchemaGenerator) -> Value {
        <Value as Output>::schema(generator)
    }

    fn reply(self, form: &Form) -> Reply {
        let Self(mut result) = self;
        // Most results fit, and need not be measured first.
        if result.content == Content::default()
            && let Ok(success) = (&result.value).reply(form)
        {
            return Ok(success);
        }
        let size = r#"{"ok":true,"result":}"#.len() + result.value.to_string().len();
        if size > form.max_bytes
            && let Some(text) = longest_text(&mut result.value)
            && let Some(room) = form.max_bytes.checked_sub(size - json!(text).to_string().len())
            // A text that gets less than half of the room is not what makes the result large.
            && room > form.max_bytes / 2
        {
            // Escapes make a text longer in JSON, by a share that depends on which part is kept.
            let mut kept = room;
            while kept > 0 {
                let mut short = text.clone();
                shorten(vec![&mut short], kept);
                if json!(short).to_string().len() <= room {
                    *text = short;
                    break;
                }
                kept = kept * 7 / 8;
            }
        }
        result.reply(form)
    }
}

fn longest_text(value: &mut Value) -> Option<&mut String> {
    match value {
        Value::String(text) => Some(text),
        Value::Array(items) => items.iter_mut().filter_map(longest_text).max_by_key(|text| text.len()),
        Value::Object(members) => members.values_mut().filter_map(longest_text).max_by_key(|text| text.len()),
        _ => None,
    }
}

#[diagnostic::do_not_recommend]
impl Output for Content {
    const KIND: Returns = Returns::Content;

    fn schema(_: &mut SchemaGenerator) -> Value {
        let text = json!({"type": "string"});
        let properties = json!({"type": {"type": "string", "enum": BLOCK_TYPES}, "uri": text, "mime_type": text, "text": text, "bytes": {"type": "integer"}});
        json!({"type": "array", "items": {"type": "object", "properties": properties, "required": ["type"]}, "description": DESCRIPTION})
    }

    fn reply(mut self, form: &Form) -> Reply {
        if size_beside_text(&self) > form.max_media {
            return Err(super::too_large(form.max_media));
        }
        let whole_text: usize = self.blocks_for_model().filter(|block| is_markup(block)).map(text_size).sum();
        let Some(room) = form.max_bytes.checked_sub(whole_text) else {
            return Err(super::too_large(form.max_bytes));
        };
        let was_cut = shorten(self.blocks_for_model_mut().filter_map(cuttable_text).collect(), room);
        // Some providers refuse an empty text block.
        self.retain(|block| match block {
            Block::Text { text } => !text.is_empty(),
            Block::TextResource { text, .. } => !(was_cut && text.is_empty()),
            _ => true,
        });
        // What is not text cannot be shortened.
        if self.blocks().iter().map(label_size).sum::<usize>() > form.max_bytes {
            return Err(super::too_large(form.max_bytes));
        }
        let summary = self.blocks_for_model().map(|block| {
            if let Block::ResourceLink(link) = block {
                return json!(Block::text(link.to_string()));
            }
            let mut summary = json!(block);
            if let Some(media) = block.media() {
                json::take(&mut summary, "base64");
                summary["bytes"] = media.size().into();
            }
            summary
        });
        let json = json!({"ok": true, "result": summary.collect::<Value>()}).to_string();
        Ok(Success { json, content: Some(Box::new(self)), envelope: Envelope::UnderResult })
    }
}

/// The bytes that a block adds beside its text or media. Even a bare one adds some.
fn label_size(block: &Block) -> usize {
    16 + match block {
        Block::Text { .. } => 0,
        Block::Image(media) | Block::Audio(media) => media.mime_type.len(),
        Block::TextResource { uri, mime_type, .. } => uri.len() + mime_type.len(),
        Block::BinaryResource { uri, media } => uri.len() + media.mime_type.len(),
        Block::ResourceLink(link) => link.to_string().len(),
    }
}

fn text_size(block: &Block) -> usize {
    if let Block::Text { text } | Block::TextResource { text, .. } = block { text.len() } else { 0 }
}

/// The bytes of the media, and of all that only the host gets.
fn size_beside_text(content: &Content) -> usize {
    let blocks = content.annotated().map(|(block, annotations)| {
        let media = block.media().map_or(0, |media| media.size());
        let unread_text = if block.is_for_model(annotations) { 0 } else { text_size(block) };
        media + unread_text + if annotations.is_empty() { 0 } else { json!(annotations).to_string().len() }
    });
    let meta = content.meta.iter().map(|(key, value)| key.len() + value.to_string().len());
    blocks.chain(meta).chain(content.get_structured().map(|value| value.to_string().len())).sum()
}

/// Whether the block is an HTML, XML or JSON document, which a program parses and a cut would break.
fn is_markup(block: &Block) -> bool {
    let Block::TextResource { mime_type, .. } = block else { return false };
    let essence = mime_type.split(';').next().unwrap_or_default().trim();
    essence
        .split(['/', '+'])
        .any(|part| ["html", "xml", "json"].iter().any(|kind| part.eq_ignore_ascii_case(kind)))
}

fn cuttable_text(block: &mut Block) -> Option<&mut String> {
    if is_markup(block) {
        return None;
    }
    if let Block::Text { text } | Block::TextResource { text, .. } = block { Some(text) } else { None }
}

/// Keeps the head and the tail of all `texts` together, and says whether it had to.
fn shorten(mut texts: Vec<&mut String>, max_bytes: usize) -> bool {
    const NOTICE: usize = 50;
    let total: usize = texts.iter().map(|text| text.len()).sum();
    if total <= max_bytes {
        return false;
    }
    let kept = max_bytes.saturating_sub(NOTICE) / 2;
    let (mut offset, mut left_out, mut first_cut) = (0, 0, None);
    for (position, text) in texts.iter_mut().enumerate() {
        let start = text.floor_char_boundary(kept.saturating_sub(offset));
        let end = text.ceil_char_boundary((total - kept).saturating_sub(offset).min(text.len()));
        offset += text.len();
        if start < end {
            text.replace_range(start..end, "");
            left_out += end - start;
            first_cut.get_or_insert((position, start));
        }
    }
    if let Some((position, place)) = first_cut {
        texts[position].insert_str(place, &format!("\n[… {left_out} bytes left out …]\n"));
    }
    true
}

/// A success, for middleware to answer with.
impl From<Content> for Outcome {
    fn from(content: Content) -> Self {
        Self::of_reply(content.reply(&Form::UNLIMITED), usize::MAX)
    }
}
