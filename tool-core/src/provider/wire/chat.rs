//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::layout::{Arguments, Place, Spelling};
use super::media::{Part, TAKEN_OUT, data_url, parts};
use super::{
    Layout, Offer, Reasons, Wire, id, is_blank, list_mut, malformed_call, named, set_tools, take_own_tools,
};
use crate::json::{items, take};
use crate::provider::{Ending, ProviderError, Target, ToolChoice, Turn};
use crate::{Definition, Outcome, ToolCall};

pub(super) struct Chat;

/// Opens the user message that holds the media of tool results.
pub(in crate::provider) const ATTACHMENTS: &str =
    "These attachments are from the tool results above, not from the user.";

const LAYOUT: Layout = Layout {
    calls: Place { list: Some("tool_calls"), is_one: Value::is_object, holder: "", id: "id" },
    results: Place {
        list: None,
        is_one: |message| message["role"] == "tool",
        holder: "",
        id: "tool_call_id",
    },
    function: "/function",
    arguments: Arguments::Text("arguments"),
    schema: "/function/parameters",
    id: Spelling::ANY,
    name: Spelling::PLAIN,
    id_is_optional: false,
};

/// Gateways pass on the reasons of the models behind them.
const REASONS: Reasons = Reasons {
    complete: &["stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "tool_use"],
    refused: &["content_filter", "refusal"],
};

/// The code of the error for a response that ends for its calls and has none.
pub(super) const MISSING_CALL: &str = "missing_tool_call";

/// The part of a tool that both OpenAI APIs share. `strict` is always written, as Responses takes its
/// absence for true, and the model then invents values for optional arguments.
pub(super) fn function(tool: &Definition, parameters: Value, is_strict: bool) -> Value {
    let mut function = named(tool);
    function["parameters"] = parameters;
    function["strict"] = is_strict.into();
    function
}

/// How one of the OpenAI APIs writes a choice.
pub(super) struct ChoiceForms {
    /// Refers to one of our tools.
    pub(super) by_name: fn(&str) -> Value,
    /// Refers to one of the request's own tools.
    pub(super) own: fn(&Value) -> Value,
    /// Takes the mode and the references.
    pub(super) allowed: fn(&str, Vec<Value>) -> Value,
}

/// Sets the tools and the choice in either OpenAI API.
pub(super) fn apply(request: &mut Value, offer: Offer<'_>, forms: &ChoiceForms) -> Result<(), ProviderError> {
    let own = take_own_tools(request, &offer)?;
    let allowed: Option<Vec<Value>> = offer.allowed.map(|names| {
        own.iter().map(forms.own).chain(names.iter().map(|name| (forms.by_name)(name))).collect()
    });
    if !set_tools(request, own, offer.tools) {
        take(request, "parallel_tool_calls");
        return Ok(());
    }
    let mode = if *offer.choice == ToolChoice::Required { "required" } else { "auto" };
    request["tool_choice"] = match (offer.choice, allowed) {
        (ToolChoice::Tool(name), _) => (forms.by_name)(name),
        (ToolChoice::None, _) => json!("none"),
        (_, Some(allowed)) if allowed.is_empty() => json!("none"),
        (_, Some(allowed)) => (forms.allowed)(mode, allowed),
        (_, None) => json!(mode),
    };
    Ok(())
}

/// Makes the model's `message` such as servers take back, and says whether anything is left of it.
fn tidy_message(message: &mut Value) -> bool {
    if let Some(parts) = list_mut(message, "content") {
        parts.retain(|part| !is_blank(&part["text"]));
    }
    let content = &message["content"];
    let is_silent = content.is_null() || is_blank(content) || content.as_array().is_some_and(Vec::is_empty);
    if is_silent && !content.is_null() && content != "" {
        message["content"] = Value::Null;
    }
    if LAYOUT.calls.any(message) {
        list_mut(message, "tool_calls").into_iter().for_each(|calls| calls.retain(Value::is_object));
        for call in LAYOUT.calls.all_mut(message).filter(|call| !call["custom"].is_object()) {
            call["type"] = "function".into();
            if !call["function"].is_object() {
                call["function"] = json!({});
            }
        }
        return true;
    }
    // OpenAI refuses an empty list of calls, and vLLM a message with neither calls nor content.
    take(message, "tool_calls");
    if !is_silent || !message["audio"].is_null() || !message["function_call"].is_null() {
        return true;
    }
    message["content"] = message["refusal"].clone();
    message["content"].is_string() && !is_blank(&message["content"])
}

/// Whether the first choice says that it ends for calls, and has none.
fn lacks_its_calls(response: &Value) -> bool {
    let first = &response["choices"][0];
    matches!(first["finish_reason"].as_str(), Some("tool_calls" | "tool_use" | "function_call"))
        && !LAYOUT.calls.any(&first["message"])
}

/// The later choices that hold the calls of the first. Some gateways split one turn in this way.
fn split_off_calls(response: &Value) -> impl Iterator<Item = &Value> {
    let is_split = lacks_its_calls(response);
    let first_index = &response["choices"][0]["index"];
    let later = items(&response["choices"]).iter().skip(1);
    // Choices that are alternatives to each other have different indexes.
    later.filter(move |choice| {
        (is_split || !first_index.is_null() && choice["index"] == *first_index)
            && LAYOUT.calls.any(&choice["message"])
    })
}

/// Groq checks a call itself, and answers with an error that holds it. As a response, the call gets our repairs and
/// our messages.
pub(in crate::provider) fn failed_generation(error: &Value) -> Option<Value> {
    let written = error["failed_generation"].as_str().filter(|_| error["code"] == "tool_use_failed")?;
    let call = crate::json::parse(written).ok().filter(|call| call["name"].is_string())?;
    let arguments = crate::json::members(written.trim()).find(|member| member.name == "arguments")?;
    let function =
        json!({"name": call["name"], "arguments": call["arguments"].as_str().unwrap_or(arguments.text)});
    let message = json!({"role": "assistant", "tool_calls": [{"type": "function", "function": function}]});
    Some(json!({"choices": [{"finish_reason": "tool_calls", "message": message}]}))
}

impl Wire for Chat {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value {
        json!({"type": "function", "function": function(tool, parameters, is_strict)})
    }

    fn apply(&self, request: &mut Value, offer: Offer<'_>) -> Result<(), ProviderError> {
        let forms = ChoiceForms {
            by_name: |name| json!({"type": "function", "function": {"name": name}}),
            own: |tool| {
                let kind = tool["type"].as_str().unwrap_or("function");
                json!({"type": kind, kind: {"name": tool[kind]["name"]}})
            },
            allowed: |mode, tools| json!({"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": tools}}),
        };
        apply(request, offer, &forms)
    }

    fn failure(&self, response: &Value) -> Option<ProviderError> {
        if !lacks_its_calls(response) || split_off_calls(response).next().is_some() {
            return None;
        }
        malformed_call(&json!(MISSING_CALL), &json!("The response ends for a tool call, but has none."))
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let first = &response["choices"][0];
        let mut message = first.get("message").filter(|message| message.is_object())?.clone();
        if !message["role"].is_string() {
            message["role"] = "assistant".into();
        }
        let mut ending = REASONS.ending(&first["finish_reason"], LAYOUT.calls.any(&message));
        let mut split_off = Vec::new();
        for choice in split_off_calls(response) {
            split_off.extend_from_slice(items(&choice["message"]["tool_calls"]));
            if ending == Ending::Complete {
                ending = REASONS.ending(&choice["finish_reason"], true);
            }
        }
        if !split_off.is_empty() {
            message["tool_calls"] = [items(&message["tool_calls"]), &split_off].concat().into();
        }
        let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        Some(Turn {
            text: match refusal.or(message["content"].as_str()) {
                Some(text) => text.to_owned(),
                None => items(&message["content"]).iter().filter_map(|part| part["text"].as_str()).collect(),
            },
            ending: if refusal.is_some() { Ending::Refused } else { ending },
            messages: vec![message],
            ..Turn::empty()
        })
    }

    fn tidy(&self, messages: &mut Vec<Value>) {
        messages.retain_mut(|message| message["role"] != "assistant" || tidy_message(message));
    }

    fn needs_user_first(&self) -> bool {
        false
    }

    fn drop_reasoning(&self, history: &mut Vec<Value>) -> bool {
        let mut had_any = false;
        for message in history {
            for field in ["reasoning", "reasoning_content", "reasoning_details", "thinking_blocks"] {
                had_any |= take(message, field).is_some();
            }
        }
        had_any
    }

    fn drop_media(&self, block: &mut Value) -> bool {
        let is_media = matches!(block["type"].as_str(), Some("image_url" | "input_audio" | "file"));
        if is_media {
            *block = json!({"type": "text", "text": TAKEN_OUT});
        }
        is_media
    }

    /// A tool message holds only text, so media follows in one user message, after every result.
    fn results(&self, answered: &[(&ToolCall, &Outcome)], target: Target) -> Vec<Value> {
        let (mut messages, mut attached) = (Vec::new(), Vec::new());
        for (call, outcome) in answered {
            let lines = parts(outcome, target, |part| {
                let attachment = match part {
                    Part::Text(text) => return Some(text.into()),
                    Part::Image(media, format) => {
                        json!({"type": "image_url", "image_url": {"url": data_url(&format!("image/{format}"), media)}})
                    }
                    Part::Audio(media, format) => {
                        json!({"type": "input_audio", "input_audio": {"data": media.base64, "format": format}})
                    }
                    Part::Pdf(media) => {
                        json!({"type": "file", "file": {"filename": "result.pdf", "file_data": data_url("application/pdf", media)}})
                    }
                };
                attached.push(attachment);
                Some(format!("[attachment {} of the next user message]", attached.len()).into())
            });
            let text = lines.map_or_else(
                || outcome.json().to_owned(),
                |lines| lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n"),
            );
            messages.push(json!({"role": "tool", "tool_call_id": id(call), "content": text}));
        }
        if !attached.is_empty() {
            attached.insert(0, json!({"type": "text", "text": ATTACHMENTS}));
            messages.push(json!({"role": "user", "content": attached}));
        }
        messages
    }
}
