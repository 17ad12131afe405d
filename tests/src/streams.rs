//! Writes a whole response as the stream that its provider would send.

use serde_json::{Value, json};
use tool_core::json::{items, take};
use tool_core::provider::Provider;

/// The characters in each piece of text, which is about one token.
pub const PIECE: usize = 4;

/// One event, before it is framed.
#[derive(Clone, Debug)]
pub struct Event {
    /// Empty on Chat and Gemini.
    pub name: String,
    pub data: String,
}

impl Event {
    pub fn new(name: &str, data: impl ToString) -> Self {
        Self { name: name.to_owned(), data: data.to_string() }
    }
}

/// The body of the streamed form of `response`.
pub fn write(provider: Provider, response: &Value) -> Vec<u8> {
    chunks(provider, &events(provider, response)).concat()
}

pub fn content_type(provider: Provider) -> &'static str {
    if provider == Provider::Bedrock { "application/vnd.amazon.eventstream" } else { "text/event-stream" }
}

pub fn events(provider: Provider, response: &Value) -> Vec<Event> {
    match provider {
        Provider::OpenAiChat => chat(response),
        Provider::OpenAiResponses => responses(response),
        Provider::Anthropic => anthropic(response),
        Provider::Gemini => gemini(response),
        _ => bedrock(response),
    }
}

/// The bytes of each event.
pub fn chunks(provider: Provider, events: &[Event]) -> Vec<Vec<u8>> {
    let encode = |Event { name, data }: &Event| match provider {
        Provider::Bedrock => frame(
            &[(":event-type", name), (":content-type", "application/json"), (":message-type", "event")],
            data,
        ),
        _ if name.is_empty() => format!("data: {data}\n\n").into_bytes(),
        _ => format!("event: {name}\ndata: {data}\n\n").into_bytes(),
    };
    events.iter().map(encode).collect()
}

/// One frame of an AWS event stream, with headers of text.
pub fn frame(headers: &[(&str, &str)], payload: &str) -> Vec<u8> {
    const TEXT: u8 = 7;
    let mut encoded = Vec::new();
    for (name, value) in headers {
        encoded.push(name.len() as u8);
        encoded.extend(name.as_bytes());
        encoded.push(TEXT);
        encoded.extend((value.len() as u16).to_be_bytes());
        encoded.extend(value.as_bytes());
    }
    raw_frame(&encoded, payload)
}

/// One frame, with headers that are encoded already.
pub fn raw_frame(headers: &[u8], payload: &str) -> Vec<u8> {
    let mut frame = Vec::from(((16 + headers.len() + payload.len()) as u32).to_be_bytes());
    frame.extend((headers.len() as u32).to_be_bytes());
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend(headers);
    frame.extend(payload.as_bytes());
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}

/// The pieces of a string, or of an object's JSON text.
fn pieces(value: &Value) -> Vec<String> {
    let characters: Vec<char> = match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.chars().collect(),
        other => other.to_string().chars().collect(),
    };
    characters.chunks(PIECE).map(String::from_iter).collect()
}

