//! Streamed responses, usage and errors on each model API.

mod chat;
mod errors;
mod events;
mod framing;
mod outside;
mod properties;
#[path = "../providers/script.rs"]
#[expect(dead_code, reason = "shared with another test binary")]
mod script;
#[path = "../behaviour/support.rs"]
#[expect(dead_code, reason = "shared with another test binary")]
mod support;
mod usage;

use serde_json::Value;
use tool_core::Definition;
use tool_core::provider::{Delta, Export, Provider, ProviderError, Turn};
use tool_core_tests::streams::{self, Event};

fn export(provider: Provider) -> Export {
    Export::new(provider, Vec::<Definition>::new(), false)
}

#[derive(Debug, PartialEq)]
struct Read {
    deltas: Vec<Delta>,
    turn: Turn,
}

fn read_chunks<'a>(
    provider: Provider,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Read, ProviderError> {
    let (mut reader, mut deltas) = (export(provider).stream(), Vec::new());
    for chunk in chunks {
        deltas.extend(reader.push(chunk)?);
    }
    Ok(Read { deltas, turn: reader.finish()? })
}

/// Reads `body` at once and a byte at a time, which must give the same.
fn read(provider: Provider, body: impl AsRef<[u8]>) -> Result<Read, ProviderError> {
    let (at_once, by_byte) =
        (read_chunks(provider, [body.as_ref()]), read_chunks(provider, body.as_ref().chunks(1)));
    assert_eq!(at_once, by_byte);
    at_once
}

/// The stream of `lines`. Each is an event's data, on Bedrock after the event's name and a space.
fn body(provider: Provider, lines: &str) -> Vec<u8> {
    let event = |line: &str| match line.split_once(' ') {
        Some((name, data)) if provider == Provider::Bedrock => Event::new(name, data),
        _ => Event::new("", line),
    };
    let events: Vec<_> = lines.lines().map(str::trim).filter(|line| !line.is_empty()).map(event).collect();
    streams::chunks(provider, &events).concat()
}

/// Checks that the stream of `lines` gives the turn that `whole` gives, and deltas that add up to it.
#[track_caller]
fn assert_reads_as(provider: Provider, lines: &str, whole: Value) -> Read {
    let streamed = read(provider, body(provider, lines)).unwrap();
    assert_eq!(streamed.turn, export(provider).read(&whole).unwrap());
    streamed.assert_deltas_add_up();
    streamed
}

impl Read {
    fn reasoning(&self) -> String {
        let pieces = self.deltas.iter().filter_map(|delta| match delta {
            Delta::Reasoning { text } => Some(text.as_str()),
            _ => None,
        });
        pieces.collect()
    }

    fn arguments(&self) -> Vec<&str> {
        self.turn.calls.iter().map(|call| call.arguments.as_str()).collect()
    }

    #[track_caller]
    fn assert_deltas_add_up(&self) {
        let (mut whole_text, mut names, mut arguments) = (String::new(), Vec::new(), Vec::new());
        for delta in &self.deltas {
            match delta {
                Delta::Text { text } => whole_text.push_str(text),
                Delta::CallStart { index, name, .. } => {
                    assert_eq!(*index, names.len());
                    names.push(name);
                    arguments.push(String::new());
                }
                Delta::CallArguments { index, text } => arguments[*index].push_str(text),
                _ => {}
            }
        }
        // A turn leaves out text that is only white space.
        assert_eq!(whole_text.trim(), self.turn.text.trim());
        assert_eq!(names, Vec::from_iter(self.turn.calls.iter().map(|call| &call.name)));
        for (shown, call) in arguments.iter().zip(&self.turn.calls).filter(|(_, call)| !call.incomplete) {
            let shown = if shown.is_empty() { "{}" } else { shown };
            assert!(
                shown == call.arguments || tool_core::json::same(shown, &call.arguments),
                "{shown} {call:?}"
            );
        }
    }
}
