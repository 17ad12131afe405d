//! Server-sent events, and the errors that servers write between them.

use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use super::{Event, ProviderError, cut_off, failure, malformed, not_a_stream, reported};

/// Closes a Chat stream. Gateways add it to the streams of other APIs too, so it is passed on as an event of this
/// name with an empty object for its data.
pub(super) const DONE: &str = "[DONE]";

pub(super) struct Decoder {
    events: SseDecoder,
    /// The bytes since the last event. `events` skips lines that are no field, and those may hold an error.
    unfinished: Vec<u8>,
    has_events: bool,
}

impl Decoder {
    pub(super) fn new() -> Self {
        // The reader's limit on the whole stream bounds each event too.
        Self { events: SseDecoder::with_limit(NonZeroUsize::MAX), unfinished: Vec::new(), has_events: false }
    }

    pub(super) fn push(
        &mut self,
        mut bytes: &[u8],
        mut take: impl FnMut(Event<'_>) -> Result<(), ProviderError>,
    ) -> Result<(), ProviderError> {
        let mut since_event = bytes;
        while let Some(event) = self.events.next(&mut bytes) {
            let SseEvent::Message(message) = event.map_err(malformed)? else { continue };
            let lines = &since_event[..since_event.len() - bytes.len()];
            since_event = bytes;
            if self.unfinished.is_empty() {
                refuse_bare_json(lines)?;
            } else {
                self.unfinished.extend_from_slice(lines);
                refuse_bare_json(&self.unfinished)?;
                self.unfinished.clear();
            }
            self.has_events = true;
            match &*message.event {
                "error" => return Err(failure(&message.data)),
                "ping" | "keepalive" => {}
                _ if message.data.trim_ascii().is_empty() => {}
                _ if message.data.trim_ascii() == DONE => take(Event { name: DONE, data: "{}" })?,
                name => take(Event { name, data: &message.data })?,
            }
        }
        self.unfinished.extend_from_slice(since_event);
        Ok(())
    }

    /// Fails unless the stream ended between two events.
    pub(super) fn finish(mut self) -> Result<(), ProviderError> {
        refuse_bare_json(&self.unfinished)?;
        let mut blank_line = &b"\n\n"[..];
        while let Some(Ok(event)) = self.events.next(&mut blank_line) {
            if let SseEvent::Message(half_sent) = event {
                return Err(reported(&half_sent.data).unwrap_or_else(cut_off));
            }
        }
        let rest = without_bom(&self.unfinished).trim_ascii();
        if !self.has_events && rest.starts_with(b"<") {
            return Err(not_a_stream(rest));
        }
        // Gemini has no closing event, so the start of a further one is the only sign of a cut.
        if !rest.is_empty() && b"data".starts_with(rest) { Err(cut_off()) } else { Ok(()) }
    }
}

/// Gemini writes an error as JSON outside any event, and llama.cpp has written it in a field named `error`.
fn refuse_bare_json(lines: &[u8]) -> Result<(), ProviderError> {
    let lines = without_bom(lines);
    let starts = memchr::memchr_iter(b'\n', lines).map(|line_end| line_end + 1);
    for rest in std::iter::once(0).chain(starts).map(|start| &lines[start..]) {
        if let Some(report) = rest.strip_prefix(b"error:") {
            return Err(failure(String::from_utf8_lossy(report).trim()));
        }
        if let [b'{' | b'[', ..] = rest {
            return Err(not_a_stream(rest));
        }
    }
    Ok(())
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
