//! Each provider's JSON for tools, calls and results.

mod anthropic;
mod bedrock;
mod chat;
mod claude;
mod gemini;
mod layout;
mod media;
mod responses;

use serde_json::{Map, Value, json};

pub(super) use anthropic::is_server_call;
pub(super) use bedrock::document_name;
#[cfg(feature = "agent")]
pub(super) use chat::ATTACHMENTS;
pub(super) use chat::failed_generation;
pub(super) use layout::{Layout, ReadCall, list_mut};
pub(super) use media::{for_each_block, has_side_over};

use super::{Ending, Provider, ProviderError, Target, ToolChoice, Turn};
use crate::json::{take, take_list};
use crate::{Definition, Outcome, ToolCall};

pub(super) trait Wire {
    fn layout(&self) -> &'static Layout;

    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value;

    /// The request's `tools` array.
    fn list(&self, tools: Vec<Value>) -> Vec<Value> {
        tools
    }

    /// Marks the end of `tools` as that of a prefix to cache, where the provider needs to be told.
    fn mark_for_cache(&self, _tools: &mut Vec<Value>) {}

    /// `request` is an object.
    fn apply(&self, request: &mut Value, offer: Offer<'_>) -> Result<(), ProviderError>;

    /// The failure that a response stands for, although it reports no error.
    fn failure(&self, _response: &Value) -> Option<ProviderError> {
        None
    }

    /// The turn without its calls, which are still to be read from its messages and mended there. `None` if
    /// `response` is not this provider's.
    fn read(&self, response: &Value) -> Option<Turn>;

    fn results(&self, answered: &[(&ToolCall, &Outcome)], target: Target) -> Vec<Value>;

    fn user_message(&self, text: &str) -> Value {
        json!({"role": "user", "content": text})
    }

    /// Takes out the blocks and messages that the provider may send but does not take back.
    fn tidy(&self, messages: &mut Vec<Value>);

    /// Takes out what cannot stand without the first messages of a history, which it may have lost.
    fn mend_start(&self, _history: &mut Vec<Value>) {}

    /// Whether the provider refuses a history that starts with the model.
    fn needs_user_first(&self) -> bool {
        true
    }

    /// Takes out the model's reasoning, and says whether there was any.
    fn drop_reasoning(&self, history: &mut Vec<Value>) -> bool;

    /// Puts a notice in the place of `block` if it is media, and says whether it was.
    fn drop_media(&self, block: &mut Value) -> bool;
}

/// The tools and the choice of one request.
pub(super) struct Offer<'a> {
    /// What [`Wire::list`] gave.
    pub(super) tools: Vec<Value>,
    /// Whether a tool of the request is ours, from an earlier use of the same request.
    pub(super) is_ours: &'a dyn Fn(&Value) -> bool,
    pub(super) choice: &'a ToolChoice,
    /// The names of those that may be called, if not all may.
    pub(super) allowed: Option<&'a [String]>,
    pub(super) is_strict: bool,
    pub(super) history_has_calls: bool,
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

/// The model that the fields of a request name. Bedrock's own field is `modelId`, and our client takes either.
pub(super) fn model_of(fields: &Map<String, Value>) -> Option<&str> {
    ["model", "modelId"].iter().find_map(|field| fields.get(*field)?.as_str())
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

/// The tools of `holder` that are not ours, which leave it.
fn take_own_tools(holder: &mut Value, offer: &Offer<'_>) -> Result<Vec<Value>, ProviderError> {
    if !matches!(holder["tools"], Value::Null | Value::Array(_)) {
        return Err(ProviderError::new("the request's `tools` must be an array"));
    }
    let mut own = take_list(holder, "tools");
    own.retain(|tool| !(offer.is_ours)(tool));
    Ok(own)
}

/// Sets the `tools` of `holder`, and says whether there are any. An empty list is left out, as providers refuse
/// one, and a tool choice without one.
fn set_tools(holder: &mut Value, mut own: Vec<Value>, ours: Vec<Value>) -> bool {
    own.extend(ours);
    if own.is_empty() {
        take(holder, "tool_choice");
        return false;
    }
    holder["tools"] = own.into();
    true
}

fn is_blank(text: &Value) -> bool {
    text.as_str().is_some_and(|text| text.trim().is_empty())
}

/// The fields that every provider's tool starts with.
fn named(tool: &Definition) -> Value {
    let mut fields = json!({"name": tool.name()});
    if !tool.description().is_empty() {
        fields["description"] = tool.description().into();
    }
    fields
}

/// What a provider's reasons for ending a turn mean.
struct Reasons {
    complete: &'static [&'static str],
    refused: &'static [&'static str],
}

impl Reasons {
    /// For a provider that gives every finished turn a reason.
    fn stated_ending(&self, reason: &Value, has_calls: bool) -> Ending {
        if reason.is_null() { Ending::CutOff } else { self.ending(reason, has_calls) }
    }

    fn ending(&self, reason: &Value, has_calls: bool) -> Ending {
        let is_among = |reasons: &[&str]| {
            reason
                .as_str()
                .is_some_and(|reason| reasons.iter().any(|known| known.eq_ignore_ascii_case(reason)))
        };
        if is_among(self.refused) {
            Ending::Refused
        } else if is_among(self.complete) {
            Ending::Complete
        } else if !has_calls && (reason.is_null() || reason == "stop_sequence") {
            // Some compatible servers never give a reason, and a response that breaks off is an error before it gets
            // here. So an answer is whole as far as anyone can tell, but a call is not run on a guess.
            Ending::Complete
        } else {
            // A reason that is not listed may be a new way to fail, so its calls do not run.
            Ending::CutOff
        }
    }
}

/// The reasons and codes that say that the model wrote a call which the provider could not pass on.
pub(super) const MALFORMED_CALL: &[&str] = &[
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "MISSING_THOUGHT_SIGNATURE",
    "malformed_tool_use",
    "malformed_model_output",
    "tool_use_failed",
    chat::MISSING_CALL,
];

/// The error for a turn without calls, if `reason` says that it should have had one.
fn malformed_call(reason: &Value, message: &Value) -> Option<ProviderError> {
    let is_malformed = reason.as_str().is_some_and(|reason| MALFORMED_CALL.contains(&reason));
    is_malformed.then(|| ProviderError::from_report(&json!({"code": reason, "message": message}), None, None))
}

fn id(call: &ToolCall) -> &str {
    call.id.as_deref().unwrap_or_default()
}

/// The result as a JSON value, unless a provider that reads numbers as floats would change it.
fn exact_value(outcome: &Outcome) -> Option<Value> {
    let has_long_number = outcome
        .json()
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .any(|run| run.len() > 15 && !run.contains('.'));
    Some(outcome.to_value()).filter(|value| !has_long_number && value.is_object())
}
