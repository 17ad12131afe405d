//! Bedrock Converse.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::layout::{Arguments, Place, Spelling};
use super::media::{LONGEST_SIDE, Part, TAKEN_OUT, has_side_over, parts};
use super::{
    Layout, Offer, Wire, claude, exact_value, id, list_mut, malformed_call, model_of, named, object_at,
    set_tools, take_own_tools,
};
use crate::json::{items, take};
use crate::provider::{ProviderError, Target, ToolChoice, Turn};
use crate::{Definition, Media, Outcome, ToolCall};

pub(super) struct Bedrock;

/// What one message can still take of one kind of media.
struct Allowance {
    left: usize,
    max_bytes: usize,
}

impl Allowance {
    fn takes(&mut self, media: &Media) -> bool {
        let fits = self.left > 0 && media.size() <= self.max_bytes;
        if fits {
            self.left -= 1;
        }
        fits
    }
}

/// A name for one of a call's documents. Names must differ across the whole conversation, and cannot hold every
/// character that an id can.
pub(in crate::provider) fn document_name(call_id: &str, number: usize) -> String {
    let digest =
        Sha256::new().chain_update((call_id.len() as u64).to_le_bytes()).chain_update(call_id).finalize();
    format!("result-{}-{number}", data_encoding::HEXLOWER.encode(&digest[..6]))
}

const LAYOUT: Layout = Layout {
    calls: Place {
        list: Some("content"),
        is_one: |block| block["toolUse"].is_object() && block["toolUse"]["type"] != "server_tool_use",
        holder: "/toolUse",
        id: "toolUseId",
    },
    results: Place {
        list: Some("content"),
        is_one: |block| block["toolResult"].is_object(),
        holder: "/toolResult",
        id: "toolUseId",
    },
    function: "/toolUse",
    arguments: Arguments::Object("input"),
    schema: "/toolSpec/inputSchema/json",
    id: Spelling { longest: 64, punctuation: Some("_-.:") },
    name: Spelling::PLAIN,
    id_is_optional: false,
};

/// Bedrock needs a tool once the history has calls.
fn placeholder() -> Value {
    let schema = json!({"json": {"type": "object", "properties": {}}});
    json!({"toolSpec": {"name": "no_tools", "description": "No tool is available now. Do not call this.", "inputSchema": schema}})
}

/// Where Bedrock passes fields on to the model.
const MODEL_FIELDS: &str = "additionalModelRequestFields";

impl Wire for Bedrock {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value {
        let mut spec = named(tool);
        spec["inputSchema"] = json!({"json": parameters});
        if is_strict {
            spec["strict"] = true.into();
        }
        json!({"toolSpec": spec})
    }

    fn mark_for_cache(&self, tools: &mut Vec<Value>) {
        if !tools.is_empty() {
            tools.push(json!({"cachePoint": {"type": "default"}}));
        }
    }

    /// Converse has no choice of "none". Claude takes its own, and for any other model the tools are left out.
    fn apply(&self, request: &mut Value, mut offer: Offer<'_>) -> Result<(), ProviderError> {
        let choice = offer.choice;
        let is_claude =
            request.as_object().and_then(model_of).is_some_and(|model| model.contains("anthropic."));
        let none = json!({"type": "none"});
        if request[MODEL_FIELDS]["tool_choice"] == none {
            take(&mut request[MODEL_FIELDS], "tool_choice");
        }
        let has_own_none = is_claude && *choice == ToolChoice::None && !offer.tools.is_empty();
        if has_own_none {
            object_at(request, MODEL_FIELDS)?["tool_choice"] = none;
        }

        let config = object_at(request, "toolConfig")?;
        if let Some(tools) = list_mut(config, "tools")
            && let [.., last, marker] = &tools[..]
            && (offer.is_ours)(last)
            && marker.get("cachePoint").is_some()
        {
            tools.pop();
        }
        let mut own = take_own_tools(config, &offer)?;
        own.retain(|tool| tool["toolSpec"]["name"] != "no_tools");
        if *choice == ToolChoice::None && !has_own_none {
            own.clear();
            offer.tools.clear();
        }
        if !set_tools(config, own, offer.tools) {
            if !offer.history_has_calls {
                take(request, "toolConfig");
                return Ok(());
            }
            config["tools"] = json!([placeholder()]);
        }
        match choice {
            // Auto is the default, and some models refuse any `toolChoice`.
            ToolChoice::Auto | ToolChoice::None => drop(take(config, "toolChoice")),
            ToolChoice::Required => config["toolChoice"] = json!({"any": {}}),
            ToolChoice::Tool(name) => config["toolChoice"] = json!({"tool": {"name": name}}),
        }
        Ok(())
    }

