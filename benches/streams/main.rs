//! Times the stream reader beside async-openai's on the same bytes, and prints a Markdown table.

#[path = "../src/measure.rs"]
#[expect(dead_code, reason = "shared with the other suites")]
mod measure;
#[path = "../../tests/src/streams.rs"]
#[allow(dead_code, reason = "shared with the tests")]
mod streams;
#[path = "../src/table.rs"]
mod table;

use std::convert::Infallible;
use std::hint::black_box;

use async_openai::types::chat::CreateChatCompletionStreamResponse;
use async_openai::types::responses::ResponseStreamEvent;
use clap::Parser;
use cpu_time::ThreadTime;
use eventsource_stream::EventStream;
use futures_util::{FutureExt, StreamExt, stream};
use measure::{Bench, Runner};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use table::Table;
use tool_core::Definition;
use tool_core::provider::{Export, Provider, Turn};

const PEER: &str = "async-openai";

/// Times the stream reader beside async-openai's on the same bytes.
#[derive(Parser)]
struct Program {
    #[command(flatten)]
    bench: Bench,
}

fn main() {
    let Program { bench } = Program::parse();
    if cfg!(debug_assertions) {
        eprintln!("a debug build's times mean nothing; add --release");
        std::process::exit(1);
    }
    let mut table = Table::new(
        "Streams",
        "Processor time for each event. Half of the pieces are text, and half a call's arguments.",
        &["Stream", "Events", "Size", "tool-core", PEER, "Lead"],
    );
    for &provider in Provider::ALL {
        for pieces in [50, 2_000, 20_000] {
            let row = format!("{provider:?}, {pieces} pieces");
            if bench.wants(&row)
                && let Some(cells) = race(&bench, &row, provider, &response(provider, pieces))
            {
                table.row(&row, cells);
            }
        }
    }
}

fn race(bench: &Bench, row: &str, provider: Provider, response: &Value) -> Option<[String; 5]> {
    // One event a chunk, as they leave a server.
    let chunks = streams::chunks(provider, &streams::events(provider, response));
    let export = Export::new(provider, Vec::<Definition>::new(), false);
    assert_eq!(read(&export, &chunks), export.read(response).expect("the response is well formed"));

    let mut runners = vec![on_processor("tool-core", || drop(black_box(read(&export, &chunks))))];
    runners.extend(match provider {
        Provider::OpenAiChat => Some(peer::<CreateChatCompletionStreamResponse>(&chunks)),
        Provider::OpenAiResponses => Some(peer::<ResponseStreamEvent>(&chunks)),
        _ => None,
    });
    let times = bench.race(row, runners.into_iter().map(|runner| runner.per(chunks.len())).collect())?;
    let time = |name| if times.has(name) { table::time(times.seconds(name)) } else { "-".to_owned() };
    Some([
        chunks.len().to_string(),
        table::bytes(chunks.iter().map(Vec::len).sum()),
        time("tool-core"),
        time(PEER),
        if times.has(PEER) { table::times(times.ratio(PEER, "tool-core")) } else { "-".to_owned() },
    ])
}

/// Counts the thread's own time. A long stream outlasts a time slice, so the wall clock would count other programs.
fn on_processor<'a>(name: &str, work: impl Fn() + 'a) -> Runner<'a> {
    Runner::self_timed(name, move |count| {
        let start = ThreadTime::now();
        (0..count).for_each(|_| work());
        start.elapsed()
    })
}

fn read(export: &Export, chunks: &[Vec<u8>]) -> Turn {
    let mut reader = export.stream();
    for chunk in chunks {
        black_box(reader.push(chunk).expect("the stream is well formed"));
    }
    reader.finish().expect("the stream is whole")
}

/// The steps of async-openai's reader, which is private to its HTTP client: its decoder, then its event type.
/// Its task and channel are left out, and it assembles no turn. Both count in its favour.
fn peer<Event: DeserializeOwned>(chunks: &[Vec<u8>]) -> Runner<'_> {
    on_processor(PEER, move || {
        let mut events = EventStream::new(stream::iter(chunks.iter().map(Ok::<_, Infallible>)));
        while let Some(event) = events.next().now_or_never().expect("the bytes are all there") {
            let data = event.expect("the stream is well formed").data;
            if data != "[DONE]" {
                black_box(serde_json::from_str::<Event>(&data).expect("the event is OpenAI's"));
            }
        }
    })
}

/// A response with text and one call, which the writer cuts into about so many pieces.
fn response(provider: Provider, pieces: usize) -> Value {
    let prose = "A café sells \"tea\" for 3 €, and the rest of this line is plain.\n";
    let text: String = prose.chars().cycle().take(pieces / 2 * streams::PIECE).collect();
    let input = json!({"path": "notes.txt", "text": text});
    let id = "resp_592Hj5yd6agjSXPZjQYc3fh3kLsv3SDx";
    match provider {
        Provider::OpenAiChat => json!({"id": id, "created": 1_798_911_552, "model": "gpt-5",
            "usage": {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18},
            "choices": [{"finish_reason": "tool_calls", "message": {"role": "assistant", "content": text, "tool_calls": [
                {"id": "call_1", "type": "function", "function": {"name": "save", "arguments": input.to_string()}}]}}]}),
        Provider::OpenAiResponses => json!({"id": id, "object": "response", "created_at": 1_798_911_552,
            "model": "gpt-5", "status": "completed", "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
            "output": [
                {"type": "message", "id": format!("msg_{id}"), "role": "assistant", "status": "completed",
                    "content": [{"type": "output_text", "text": text, "annotations": [], "logprobs": []}]},
                {"type": "function_call", "id": format!("fc_{id}"), "call_id": "call_1", "name": "save",
                    "arguments": input.to_string(), "status": "completed"}]}),
        Provider::Anthropic => json!({"id": id, "role": "assistant", "stop_reason": "tool_use", "content": [
            {"type": "text", "text": text}, {"type": "tool_use", "id": "call_1", "name": "save", "input": input}]}),
        Provider::Gemini => json!({"responseId": id, "usageMetadata": {"promptTokenCount": 9},
            "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [
                {"text": text}, {"functionCall": {"id": "call_1", "name": "save", "args": input}}]}}]}),
        _ => json!({"stopReason": "tool_use", "output": {"message": {"role": "assistant", "content": [
            {"text": text}, {"toolUse": {"toolUseId": "call_1", "name": "save", "input": input}}]}}}),
    }
}
