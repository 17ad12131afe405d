//! A line that picks the provider and the framing, and then a response. How it is cut into chunks changes nothing.

#![no_main]

use serde_json::{Value, json};
use tool_core::Definition;
use tool_core::provider::{Delta, Export, Provider, ProviderError, Turn};
use tool_core_fuzz::seed;
use tool_core_fuzz::streams::{self, Event};

fn response(provider: Provider) -> Value {
    let (input, text) = (json!({"n": [1, "é"]}), r#"{"n":[1,"é"]}"#);
    match provider {
        Provider::OpenAiChat => json!({"choices": [{"finish_reason": "tool_calls", "message": {
            "role": "assistant", "content": "Hi", "reasoning_content": "Hm",
            "tool_calls": [{"id": "a", "type": "function", "function": {"name": "f", "arguments": text}}],
        }}], "usage": {"prompt_tokens": 1, "completion_tokens": 2}}),
        Provider::OpenAiResponses => json!({"id": "r", "status": "completed", "output": [
            {"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]},
            {"type": "function_call", "id": "i", "call_id": "a", "name": "f", "arguments": text},
        ], "usage": {"input_tokens": 1, "output_tokens": 2}}),
        Provider::Anthropic => json!({"id": "r", "role": "assistant", "stop_reason": "tool_use", "content": [
            {"type": "thinking", "thinking": "Hm", "signature": "s"},
            {"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "a", "name": "f", "input": input},
        ], "usage": {"input_tokens": 1, "output_tokens": 2}}),
        Provider::Gemini => {
            json!({"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [
            {"text": "Hi"}, {"functionCall": {"name": "f", "args": input}, "thoughtSignature": "s"},
        ]}}], "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 2}})
        }
        _ => json!({"stopReason": "tool_use", "output": {"message": {"role": "assistant", "content": [
            {"text": "Hi"}, {"toolUse": {"toolUseId": "a", "name": "f", "input": input}},
        ]}}, "usage": {"inputTokens": 1, "outputTokens": 2}}),
    }
}

fn seeds() -> impl Iterator<Item = String> {
    Provider::ALL.iter().enumerate().flat_map(|(number, &provider)| {
        let whole = response(provider);
        let events = streams::events(provider, &whole).into_iter();
        let lines: String = events.map(|Event { name, data }| format!("{name} {data}\n")).collect();
        let bytes = String::from_utf8_lossy(&streams::write(provider, &whole)).into_owned();
        [format!("{number}e\n{lines}"), format!("{number}w\n{whole}"), format!("{number}b\n{bytes}")]
    })
}

fn read(export: &Export, body: &[u8], chunk_size: usize) -> Result<(Vec<Delta>, Turn), ProviderError> {
    let (mut reader, mut deltas) = (export.stream(), Vec::new());
    for chunk in body.chunks(chunk_size) {
        deltas.extend(reader.push(chunk)?);
    }
    Ok((deltas, reader.finish()?))
}

libfuzzer_sys::fuzz_target!(init: seed("streams", seeds()), |input: &[u8]| {
    let [number, framing, _, rest @ ..] = input else { return };
    let provider = Provider::ALL[usize::from(number.wrapping_sub(b'0')) % Provider::ALL.len()];
    let export = Export::new(provider, Vec::<Definition>::new(), false);
    let text = String::from_utf8_lossy(rest);
    // A fuzzer does not get past a checksum, so most inputs are framed here: an event or one frame's headers.
    let body = match framing {
        b'w' => return drop(export.read_text(&text)),
        b'b' => rest.to_vec(),
        b'h' => streams::raw_frame(rest, "{}"),
        _ => {
            let events = text.lines().filter_map(|line| line.split_once(' '));
            let events: Vec<_> = events.map(|(name, data)| Event::new(name, data)).collect();
            streams::chunks(provider, &events).concat()
        }
    };
    assert_eq!(read(&export, &body, usize::MAX), read(&export, &body, 1 + rest.len() % 29));
});
