//! OpenAI Responses.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::chat::{self, ChoiceForms};
use super::layout::{Arguments, Place, Spelling};
use super::media::{Part, TAKEN_OUT, data_url, parts};
use super::{Layout, Offer, Reasons, Wire, id, is_blank};
use crate::json::{items, take};
use crate::provider::{Ending, ProviderError, ProviderErrorKind, Target, Turn};
use crate::{Definition, Outcome, ToolCall};

pub(super) struct Responses;

const LAYOUT: Layout = Layout {
    calls: Place { list: None, is_one: |item| item["type"] == "function_call", holder: "", id: "call_id" },
    results: Place {
        list: None,
        is_one: |item| item["type"] == "function_call_output",
        holder: "",
        id: "call_id",
    },
    function: "",
    arguments: Arguments::Text("arguments"),
    schema: "/parameters",
    id: Spelling { longest: 64, punctuation: None },
    name: Spelling::PLAIN,
    id_is_optional: false,
};

/// The answer to an item that waits for the host, but is no function call. OpenAI refuses one without an answer.
fn declined(item: &Value) -> Option<Value> {
    const NOT_RUN: &str = "This tool is not available here, and did not run.";
    let call_id = &item["call_id"];
    Some(match item["type"].as_str()? {
        "custom_tool_call" => {
            json!({"type": "custom_tool_call_output", "call_id": call_id, "output": NOT_RUN})
        }
        "local_shell_call" => json!({"type": "local_shell_call_output", "id": call_id, "output": NOT_RUN}),
        "shell_call" => {
            let output =
                json!([{"stdout": "", "stderr": NOT_RUN, "outcome": {"type": "exit", "exit_code": 1}}]);
            json!({"type": "shell_call_output", "call_id": call_id, "output": output})
        }
        "apply_patch_call" => {
            json!({"type": "apply_patch_call_output", "call_id": call_id, "status": "failed", "output": NOT_RUN})
        }
        "mcp_approval_request" => {
            json!({"type": "mcp_approval_response", "approval_request_id": item["id"], "approve": false})
        }
        "tool_search_call" if item["execution"] == "client" => {
            json!({"type": "tool_search_output", "call_id": call_id, "execution": "client", "tools": []})
        }
        _ => return None,
    })
}

/// The id of the call that `item` answers, if it is an answer.
fn answered_id(item: &Value) -> Option<&str> {
    match item["type"].as_str()? {
        "local_shell_call_output" => item["id"].as_str(),
        "mcp_approval_response" => item["approval_request_id"].as_str(),
        kind if kind.ends_with("_output") => item["call_id"].as_str(),
        _ => None,
    }
}

fn is_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning"
}

/// Makes `item` stand without its reasoning, which OpenAI demands of an item that has its id.
fn part_from_reasoning(item: &mut Value) {
    if item["type"] == "message" && item["role"] == "assistant" && item["id"].is_string() {
        let text = text_of(std::slice::from_ref(item));
        let phase = take(item, "phase");
        *item = json!({"role": "assistant", "content": text});
        if let Some(phase) = phase {
            item["phase"] = phase;
        }
    } else if item["type"] == "function_call" || item["type"] == "custom_tool_call" {
        take(item, "id");
    }
}

/// The text for the user. Remarks on the way are a part of it only while there is no final answer.
fn text_of(output: &[Value]) -> String {
    let has_final = output.iter().any(|item| item["phase"] == "final_answer");
    let shown = output
        .iter()
        .filter(|item| item["type"] == "message" && !(has_final && item["phase"] == "commentary"));
    let parts = shown.flat_map(|message| items(&message["content"]));
    parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect()
}

impl Wire for Responses {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value {
        let mut flat = chat::function(tool, parameters, is_strict);
        if let Value::Object(fields) = &mut flat {
            fields.shift_insert(0, "type".to_owned(), "function".into());
        }
        flat
    }

    fn apply(&self, request: &mut Value, offer: Offer<'_>) -> Result<(), ProviderError> {
        let forms = ChoiceForms {
            by_name: |name| json!({"type": "function", "name": name}),
            own: |tool| {
                let fields = ["type", "name", "server_label"].into_iter();
                fields.filter_map(|field| Some((field, tool.get(field)?.clone()))).collect()
            },
            allowed: |mode, tools| json!({"type": "allowed_tools", "mode": mode, "tools": tools}),
        };
        chat::apply(request, offer, &forms)
    }

