//! OpenAI Chat Completions, and the servers that copy it.

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::chat_calls::{CallPiece, Calls};
use super::merge::{Object, Totals, append, keep_first_id, merge};
use super::sse::DONE;
use super::template::Template;
use super::{Assembled, Assembler, Delta, Event, ProviderError, WrittenArguments, parse, reported, show};
use crate::json::{elements, items, members, take_list};

/// The fields, at any depth of a message, whose text comes in pieces. Ids and signatures come whole.
const IN_PIECES: &[&str] = &[
    "refusal",
    "reasoning",
    "reasoning_content",
    "reasoning_text",
    "text",
    "summary",
    "transcript",
    "data",
    "arguments",
];

/// Where servers put the text of reasoning.
const REASONING: &[&str] = &["reasoning_content", "reasoning", "reasoning_text"];

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<&'a RawValue>,
    x_groq: Option<Groq<'a>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Groq<'a> {
    #[serde(borrow)]
    usage: Option<&'a RawValue>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<u64>,
    #[serde(borrow)]
    delta: Option<MessagePiece<'a>>,
    finish_reason: Option<String>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct MessagePiece<'a> {
    /// Named so that it stays out of `other`.
    #[serde(rename = "role")]
    _role: Option<IgnoredAny>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    tool_calls: Option<Vec<CallPiece<'a>>>,
    reasoning_details: Option<Vec<Object>>,
    #[serde(flatten)]
    other: Object,
}

#[derive(Default)]
pub(super) struct Chat {
    id: Option<String>,
    content: Content,
    calls: Calls,
    details: ReasoningDetails,
    /// The message's other fields, in which reasoning and signatures travel.
    other: Object,
    finish_reason: Option<String>,
    usage: Totals,
    is_done: bool,
    template: Option<Template<Destination>>,
}

