//! Gemini `streamGenerateContent`. Each event has the form of a whole response, with only the new parts.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::merge::{Object, Totals, append, keep_first_id, merge};
use super::partial_args::{PartialArg, PartialArgs};
use super::{
    Assembled, Assembler, Delta, Event, ProviderError, WrittenArguments, malformed, parse, reported, show,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk<'a> {
    #[serde(borrow)]
    response_id: Option<&'a RawValue>,
    candidates: Option<Vec<Candidate<'a>>>,
    usage_metadata: Option<&'a RawValue>,
    prompt_feedback: Option<Object>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Candidate<'a> {
    index: Option<u64>,
    #[serde(borrow)]
    content: Option<Content<'a>>,
    #[serde(flatten)]
    other: Object,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    text: Option<String>,
    thought: Option<bool>,
    #[serde(borrow)]
    function_call: Option<CallPiece<'a>>,
    #[serde(flatten)]
    other: Object,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallPiece<'a> {
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    partial_args: Option<Vec<PartialArg<'a>>>,
    will_continue: Option<bool>,
    #[serde(flatten)]
    other: Object,
}

#[derive(Default)]
pub(super) struct Gemini {
    id: Option<String>,
    parts: Vec<Object>,
    /// Set while the last part is text and no more, so that further text of its kind joins it.
    last_text: Option<TextKind>,
    open_call: Option<OpenCall>,
    call_count: usize,
    arguments: WrittenArguments,
    /// The candidate's fields beside its content.
    candidate: Object,
    prompt_feedback: Object,
    usage: Totals,
}

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    Answer,
    Thought,
}

/// A call whose last piece has not come.
#[derive(Default)]
struct OpenCall {
    /// The fields beside `functionCall`, such as the signature.
    part: Object,
    function: Object,
    whole_args: Option<String>,
    partial_args: PartialArgs,
}

impl Assembler for Gemini {
    fn take(&mut self, event: Event<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        let chunk: Chunk<'_> = parse(event.data)?;
        if (chunk.error.is_some() || chunk.candidates.is_none())
            && let Some(error) = reported(event.data)
        {
            return Err(error);
        }
        keep_first_id(&mut self.id, chunk.response_id);
        self.usage.update(chunk.usage_metadata);
        self.prompt_feedback.extend(chunk.prompt_feedback.into_iter().flatten());
        // A turn is the first candidate.
        for candidate in chunk.candidates.into_iter().flatten().filter(|each| each.index.unwrap_or(0) == 0) {
            for part in candidate.content.and_then(|content| content.parts).into_iter().flatten() {
                self.add(part, deltas)?;
            }
            // A closing chunk may say `STOP` after the one that gave the real reason.
            let has_reason = self.candidate.contains_key("finishReason");
            let is_news = |(name, value): &(String, Value)| {
                !(value.is_null() || has_reason && name == "finishReason" && value == "STOP")
            };
            self.candidate.extend(candidate.other.into_iter().filter(is_news));
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Option<Assembled> {
        let is_blocked = self.prompt_feedback.get("blockReason").is_some_and(Value::is_string);
        match self.candidate.get("finishReason").and_then(Value::as_str) {
            None | Some("" | "FINISH_REASON_UNSPECIFIED") if !is_blocked => return None,
            Some("STOP") if self.open_call.is_some() => return None,
            // With any other reason, the turn marks its calls as incomplete.
            _ => self.close_call(&mut Vec::new()),
        }
        let mut response = json!({"responseId": self.id, "promptFeedback": self.prompt_feedback});
        let mut candidate = Value::Object(self.candidate);
        candidate["content"]["role"] = "model".into();
        candidate["content"]["parts"] = self.parts.into();
        response["candidates"] = vec![candidate].into();
        response["usageMetadata"] = self.usage.into_value();
        Some(Assembled { response, arguments: self.arguments })
    }
}

impl Gemini {
    fn add(&mut self, part: Part<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        let Part { text, thought, function_call, other: mut fields } = part;
        let kind = if thought == Some(true) { TextKind::Thought } else { TextKind::Answer };
        // A signature is bound to its own part, so a part with any further field joins no other.
        let is_plain = fields.is_empty() && function_call.is_none();
        let piece = text.as_deref().unwrap_or_default();
        match self.parts.last_mut() {
            _ if is_plain && piece.is_empty() => {}
            Some(last) if is_plain && self.last_text == Some(kind) => append(last, "text", piece),
            _ => {
                fields.extend(text.as_deref().map(|text| ("text".into(), text.into())));
                fields.extend(thought.map(|thought| ("thought".into(), thought.into())));
                self.last_text = is_plain.then_some(kind);
                match function_call {
                    Some(call) => self.add_to_call(call, fields, deltas)?,
                    None => self.parts.push(fields),
                }
            }
        }
        match (text, kind) {
            (Some(text), TextKind::Answer) => show(deltas, Delta::Text { text }),
            (Some(text), TextKind::Thought) => show(deltas, Delta::Reasoning { text }),
            (None, _) => {}
        }
        Ok(())
    }

    fn add_to_call(
        &mut self,
        piece: CallPiece<'_>,
        part: Object,
        deltas: &mut Vec<Delta>,
    ) -> Result<(), ProviderError> {
        let name = piece.name.filter(|name| !name.is_empty());
        let call = match (&mut self.open_call, name) {
            (Some(call), None) => call,
            (Some(call), Some(_)) if piece.id.is_some() && call.id() == piece.id.as_deref() => call,
            (Some(_), Some(_)) => return Err(malformed("a call starts inside another")),
            // An empty piece may close a call that its last arguments closed already.
            (None, None) if piece.args.is_none() && piece.partial_args.is_none() => return Ok(()),
            (None, name) => {
                let name = name.unwrap_or_default();
                let call = self.open_call.insert(OpenCall::default());
                call.function.insert("name".into(), name.as_str().into());
                deltas.push(Delta::CallStart { index: self.call_count, id: piece.id.clone(), name });
                call
            }
        };
        merge(&mut call.part, part, &[]);
        call.function.extend(piece.id.map(|id| ("id".into(), id.into())));
        call.function.extend(piece.other);
        if let Some(args) = piece.args {
            call.whole_args = Some(args.get().to_owned());
        }
        let mut will_continue = piece.will_continue == Some(true);
        for arg in piece.partial_args.into_iter().flatten() {
            will_continue = piece.will_continue == Some(true) || arg.will_continue == Some(true);
            call.partial_args.add(&arg)?;
        }
        if !will_continue {
            self.close_call(deltas);
        }
        Ok(())
    }

    fn close_call(&mut self, deltas: &mut Vec<Delta>) {
        let Some(OpenCall { mut part, mut function, whole_args, partial_args }) = self.open_call.take()
        else {
            return;
        };
        match partial_args.into_text().or(whole_args) {
            Some(text) => {
                function.insert("args".into(), self.arguments.add(text.clone()));
                deltas.push(Delta::CallArguments { index: self.call_count, text });
            }
            None => drop(self.arguments.add(String::new())),
        }
        part.insert("functionCall".into(), function.into());
        self.parts.push(part);
        self.last_text = None;
        self.call_count += 1;
    }
}

impl OpenCall {
    fn id(&self) -> Option<&str> {
        self.function.get("id")?.as_str()
    }
}
