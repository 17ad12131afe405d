//! Anthropic Messages.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::arguments::object_of;
use super::merge::{Object, Totals, append, merge};
use super::{
    Assembled, Assembler, Delta, Event, ProviderError, WrittenArguments, call_start, failure, malformed,
    parse, reported, show,
};

#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Cow<'a, str>,
    #[serde(default)]
    index: usize,
    message: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
    delta: Option<Piece<'a>>,
    usage: Option<&'a RawValue>,
    incomplete: Option<bool>,
}

#[derive(Deserialize)]
struct Piece<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Cow<'a, str>,
    #[serde(default, alias = "thinking", alias = "partial_json")]
    text: String,
    citation: Option<Value>,
    #[serde(flatten)]
    other: Object,
}

/// The parts of a message, or of a block, that are needed as they were written.
#[derive(Deserialize)]
struct Written<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct Anthropic {
    message: Option<Object>,
    blocks: BTreeMap<usize, Block>,
    call_count: usize,
    usage: Totals,
    is_stopped: bool,
}

struct Block {
    fields: Object,
    /// Its position among the calls, if it is one. A server's own tool is not.
    call: Option<usize>,
    /// The input that it started with, which stands unless pieces follow.
    first_input: String,
    input: String,
}

impl Assembler for Anthropic {
    fn take(&mut self, event: Event<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        let fields: Fields<'_> = parse(event.data)?;
        let kind = if fields.kind.is_empty() { event.name } else { &fields.kind };
        match kind {
            "message_start" => self.start(fields.message.map_or("{}", RawValue::get), deltas)?,
            "content_block_start" => {
                self.start_block(fields.index, fields.content_block.map_or("{}", RawValue::get), deltas)?;
            }
            "content_block_delta" => match (self.blocks.get_mut(&fields.index), fields.delta) {
                (Some(block), Some(piece)) => block.add(piece, deltas),
                _ => return Err(malformed("a piece belongs to no block")),
            },
            // Anthropic does not take such a block back.
            "content_block_stop" if fields.incomplete == Some(true) => {
                drop(self.blocks.remove(&fields.index))
            }
            "content_block_stop" => {
                if let Some(Block { call: Some(index), first_input, input, .. }) =
                    self.blocks.get_mut(&fields.index)
                    && input.is_empty()
                {
                    *input = std::mem::take(first_input);
                    show(deltas, Delta::CallArguments { index: *index, text: input.clone() });
                }
            }
            "message_delta" => {
                if let (Some(message), Some(piece)) = (&mut self.message, fields.delta) {
                    merge(message, piece.other, &[]);
                }
                self.usage.update(fields.usage);
            }
            "message_stop" => self.is_stopped = true,
            "error" => return Err(failure(event.data)),
            _ if fields.kind.is_empty() => return reported(event.data).map_or(Ok(()), Err),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Option<Assembled> {
        let mut response = Value::Object(self.message.filter(|_| self.is_stopped)?);
        let mut arguments = WrittenArguments::default();
        response["content"] =
            self.blocks.into_values().map(|block| block.into_value(&mut arguments)).collect();
        response["usage"] = self.usage.into_value();
        Some(Assembled { response, arguments })
    }
}

impl Anthropic {
    fn start(&mut self, message: &str, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        if self.message.replace(parse(message)?).is_some() {
            return Err(malformed("a second message starts in it"));
        }
        let written: Written<'_> = parse(message)?;
        self.usage.update(written.usage);
        let blocks = crate::json::elements(written.content.map_or("[]", RawValue::get));
        blocks.enumerate().try_for_each(|(index, block)| self.start_block(index, block, deltas))
    }

    fn start_block(
        &mut self,
        index: usize,
        json: &str,
        deltas: &mut Vec<Delta>,
    ) -> Result<(), ProviderError> {
        let fields: Object = parse(json)?;
        let field = |name: &str| fields.get(name).unwrap_or(&Value::Null);
        let written: Written<'_> = parse(json)?;
        let text = |name: &str| field(name).as_str().unwrap_or_default().to_owned();
        show(deltas, Delta::Reasoning { text: text("thinking") });
        show(deltas, Delta::Text { text: text("text") });
        let call = (field("type") == "tool_use").then_some(self.call_count);
        if let Some(index) = call {
            self.call_count += 1;
            deltas.push(call_start(index, field("id"), field("name")));
        }
        let first_input = written.input.map_or("", RawValue::get).to_owned();
        match self.blocks.insert(index, Block { fields, call, first_input, input: String::new() }) {
            Some(_) => Err(malformed("a block starts twice")),
            None => Ok(()),
        }
    }
}

impl Block {
    fn add(&mut self, piece: Piece<'_>, deltas: &mut Vec<Delta>) {
        let text = piece.text;
        match &*piece.kind {
            "text_delta" => {
                append(&mut self.fields, "text", &text);
                show(deltas, Delta::Text { text });
            }
            "thinking_delta" => {
                append(&mut self.fields, "thinking", &text);
                show(deltas, Delta::Reasoning { text });
            }
            "input_json_delta" => {
                self.input.push_str(&text);
                if let Some(index) = self.call {
                    show(deltas, Delta::CallArguments { index, text });
                }
            }
            "citations_delta" => {
                merge(
                    &mut self.fields,
                    Object::from_iter([("citations".into(), json!([piece.citation]))]),
                    &[],
                );
            }
            "signature_delta" | "compaction_delta" => self.fields.extend(piece.other),
            _ => {}
        }
    }

    fn into_value(mut self, arguments: &mut WrittenArguments) -> Value {
        let input = if self.input.is_empty() { self.first_input } else { self.input };
        if self.call.is_some() {
            self.fields.insert("input".into(), arguments.add(input));
        } else if !input.is_empty() {
            self.fields.insert("input".into(), object_of(&input));
        }
        self.fields.into()
    }
}