/// `object` with the fields of `changes`.
fn with(object: &Value, changes: Value) -> Value {
    let fields = [object, &changes].into_iter().filter_map(Value::as_object).flatten();
    fields.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// The padding that OpenAI adds to each piece, which differs from one to the next.
fn obfuscation(position: usize) -> Value {
    json!({"obfuscation": "k3VbX9qLw0ZtR"[position * 5 % 13..]})
}

fn chat(response: &Value) -> Vec<Event> {
    let choice = &response["choices"][0];
    let mut first = choice["message"].clone();
    let calls = take(&mut first, "tool_calls").unwrap_or_default();
    let mut deltas = Vec::new();
    for field in ["reasoning_content", "reasoning", "content", "refusal"] {
        if first[field].is_string() {
            deltas.extend(pieces(&first[field]).into_iter().map(|piece| json!({field: piece})));
            first[field] = json!("");
        }
    }
    deltas.insert(0, first);
    for (index, call) in items(&calls).iter().enumerate() {
        let function = with(&call["function"], json!({"arguments": ""}));
        deltas.push(json!({"tool_calls": [with(call, json!({"index": index, "function": function}))]}));
        for piece in pieces(&call["function"]["arguments"]) {
            deltas.push(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}));
        }
    }
    let envelope = json!({"id": response["id"], "object": "chat.completion.chunk",
        "created": response["created"], "model": response["model"]});
    let chunk = |delta: Value, reason: &Value| {
        with(&envelope, json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}))
    };
    let padded = |(position, delta)| with(&chunk(delta, &Value::Null), obfuscation(position));
    let mut chunks: Vec<_> = deltas.into_iter().enumerate().map(padded).collect();
    chunks.push(chunk(json!({}), &choice["finish_reason"]));
    chunks.extend(response.get("usage").map(|usage| with(&envelope, json!({"choices": [], "usage": usage}))));
    chunks.iter().map(|chunk| Event::new("", chunk)).chain([Event::new("", "[DONE]")]).collect()
}

fn responses(response: &Value) -> Vec<Event> {
    let mut events = Vec::new();
    let mut send = |kind: &str, fields: Value| {
        let name = format!("response.{kind}");
        let data = with(&json!({"type": name, "sequence_number": events.len()}), fields);
        let padding = if kind.ends_with(".delta") { obfuscation(events.len()) } else { json!({}) };
        events.push(Event::new(&name, with(&data, padding)));
    };
    let opening = json!({"status": "in_progress", "output": [], "usage": null, "incomplete_details": null});
    send("created", json!({"response": with(response, opening)}));
    for (output_index, item) in items(&response["output"]).iter().enumerate() {
        let place = json!({"item_id": item["id"], "output_index": output_index});
        let emptied = match item["type"].as_str() {
            Some("function_call") => json!({"arguments": "", "status": "in_progress"}),
            Some("message") => json!({"content": [], "status": "in_progress"}),
            Some("reasoning") => json!({"summary": []}),
            _ => json!({}),
        };
        send("output_item.added", json!({"output_index": output_index, "item": with(item, emptied)}));
        for (summary_index, part) in items(&item["summary"]).iter().enumerate() {
            for delta in pieces(&part["text"]) {
                let fields = json!({"summary_index": summary_index, "delta": delta});
                send("reasoning_summary_text.delta", with(&place, fields));
            }
        }
        for (content_index, part) in items(&item["content"]).iter().enumerate() {
            let place = with(&place, json!({"content_index": content_index}));
            let kind = part["type"].as_str().unwrap_or_default();
            let field = if kind == "refusal" { "refusal" } else { "text" };
            send("content_part.added", with(&place, json!({"part": with(part, json!({field: ""}))})));
            for delta in pieces(&part[field]) {
                send(&format!("{kind}.delta"), with(&place, json!({"delta": delta, "logprobs": []})));
            }
            send(&format!("{kind}.done"), with(&place, json!({field: part[field], "logprobs": []})));
            send("content_part.done", with(&place, json!({"part": part})));
        }
        if item["type"] == "function_call" {
            for delta in pieces(&item["arguments"]) {
                send("function_call_arguments.delta", with(&place, json!({"delta": delta})));
            }
            send("function_call_arguments.done", with(&place, json!({"arguments": item["arguments"]})));
        }
        send("output_item.done", json!({"output_index": output_index, "item": item}));
    }
    send(response["status"].as_str().unwrap_or("completed"), json!({"response": response}));
    events
}

