//! Holds a `Content` to its limits, and writes the JSON that stands for it.

use schemars::SchemaGenerator;
use serde_json::{Value, json};

use super::{Envelope, Form, Output, Reply};
use crate::json;
use crate::vocabulary::outcome::Success;
use crate::vocabulary::saved::BLOCK_TYPES;
use crate::{Block, Content, Outcome, Returns};

const DESCRIPTION: &str = "Content blocks. Media is shown by its size here, and reaches the model natively.";

/// A JSON result together with blocks, such as a table's rows and a chart of them.
///
/// [`Outcome::json`](crate::Outcome::json) has the value under `result`. A model gets the blocks, after the
/// value as text unless one of them repeats it.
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
pub struct Structured {
    /// The result for programs.
    pub value: Value,
    /// What goes with it.
    pub content: Content,
}

#[diagnostic::do_not_recommend]
impl Output for Structured {
    fn schema(generator: &mut SchemaGenerator) -> Value {
        <Value as Output>::schema(generator)
    }

    fn reply(self, form: &Form) -> Reply {
        let Self { value, mut content } = self;
        let mut success = (&value).reply(form)?;
        if !content.0.is_empty() {
            let text = value.to_string();
            if !content
                .0
                .iter()
                .any(|block| matches!(block, Block::Text { text: own } if json::same(own, &text)))
            {
                content.0.insert(0, Block::Text { text });
            }
            success.content = content.reply(form)?.content;
        }
        Ok(success)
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
        if self.0.iter().filter_map(Block::media).map(|media| media.size()).sum::<usize>() > form.max_media {
            return Err(super::too_large(form.max_media));
        }
        shorten(&mut self.0, form.max_bytes);
        // Some providers refuse an empty text block.
        self.0.retain_mut(|block| !matches!(block, Block::Text { text } if text.is_empty()));
        // What is not text cannot be shortened.
        if self.0.iter().map(label_size).sum::<usize>() > form.max_bytes {
            return Err(super::too_large(form.max_bytes));
        }
        let summary = self.0.iter().map(|block| {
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
    }
}

/// Keeps the head and the tail of the text of all blocks together.
fn shorten(blocks: &mut Vec<Block>, max_bytes: usize) {
    const NOTICE: usize = 50;
    let total: usize = blocks.iter_mut().filter_map(Block::text_mut).map(|text| text.len()).sum();
    if total <= max_bytes {
        return;
    }
    let kept = max_bytes.saturating_sub(NOTICE) / 2;
    let (mut offset, mut left_out, mut first_cut) = (0, 0, None);
    for (position, text) in
        blocks.iter_mut().enumerate().filter_map(|(position, block)| Some((position, block.text_mut()?)))
    {
        let start = text.floor_char_boundary(kept.saturating_sub(offset));
        let end = text.ceil_char_boundary((total - kept).saturating_sub(offset).min(text.len()));
        offset += text.len();
        if start < end {
            text.replace_range(start..end, "");
            left_out += end - start;
            first_cut.get_or_insert((position, start));
        }
    }
    if let Some((text, place)) =
        first_cut.and_then(|(position, place)| Some((blocks[position].text_mut()?, place)))
    {
        text.insert_str(place, &format!("\n[… {left_out} bytes left out …]\n"));
    }
    blocks.retain_mut(|block| block.text_mut().is_none_or(|text| !text.is_empty()));
}

/// A success, for middleware to answer with.
impl From<Content> for Outcome {
    fn from(content: Content) -> Self {
        Self::of_reply(content.reply(&Form::UNLIMITED), usize::MAX)
    }
}