    fn failure(&self, response: &Value) -> Option<ProviderError> {
        malformed_call(&response["stopReason"], &Value::Null)
            .filter(|_| !LAYOUT.calls.any(&response["output"]["message"]))
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let content = response["output"]["message"]["content"].as_array()?;
        let message = json!({"role": "assistant", "content": content});
        let with_cited = content
            .iter()
            .flat_map(|block| [block].into_iter().chain(items(&block["citationsContent"]["content"])));
        let refused = &["guardrail_intervened", "content_filtered"];
        Some(Turn {
            text: with_cited.filter_map(|block| block["text"].as_str()).collect(),
            ending: claude::ending(&response["stopReason"], LAYOUT.calls.any(&message), refused),
            messages: vec![message],
            ..Turn::empty()
        })
    }

    fn tidy(&self, messages: &mut Vec<Value>) {
        claude::tidy(messages);
    }

    fn drop_reasoning(&self, history: &mut Vec<Value>) -> bool {
        claude::drop_reasoning(history)
    }

    fn drop_media(&self, block: &mut Value) -> bool {
        let is_media = ["image", "document", "video", "audio"].iter().any(|kind| block.get(kind).is_some());
        if is_media {
            *block = json!({"text": TAKEN_OUT});
        }
        is_media
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)], target: Target) -> Vec<Value> {
        let mut images = Allowance { left: 20, max_bytes: 3_750_000 };
        let mut documents = Allowance { left: 5, max_bytes: 4_500_000 };
        let results = answered.iter().map(|(call, outcome)| {
            let blocks = parts(outcome, target, |part| match part {
                Part::Text(text) => Some(json!({"text": text})),
                Part::Image(media, _) if has_side_over(&media.base64, LONGEST_SIDE) => None,
                Part::Image(media, format) if images.takes(media) => {
                    Some(json!({"image": {"format": format, "source": {"bytes": media.base64}}}))
                }
                Part::Pdf(media) if documents.takes(media) => {
                    let name = document_name(id(call), documents.left);
                    let source = json!({"bytes": media.base64});
                    Some(json!({"document": {"format": "pdf", "name": name, "source": source}}))
                }
                _ => None,
            });
            let mut blocks = blocks.unwrap_or_else(|| match exact_value(outcome) {
                Some(value) => vec![Value::from_iter([("json", value)])],
                None => vec![json!({"text": outcome.json()})],
            });
            let has = |kind| blocks.iter().any(|block| block.get(kind).is_some());
            // Bedrock wants text beside a document.
            if has("document") && !has("text") {
                blocks.insert(0, json!({"text": "The result is attached."}));
            }
            let mut result = Value::from_iter([("toolUseId", json!(id(call))), ("content", blocks.into())]);
            if !outcome.is_ok() {
                result["status"] = json!("error");
            }
            Value::from_iter([("toolResult", result)])
        });
        vec![Value::from_iter([("role", json!("user")), ("content", results.collect())])]
    }

    fn user_message(&self, text: &str) -> Value {
        json!({"role": "user", "content": [{"text": text}]})
    }
}
