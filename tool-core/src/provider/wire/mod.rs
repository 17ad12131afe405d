//! Each provider's JSON for tools, calls and results.

mod anthropic;
mod bedrock;
mod chat;
mod gemini;
mod responses;

use serde_json::{Value, json};

use super::{Ending, Provider, ProviderError, ToolChoice, Turn};
use crate::json::{take, take_list};
use crate::{Block, Definition, Media, Outcome, ToolCall};

pub(super) trait Wire {
    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value;

    /// The request's `tools` array.
    fn list(&self, tools: Vec<Value>) -> Vec<Value> {
        tools
    }

    /// `request` is an object, and `tools` is what [`list`](Self::list) gave.
    fn apply(
        &self,
        request: &mut Value,
        tools: Vec<Value>,
        choice: &ToolChoice,
        is_strict: bool,
    ) -> Result<(), ProviderError>;

    /// `None` if `response` is an error, or not this provider's.
    fn read(&self, response: &Value) -> Option<Turn>;

    fn results(&self, answered: &[(&ToolCall, &Outcome)]) -> Vec<Value>;

    fn user_message(&self, text: &str) -> Value {
        json!({"role": "user", "content": text})
    }
}

impl Provider {
    pub(super) fn wire(self) -> &'static dyn Wire {
        match self {
            Self::OpenAiChat => &chat::Chat,
            Self::OpenAiResponses => &responses::Responses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::Gemini => &gemini::Gemini,
            Self::Bedrock => &bedrock::Bedrock,
        }
    }
}

/// The object at `field`, made if it is missing.
fn object_at<'a>(parent: &'a mut Value, field: &str) -> Result<&'a mut Value, ProviderError> {
    match &mut parent[field] {
        object @ Value::Object(_) => Ok(object),
        missing @ Value::Null => {
            *missing = json!({});
            Ok(missing)
        }
        _ => Err(ProviderError::new(format!("the request's `{field}` must be an object"))),
    }
}

/// Appends to the `tools` of `holder`, and says whether there are any. An empty list is left out, as
/// providers refuse one, and a tool choice without one.
fn add_tools(holder: &mut Value, tools: Vec<Value>) -> Result<bool, ProviderError> {
    if !matches!(holder["tools"], Value::Null | Value::Array(_)) {
        return Err(ProviderError::new("the request's `tools` must be an array"));
    }
    let mut all = take_list(holder, "tools");
    // A request that is used for every step has these already, and a name that comes twice fails it.
    all.retain(|own| !tools.contains(own));
    all.extend(tools);
    if all.is_empty() {
        take(holder, "tool_choice");
        return Ok(false);
    }
    holder["tools"] = all.into();
    Ok(true)
}

/// `content` without its empty text blocks, which a provider may send but does not take back.
fn without_empty_text(content: &[Value]) -> Vec<&Value> {
    content.iter().filter(|block| block["text"] != "").collect()
}

/// The fields that every provider's tool starts with.
fn named(tool: &Definition) -> Value {
    let mut fields = json!({"name": tool.name()});
    if !tool.description().is_empty() {
        fields["description"] = tool.description().into();
    }
    fields
}

/// A call whose arguments came as a JSON value.
fn call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let text = if arguments.is_null() { "{}".to_owned() } else { arguments.to_string() };
    ToolCall { id: id.as_str().map(str::to_owned), ..ToolCall::new(name.as_str().unwrap_or_default(), text) }
}

/// A call whose arguments came as JSON text. Some local servers send a value all the same.
fn call_with_text(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    match arguments.as_str() {
        Some(text) => ToolCall { arguments: text.to_owned(), ..call(id, name, &Value::Null) },
        None => call(id, name, arguments),
    }
}

/// A reason that is not listed may be a new way to fail, so its calls do not run.
fn ending(reason: &Value, complete: &[&str], refused: &[&str]) -> Ending {
    match reason.as_str() {
        Some(reason) if refused.contains(&reason) => Ending::Refused,
        Some(reason) if !complete.contains(&reason) => Ending::CutOff,
        _ => Ending::Complete,
    }
}

/// For Anthropic and Bedrock, which give every finished turn a reason.
fn ending_of_claude(reason: &Value, has_calls: bool, refused: &[&str]) -> Ending {
    match reason.as_str() {
        None => Ending::CutOff,
        // A stop sequence ends an answer as was asked, but may have cut a call short.
        Some("stop_sequence") if !has_calls => Ending::Complete,
        Some(_) => ending(reason, &["tool_use", "end_turn"], refused),
    }
}

fn id(call: &ToolCall) -> &str {
    call.id.as_deref().unwrap_or_default()
}

/// A block, as far as providers tell blocks apart.
enum Part<'a> {
    Text(String),
    /// With its format: `png`, `jpeg`, `gif` or `webp`.
    Image(&'a Media, &'static str),
    /// With its format: `wav` or `mp3`.
    Audio(&'a Media, &'static str),
    Pdf(&'a Media),
}

/// Converts a content result with `native`. What that has no form for becomes a line that says so.
fn parts(outcome: &Outcome, mut native: impl FnMut(Part<'_>) -> Option<Value>) -> Option<Vec<Value>> {
    let mut parts = Vec::new();
    for block in outcome.content()?.blocks() {
        let part = match block {
            Block::Text { text } if text.trim().is_empty() => continue,
            Block::Text { text } => Some(Part::Text(text.clone())),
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

fn data_url(mime_type: &str, media: &Media) -> String {
    format!("data:{mime_type};base64,{}", media.base64)
}

/// The result as a JSON value, unless a provider that reads numbers as floats would change it.
fn exact_value(outcome: &Outcome) -> Option<Value> {
    let has_long_number = outcome
        .json()
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .any(|run| run.len() > 15 && !run.contains('.'));
    Some(outcome.to_value()).filter(|value| !has_long_number && value.is_object())
}
