//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Part, Wire, add_tools, call_with_text, data_url, ending, id, named, parts};
use crate::json::{items, take};
use crate::provider::{Ending, ProviderError, ToolChoice, Turn};
use crate::{Definition, Outcome, ToolCall};

pub(super) struct Chat;

/// The part of a tool that both OpenAI APIs share. `strict` is always written, as Responses takes its
/// absence for true, and the model then invents values for optional arguments.
pub(super) fn function(tool: &Definition, parameters: Value, is_strict: bool) -> Value {
    let mut function = named(tool);
    function["parameters"] = parameters;
    function["strict"] = is_strict.into();
    function
}

/// Sets the tools and the choice in either OpenAI API. `by_name` writes the choice of one tool.
pub(super) fn apply(
    request: &mut Value,
    tools: Vec<Value>,
    choice: &ToolChoice,
    by_name: fn(&str) -> Value,
) -> Result<(), ProviderError> {
    if add_tools(request, tools)? {
        request["tool_choice"] = match choice {
            ToolChoice::Auto => json!("auto"),
            ToolChoice::Required => json!("required"),
            ToolChoice::None => json!("none"),
            ToolChoice::Tool(name) => by_name(name),
        };
    } else {
        take(request, "parallel_tool_calls");
    }
    Ok(())
}

/// The message as servers take it back, unless it says nothing.
fn echo(message: &Value) -> Option<Value> {
    let mut echo = message.clone();
    match echo.get_mut("tool_calls") {
        Some(Value::Array(calls)) if !calls.is_empty() => {
            // Ollama refuses a history with arguments that do not parse, such as those of a cut-off call.
            let is_broken = |text: &str| serde_json::from_str::<serde_json::Map<_, _>>(text).is_err();
            for arguments in calls.iter_mut().filter_map(|call| call.pointer_mut("/function/arguments")) {
                if arguments.as_str().is_some_and(is_broken) {
                    *arguments = json!("{}");
                }
            }
        }
        // OpenAI refuses an empty list of calls, and a message with neither calls nor content.
        _ => {
            take(&mut echo, "tool_calls");
            if echo["content"].is_null() && echo["audio"].is_null() {
                echo["content"] = message["refusal"].as_str()?.into();
            }
        }
    }
    Some(echo)
}

impl Wire for Chat {
    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value {
        json!({"type": "function", "function": function(tool, parameters, is_strict)})
    }

    fn apply(
        &self,
        request: &mut Value,
        tools: Vec<Value>,
        choice: &ToolChoice,
        _: bool,
    ) -> Result<(), ProviderError> {
        apply(request, tools, choice, |name| json!({"type": "function", "function": {"name": name}}))
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let choice = &response["choices"][0];
        let message = choice.get("message").filter(|message| message.is_object())?;
        let calls = items(&message["tool_calls"]).iter().map(|call| {
            match call.get("custom").filter(|custom| custom.is_object()) {
                Some(custom) => call_with_text(&call["id"], &custom["name"], &custom["input"]),
                None => {
                    call_with_text(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
                }
            }
        });
        let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let complete = ["stop", "tool_calls", "function_call", "eos", "eos_token"];
        Some(Turn {
            messages: Vec::from_iter(echo(message)),
            text: match refusal.or(message["content"].as_str()) {
                Some(text) => text.to_owned(),
                None => items(&message["content"]).iter().filter_map(|part| part["text"].as_str()).collect(),
            },
            calls: calls.collect(),
            ending: if refusal.is_some() {
                Ending::Refused
            } else {
                ending(&choice["finish_reason"], &complete, &["content_filter"])
            },
            ..Turn::empty()
        })
    }

    /// A tool message holds only text, so media follows in one user message, after every result.
    fn results(&self, answered: &[(&ToolCall, &Outcome)]) -> Vec<Value> {
        let (mut messages, mut attached) = (Vec::new(), Vec::new());
        for (call, outcome) in answered {
            let lines = parts(outcome, |part| {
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
            attached.insert(0, json!({"type": "text", "text": "These attachments are from the tool results above, not from the user."}));
            messages.push(json!({"role": "user", "content": attached}));
        }
        messages
    }
}
