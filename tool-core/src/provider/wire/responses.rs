//! OpenAI Responses.

use serde_json::{Value, json};

use super::{Part, Wire, call_with_text, chat, data_url, ending, id, parts};
use crate::json::items;
use crate::provider::{Ending, ProviderError, ToolChoice, Turn};
use crate::{Definition, Outcome, ToolCall};

pub(super) struct Responses;

impl Wire for Responses {
    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value {
        let mut flat = chat::function(tool, parameters, is_strict);
        if let Value::Object(fields) = &mut flat {
            fields.shift_insert(0, "type".to_owned(), "function".into());
        }
        flat
    }

    fn apply(
        &self,
        request: &mut Value,
        tools: Vec<Value>,
        choice: &ToolChoice,
        _: bool,
    ) -> Result<(), ProviderError> {
        chat::apply(request, tools, choice, |name| json!({"type": "function", "name": name}))
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let output = response["output"].as_array().filter(|_| response["error"].is_null())?;
        let calls = output.iter().filter(|item| item["type"] == "function_call").map(|item| ToolCall {
            incomplete: ending(&item["status"], &["completed"], &[]) != Ending::Complete,
            ..call_with_text(&item["call_id"], &item["name"], &item["arguments"])
        });
        let content = || {
            output
                .iter()
                .filter(|item| item["type"] == "message")
                .flat_map(|message| items(&message["content"]))
        };
        let is_refused = content().any(|part| part["type"] == "refusal")
            || response["incomplete_details"]["reason"] == "content_filter";
        // OpenAI refuses reasoning that nothing follows, which is how a turn cut off in thought ends.
        let end = output.iter().rposition(|item| item["type"] != "reasoning").map_or(0, |last| last + 1);
        Some(Turn {
            messages: output[..end].to_vec(),
            text: content().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect(),
            calls: calls.collect(),
            ending: if is_refused {
                Ending::Refused
            } else {
                ending(&response["status"], &["completed"], &[])
            },
            ..Turn::empty()
        })
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)]) -> Vec<Value> {
        let native = |part: Part<'_>| {
            Some(match part {
                Part::Text(text) => json!({"type": "input_text", "text": text}),
                Part::Image(media, format) => {
                    json!({"type": "input_image", "image_url": data_url(&format!("image/{format}"), media)})
                }
                Part::Audio(media, format) => {
                    let mime_type = if format == "mp3" { "audio/mpeg" } else { "audio/wav" };
                    json!({"type": "input_audio", "audio_url": data_url(mime_type, media)})
                }
                Part::Pdf(media) => {
                    json!({"type": "input_file", "filename": "result.pdf", "file_data": data_url("application/pdf", media)})
                }
            })
        };
        let result = |(call, outcome): &(&ToolCall, &Outcome)| {
            let output = parts(outcome, native).map_or_else(|| outcome.json().into(), Value::Array);
            json!({"type": "function_call_output", "call_id": id(call), "output": output})
        };
        answered.iter().map(result).collect()
    }
}
