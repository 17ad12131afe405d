//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Part, Wire, add_tools, call_with_text, data_url, ending, id, named, parts};
use crate::provider::{Ending, ProviderError, ToolChoice, Turn};
use crate::schema::items;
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
    }
    Ok(())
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
            messages: vec![message.clone()],
            text: refusal.or(message["content"].as_str()).unwrap_or_default().to_owned(),
            calls: calls.collect(),
            ending: if refusal.is_some() {
                Ending::Refused
            } else {
                ending(&choice["finish_reason"], &complete, &["content_filter"])
            },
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
