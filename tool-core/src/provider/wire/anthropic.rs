//! Anthropic Messages.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::layout::{Arguments, Place, Spelling};
use super::media::{LONGEST_SIDE, Part, TAKEN_OUT, has_side_over, parts};
use super::{Layout, Offer, Wire, claude, id, named, set_tools, take_own_tools};
use crate::json::items;
use crate::provider::{Ending, ProviderError, Target, ToolChoice, Turn};
use crate::{Definition, Media, Outcome, ToolCall};

pub(super) struct Anthropic;

/// In base64. A larger one fails this request and every later one.
const LARGEST_IMAGE: usize = 5 << 20;

const LAYOUT: Layout = Layout {
    calls: Place { list: Some("content"), is_one: |block| block["type"] == "tool_use", holder: "", id: "id" },
    results: Place {
        list: Some("content"),
        is_one: |block| block["type"] == "tool_result",
        holder: "",
        id: "tool_use_id",
    },
    function: "",
    arguments: Arguments::Object("input"),
    schema: "/input_schema",
    id: Spelling { longest: usize::MAX, ..Spelling::PLAIN },
    name: Spelling { longest: 128, ..Spelling::PLAIN },
    id_is_optional: false,
};

/// Whether `block` calls a tool that Anthropic runs itself.
pub(in crate::provider) fn is_server_call(block: &Value) -> bool {
    block["type"] == "server_tool_use" || block["type"] == "mcp_tool_use"
}

/// The ids of the calls that have a result in `messages`.
fn answered_ids(messages: &[Value]) -> HashSet<String> {
    let blocks = messages.iter().flat_map(|message| items(&message["content"]));
    blocks.filter_map(|block| block["tool_use_id"].as_str()).map(str::to_owned).collect()
}

fn is_open_server_call(block: &Value, answered: &HashSet<String>) -> bool {
    is_server_call(block) && !answered.contains(block["id"].as_str().unwrap_or_default())
}

/// Takes out what a model wrote before it refused and another took over, except for its text and finished searches.
fn drop_before_fallback(message: &mut Value) {
    let blocks = items(&message["content"]);
    let Some(fallback) = blocks.iter().rposition(|block| block["type"] == "fallback") else { return };
    let answered = answered_ids(std::slice::from_ref(message));
    let mut position = 0;
    claude::retain_blocks(message, |block| {
        position += 1;
        let is_dropped = claude::is_thinking(block)
            || matches!(block["type"].as_str(), Some("tool_use" | "connector_text"))
            || is_open_server_call(block, &answered);
        position > fallback || !is_dropped
    });
}

impl Wire for Anthropic {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value {
        let mut tool = named(tool);
        tool["input_schema"] = parameters;
        if is_strict {
            tool["strict"] = true.into();
        }
        tool
    }

    fn mark_for_cache(&self, tools: &mut Vec<Value>) {
        // A deferred tool is no part of the prefix, and cannot have a marker.
        if let Some(last) = tools.iter_mut().rfind(|tool| tool["defer_loading"] != true) {
            last["cache_control"] = json!({"type": "ephemeral"});
        }
    }

    fn apply(&self, request: &mut Value, offer: Offer<'_>) -> Result<(), ProviderError> {
        let (own, choice) = (take_own_tools(request, &offer)?, offer.choice);
        if set_tools(request, own, offer.tools) {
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
        let content = response["content"].as_array()?;
        let reason = &response["stop_reason"];
        // Anthropic asks that such a turn be discarded.
        let content = if reason == "schema_enforcement_failed" { &[] } else { &content[..] };
        let texts = content.iter().filter(|block| block["type"] == "text");
        let mut text: String = texts.filter_map(|block| block["text"].as_str()).collect();
        if text.is_empty() {
            text.push_str(response["stop_details"]["explanation"].as_str().unwrap_or_default());
        }

        let mut message = json!({"role": "assistant", "content": content});
        drop_before_fallback(&mut message);
        let has_calls = LAYOUT.calls.any(&message);
        let ending = match reason.as_str() {
            Some("pause_turn" | "compaction") => Ending::Paused,
            _ => claude::ending(reason, has_calls, &["refusal"]),
        };
        // The user speaks next, so Anthropic will never finish these.
        if ending != Ending::Paused && !has_calls {
            let answered = answered_ids(std::slice::from_ref(&message));
            claude::retain_blocks(&mut message, |block| !is_open_server_call(block, &answered));
        }
        let container = response["container"]["id"].as_str().map(str::to_owned);
        Some(Turn { messages: vec![message], text, ending, container, ..Turn::empty() })
    }

    fn tidy(&self, messages: &mut Vec<Value>) {
        // A server call can wait for its result only while the user's messages hold nothing but results.
        let has_words = |message: &Value| {
            let is_result = LAYOUT.results.is_one;
            message["role"] == "user"
                && !message["content"].as_array().is_some_and(|blocks| blocks.iter().all(is_result))
        };
        if let Some(last_words) = messages.iter().rposition(has_words) {
            let answered = answered_ids(messages);
            for message in &mut messages[..last_words] {
                claude::retain_blocks(message, |block| !is_open_server_call(block, &answered));
            }
        }
        claude::tidy(messages);
    }

    fn drop_reasoning(&self, history: &mut Vec<Value>) -> bool {
        claude::drop_reasoning(history)
    }

    fn drop_media(&self, block: &mut Value) -> bool {
        let is_text = matches!(block["source"]["type"].as_str(), Some("text" | "content"));
        let is_media = block["type"] == "image" || block["type"] == "document" && !is_text;
        if is_media {
            *block = json!({"type": "text", "text": TAKEN_OUT});
        }
        is_media
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)], target: Target) -> Vec<Value> {
        let encoded = |kind: &str, mime_type: &str, media: &Media| json!({"type": kind, "source": {"type": "base64", "media_type": mime_type, "data": media.base64}});
        let native = |part: Part<'_>| match part {
            Part::Text(text) => Some(json!({"type": "text", "text": text})),
            Part::Image(media, _) if media.base64.len() > LARGEST_IMAGE => None,
            Part::Image(media, _) if has_side_over(&media.base64, LONGEST_SIDE) => None,
            Part::Image(media, format) => Some(encoded("image", &format!("image/{format}"), media)),
            Part::Pdf(media) => Some(encoded("document", "application/pdf", media)),
            Part::Audio(..) => None,
        };
        let results = answered.iter().map(|(call, outcome)| {
            let content = parts(outcome, target, native).map_or_else(|| outcome.json().into(), Value::Array);
            let mut result = json!({"type": "tool_result", "tool_use_id": id(call), "content": content});
            if !outcome.is_ok() {
                result["is_error"] = true.into();
            }
            result
        });
        vec![json!({"role": "user", "content": results.collect::<Value>()})]
    }
}