    fn failure(&self, response: &Value) -> Option<ProviderError> {
        let is_waiting = matches!(response["status"].as_str(), Some("queued" | "in_progress"));
        let summary = "the response is not finished: fetch it by its id until it is, and read that";
        (is_waiting && (response["background"] == true || items(&response["output"]).is_empty()))
            .then(|| ProviderError::of_kind(ProviderErrorKind::Unreadable, summary))
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let output = response["output"].as_array().filter(|_| response["error"].is_null())?;
        let answered: HashSet<&str> = output.iter().filter_map(answered_id).collect();
        let is_open = |item: &Value| !answered.contains(item["call_id"].as_str().unwrap_or_default());
        let mut messages = Vec::new();
        for item in output {
            // Its only answer is a screenshot, so it leaves the turn, with the reasoning that led to it.
            if item["type"] == "computer_call" && is_open(item) {
                while messages.pop_if(|last| is_reasoning(last)).is_some() {}
            } else {
                messages.push(item.clone());
            }
        }
        let answers: Vec<Value> = output.iter().filter(|item| is_open(item)).filter_map(declined).collect();

        let has_calls = output.iter().any(LAYOUT.calls.is_one);
        let mut parts = output.iter().flat_map(|item| items(&item["content"]));
        let is_refused = parts.any(|part| part["type"] == "refusal")
            || response["incomplete_details"]["reason"] == "content_filter";
        let ending = match (Reasons { complete: &["completed"], refused: &[] })
            .ending(&response["status"], has_calls)
        {
            _ if is_refused => Ending::Refused,
            Ending::Complete if !has_calls && !answers.is_empty() => Ending::Paused,
            Ending::Complete
                if !has_calls
                    && output.iter().any(|item| item["type"] == "computer_call" && is_open(item)) =>
            {
                Ending::CutOff
            }
            ending => ending,
        };
        messages.extend(answers);
        Some(Turn { messages, text: text_of(output), ending, ..Turn::empty() })
    }

    fn tidy(&self, messages: &mut Vec<Value>) {
        let mut kept: Vec<Value> = Vec::with_capacity(messages.len());
        let mut rest = std::mem::take(messages).into_iter().peekable();
        while let Some(item) = rest.next() {
            let is_silent = item["role"] == "assistant"
                && item["content"]
                    .as_array()
                    .is_some_and(|parts| parts.iter().all(|part| is_blank(&part["text"])));
            let turn_goes_on = rest.peek().is_some_and(|next| LAYOUT.is_from_model(next));
            // Reasoning needs the very item that followed it.
            if !is_silent || turn_goes_on && kept.last().is_some_and(is_reasoning) {
                kept.push(item);
            }
            // OpenAI refuses reasoning that nothing follows, which is how a turn cut off in thought ends.
            while !turn_goes_on && kept.pop_if(|last| is_reasoning(last)).is_some() {}
        }
        *messages = kept;
    }

    fn needs_user_first(&self) -> bool {
        false
    }

    fn mend_start(&self, history: &mut Vec<Value>) {
        let asked = history.iter().filter(|item| answered_id(item).is_none());
        let ids: HashSet<String> = asked
            .flat_map(|item| [&item["id"], &item["call_id"]])
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect();
        history.retain(|item| answered_id(item).is_none_or(|id| ids.contains(id)));
        let is_of_cut_turn = |item: &&mut Value| LAYOUT.is_from_model(item) && !is_reasoning(item);
        history.iter_mut().take_while(is_of_cut_turn).for_each(part_from_reasoning);
    }

    fn drop_reasoning(&self, history: &mut Vec<Value>) -> bool {
        let had_any = history.iter().any(is_reasoning);
        if had_any {
            history.retain(|item| !is_reasoning(item));
            history.iter_mut().for_each(part_from_reasoning);
        }
        had_any
    }

    fn drop_media(&self, block: &mut Value) -> bool {
        let is_media = matches!(block["type"].as_str(), Some("input_image" | "input_audio" | "input_file"));
        if is_media {
            *block = json!({"type": "input_text", "text": TAKEN_OUT});
        }
        is_media
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)], target: Target) -> Vec<Value> {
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
            let output = parts(outcome, target, native).map_or_else(|| outcome.json().into(), Value::Array);
            json!({"type": "function_call_output", "call_id": id(call), "output": output})
        };
        answered.iter().map(result).collect()
    }
}