/// What a piece of text is a part of.
#[derive(Clone, Copy)]
enum Destination {
    Content,
    /// In the field of this name.
    Reasoning(&'static str),
    /// Those of the call at this position.
    Arguments(usize),
}

impl Assembler for Chat {
    fn take(&mut self, event: Event<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        if event.name == DONE {
            self.is_done = true;
            return Ok(());
        }
        if let Some(template) = &self.template
            && let Some(piece) = template.piece_of(event.data)
        {
            self.add_piece(template.destination, piece, deltas);
            return Ok(());
        }
        let chunk: Chunk<'_> = parse(event.data)?;
        self.template = self.template_of(event.data, &chunk);
        let has_error = |choices: &Vec<Choice<'_>>| choices.iter().any(|choice| choice.error.is_some());
        if (chunk.error.is_some() || chunk.choices.as_ref().is_none_or(has_error))
            && let Some(error) = reported(event.data)
        {
            return Err(error);
        }
        keep_first_id(&mut self.id, chunk.id);
        self.usage.update(chunk.usage);
        if let Some(groq) = chunk.x_groq {
            if let Some(report) = groq.error {
                return Err(ProviderError::from_report(&report, None, None));
            }
            self.usage.update(groq.usage);
        }
        // A turn is the first choice.
        for choice in chunk.choices.into_iter().flatten().filter(|choice| choice.index.unwrap_or(0) == 0) {
            if let Some(piece) = choice.delta {
                self.add(piece, deltas)?;
            }
            match choice.finish_reason.as_deref() {
                Some("error") => return Err(ProviderError::from_report(&Value::Null, None, None)),
                None | Some("") => {}
                // A closing chunk may say `stop` after the one that gave the real reason.
                Some("stop") if self.finish_reason.is_some() => {}
                Some(_) if matches!(self.finish_reason.as_deref(), Some("length" | "content_filter")) => {}
                Some(_) => self.finish_reason = choice.finish_reason,
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Option<Assembled> {
        // Some servers never give a reason. Then only whole arguments show that a call was not cut short.
        if !self.is_done || (self.finish_reason.is_none() && !self.calls.are_whole()) {
            return None;
        }
        let mut message = Object::new();
        message.insert("role".into(), "assistant".into());
        message.insert("content".into(), self.content.into_value());
        message.extend(self.other);
        if !self.details.all.is_empty() {
            message.insert("reasoning_details".into(), self.details.all.into());
        }
        let calls = self.calls.into_values();
        if !calls.is_empty() {
            message.insert("tool_calls".into(), calls.into());
        }
        let mut response = json!({"id": self.id, "choices": [{"finish_reason": self.finish_reason}]});
        response["choices"][0]["message"] = message.into();
        response["usage"] = self.usage.into_value();
        Some(Assembled { response, arguments: WrittenArguments::default() })
    }
}

impl Chat {
    /// A template, if all that `chunk` does is to add one piece of text. `data` is its JSON.
    fn template_of(&self, data: &str, chunk: &Chunk<'_>) -> Option<Template<Destination>> {
        let [Choice { index: None | Some(0), delta: Some(delta), finish_reason: None, .. }] =
            chunk.choices.as_deref()?
        else {
            return None;
        };
        if chunk.usage.is_some() || delta.reasoning_details.is_some() {
            return None;
        }
        let others: Vec<_> = delta.other.iter().filter(|(_, value)| !value.is_null()).collect();
        let calls = delta.tool_calls.as_deref().unwrap_or_default();
        let (destination, piece) = match (delta.content, &others[..], calls) {
            (Some(content), [], []) => (Destination::Content, content.get()),
            (None, [(name, _)], []) => {
                let field = REASONING.iter().find(|field| *field == name)?;
                let choice = elements(member(data, "choices")?).next()?;
                (Destination::Reasoning(field), member(member(choice, "delta")?, field)?)
            }
            (None, [], [call]) => {
                let (position, arguments) = self.calls.only_arguments(call)?;
                (Destination::Arguments(position), arguments)
            }
            _ => return None,
        };
        piece.starts_with('"').then(|| Template::new(data, piece, destination))
    }

    fn add_piece(&mut self, destination: Destination, text: String, deltas: &mut Vec<Delta>) {
        match destination {
            Destination::Content => self.content.add_text(text, deltas),
            Destination::Reasoning(field) => {
                append(&mut self.other, field, &text);
                show(deltas, Delta::Reasoning { text });
            }
            Destination::Arguments(position) => self.calls.add_arguments(position, text, deltas),
        }
    }

    fn add(&mut self, piece: MessagePiece<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        let details = piece.reasoning_details.unwrap_or_default();
        // OpenRouter sends the same reasoning twice, so only the first place that has any is shown.
        let reasoning = first_text(&piece.other, REASONING)
            .or_else(|| details.iter().find_map(|detail| first_text(detail, &["text", "summary"])));
        deltas.extend(reasoning.map(|text| Delta::Reasoning { text }));
        deltas.extend(first_text(&piece.other, &["refusal"]).map(|text| Delta::Text { text }));
        merge(&mut self.other, piece.other, IN_PIECES);
        for detail in details {
            self.details.add(detail);
        }
        if let Some(content) = piece.content {
            self.content.add(content.get(), deltas)?;
        }
        for call in piece.tool_calls.into_iter().flatten() {
            self.calls.add(call, deltas)?;
        }
        Ok(())
    }
}

/// The JSON of a member of `object`. Of a repeated key it is the last, as in a parsed object.
fn member<'a>(object: &'a str, name: &str) -> Option<&'a str> {
    members(object).filter(|member| member.name == name).last().map(|member| member.text)
}

fn first_text(object: &Object, fields: &[&str]) -> Option<String> {
    let mut texts = fields.iter().filter_map(|&field| object.get(field)?.as_str());
    texts.find(|text| !text.is_empty()).map(str::to_owned)
}

/// Text, or on Mistral a list of parts with text between them.
#[derive(Default)]
struct Content {
    parts: Vec<Value>,
    /// The text after the last part.
    text: Option<String>,
}

impl Content {
    fn add(&mut self, json: &str, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        if !json.starts_with('[') {
            self.add_text(parse(json)?, deltas);
            return Ok(());
        }
        for mut part in parse::<Vec<Value>>(json)? {
            if let Some(text) = part["text"].as_str() {
                self.add_text(text.to_owned(), deltas);
                continue;
            }
            let text =
                items(&part["thinking"]).iter().filter_map(|thought| thought["text"].as_str()).collect();
            show(deltas, Delta::Reasoning { text });
            self.end_text();
            match self.parts.last_mut().and_then(|last| last.get_mut("thinking")?.as_array_mut()) {
                Some(thoughts) if part["thinking"].is_array() => {
                    take_list(&mut part, "thinking").into_iter().for_each(|more| add_thought(thoughts, more));
                }
                _ => self.parts.push(part),
            }
        }
        Ok(())
    }

    fn add_text(&mut self, text: String, deltas: &mut Vec<Delta>) {
        self.text.get_or_insert_default().push_str(&text);
        show(deltas, Delta::Text { text });
    }

    fn end_text(&mut self) {
        let text = self.text.take().filter(|text| !text.is_empty());
        self.parts.extend(text.map(|text| json!({"type": "text", "text": text})));
    }

    fn into_value(mut self) -> Value {
        if self.parts.is_empty() {
            return self.text.into();
        }
        self.end_text();
        self.parts.into()
    }
}

fn add_thought(thoughts: &mut Vec<Value>, more: Value) {
    match (thoughts.last_mut(), more["text"].as_str()) {
        (Some(Value::Object(last)), Some(text)) if last.contains_key("text") => append(last, "text", text),
        _ => thoughts.push(more),
    }
}

/// OpenRouter's reasoning blocks, which hold the signatures.
#[derive(Default)]
struct ReasoningDetails {
    all: Vec<Object>,
    by_index_and_type: HashMap<(Option<u64>, Option<String>), usize>,
}

impl ReasoningDetails {
    fn add(&mut self, piece: Object) {
        let key = (piece.get("index").and_then(Value::as_u64), first_text(&piece, &["type"]));
        match self.by_index_and_type.get(&key) {
            // Encrypted blocks come whole, and several may have one index.
            Some(&position) if !piece.contains_key("data") => {
                merge(&mut self.all[position], piece, IN_PIECES)
            }
            _ => {
                self.by_index_and_type.insert(key, self.all.len());
                self.all.push(piece);
            }
        }
    }
}
