//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Part, Wire, add_tools, call, ending_of_claude, id, named, parts, without_empty_text};
use crate::provider::{Ending, ProviderError, ToolChoice, Turn};
use crate::{Definition, Media, Outcome, ToolCall};

pub(super) struct Anthropic;

/// In base64. A larger one fails this request and every later one.
const LARGEST_IMAGE: usize = 5 << 20;

impl Wire for Anthropic {
    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value {
        let mut tool = named(tool);
        tool["input_schema"] = parameters;
        if is_strict {
            tool["strict"] = true.into();
        }
        tool
    }

    fn apply(
        &self,
        request: &mut Value,
        tools: Vec<Value>,
        choice: &ToolChoice,
        _: bool,
    ) -> Result<(), ProviderError> {
        if add_tools(request, tools)? {
            let serial = request["tool_choice"].get("disable_parallel_tool_use").cloned();
            request["tool_choice"] = match choice {
                ToolChoice::Auto => json!({"type": "auto"}),
                ToolChoice::Required => json!({"type": "any"}),
                ToolChoice::None => json!({"type": "none"}),
                ToolChoice::Tool(name) => json!({"type": "tool", "name": name}),
            };
            if let Some(serial) = serial.filter(|_| *choice != ToolChoice::None) {
                request["tool_choice"]["disable_parallel_tool_use"] = serial;
            }
        }
        Ok(())
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let mut content = without_empty_text(response["content"].as_array()?);
        let reason = &response["stop_reason"];
        // Anthropic asks that such a turn be discarded.
        if reason == "schema_enforcement_failed" {
            content.clear();
        }
        let of_type = |kind: &'static str| content.iter().filter(move |block| block["type"] == kind);
        Some(Turn {
            // A message without content fails every later request.
            messages: Vec::from_iter(
                (!content.is_empty()).then(|| json!({"role": "assistant", "content": content})),
            ),
            text: of_type("text").filter_map(|block| block["text"].as_str()).collect(),
            calls: of_type("tool_use")
                .map(|block| call(&block["id"], &block["name"], &block["input"]))
                .collect(),
            ending: if reason == "pause_turn" {
                Ending::Paused
            } else {
                ending_of_claude(reason, of_type("tool_use").next().is_some(), &["refusal"])
            },
            ..Turn::empty()
        })
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)]) -> Vec<Value> {
        let encoded = |kind: &str, mime_type: &str, media: &Media| json!({"type": kind, "source": {"type": "base64", "media_type": mime_type, "data": media.base64}});
        let native = |part: Part<'_>| match part {
            Part::Text(text) => Some(json!({"type": "text", "text": text})),
            Part::Image(media, _) if media.base64.len() > LARGEST_IMAGE => None,
            Part::Image(media, format) => Some(encoded("image", &format!("image/{format}"), media)),
            Part::Pdf(media) => Some(encoded("document", "application/pdf", media)),
            Part::Audio(..) => None,
        };
        let results = answered.iter().map(|(call, outcome)| {
            let content = parts(outcome, native).map_or_else(|| outcome.json().into(), Value::Array);
            let mut result = json!({"type": "tool_result", "tool_use_id": id(call), "content": content});
            if !outcome.is_ok() {
                result["is_error"] = true.into();
            }
            result
        });
        vec![json!({"role": "user", "content": results.collect::<Value>()})]
    }
}