fn anthropic(response: &Value) -> Vec<Event> {
    let mut events = Vec::new();
    let mut send =
        |name: &str, fields: Value| events.push(Event::new(name, with(&json!({"type": name}), fields)));
    let usage = with(&response["usage"], json!({"output_tokens": 0}));
    let opening = json!({"content": [], "stop_reason": null, "usage": usage});
    send("message_start", json!({"message": with(response, opening)}));
    send("ping", json!({}));
    for (index, block) in items(&response["content"]).iter().enumerate() {
        let (mut start, mut deltas) = (block.clone(), Vec::new());
        for citation in items(&take(&mut start, "citations").unwrap_or_default()) {
            deltas.push(json!({"type": "citations_delta", "citation": citation}));
        }
        for (field, kind, piece_field, empty) in [
            ("text", "text_delta", "text", json!("")),
            ("thinking", "thinking_delta", "thinking", json!("")),
            ("input", "input_json_delta", "partial_json", json!({})),
        ] {
            if let Some(whole) = block.get(field) {
                deltas
                    .extend(pieces(whole).into_iter().map(|piece| json!({"type": kind, piece_field: piece})));
                start[field] = empty;
            }
        }
        if let Some(signature) = block.get("signature") {
            deltas.push(json!({"type": "signature_delta", "signature": signature}));
            start["signature"] = json!("");
        }
        send("content_block_start", json!({"index": index, "content_block": start}));
        for delta in deltas {
            send("content_block_delta", json!({"index": index, "delta": delta}));
        }
        send("content_block_stop", json!({"index": index}));
    }
    let delta = json!({"stop_reason": response["stop_reason"], "stop_sequence": response["stop_sequence"]});
    send(
        "message_delta",
        json!({"delta": delta, "usage": {"output_tokens": response["usage"]["output_tokens"]}}),
    );
    send("message_stop", json!({}));
    events
}

fn gemini(response: &Value) -> Vec<Event> {
    let Some(candidate) = response["candidates"].get(0) else { return vec![Event::new("", response)] };
    let mut parts = Vec::new();
    for part in items(&candidate["content"]["parts"]) {
        if part["text"].is_string() && part["thoughtSignature"].is_null() {
            parts.extend(pieces(&part["text"]).into_iter().map(|piece| with(part, json!({"text": piece}))));
        } else {
            parts.push(part.clone());
        }
    }
    let mut candidates: Vec<_> =
        parts.iter().map(|part| json!({"content": {"role": "model", "parts": [part]}})).collect();
    candidates.push(with(candidate, json!({"content": {"role": "model", "parts": [{"text": ""}]}})));
    candidates
        .iter()
        .map(|candidate| Event::new("", with(response, json!({"candidates": [candidate]}))))
        .collect()
}

fn bedrock(response: &Value) -> Vec<Event> {
    let mut events = vec![Event::new("messageStart", json!({"role": "assistant"}))];
    for (index, block) in items(&response["output"]["message"]["content"]).iter().enumerate() {
        let mut send =
            |name, fields| events.push(Event::new(name, with(&json!({"contentBlockIndex": index}), fields)));
        let (reasoning, cited) = (&block["reasoningContent"], &block["citationsContent"]);
        let mut deltas = Vec::new();
        for text in [&block["text"], &cited["content"][0]["text"]].into_iter().flat_map(pieces) {
            deltas.push(json!({"text": text}));
        }
        deltas.extend(items(&cited["citations"]).iter().map(|citation| json!({"citation": citation})));
        for text in pieces(&reasoning["reasoningText"]["text"]) {
            deltas.push(json!({"reasoningContent": {"text": text}}));
        }
        if let Some(signature) = reasoning["reasoningText"].get("signature") {
            deltas.push(json!({"reasoningContent": {"signature": signature}}));
        }
        deltas.extend(reasoning.get("redactedContent").map(|_| block.clone()));
        if let Some(mut used) = block.get("toolUse").cloned() {
            let input = take(&mut used, "input").unwrap_or_default();
            send("contentBlockStart", json!({"start": {"toolUse": used}}));
            deltas.extend(pieces(&input).into_iter().map(|piece| json!({"toolUse": {"input": piece}})));
        }
        for delta in deltas {
            send("contentBlockDelta", json!({"delta": delta}));
        }
        send("contentBlockStop", json!({}));
    }
    events.push(Event::new("messageStop", json!({"stopReason": response["stopReason"]})));
    events.push(Event::new("metadata", json!({"usage": response["usage"], "metrics": response["metrics"]})));
    events
}
