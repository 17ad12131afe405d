//! Reading a response while it arrives.
//!
//! A framing (`sse` or `frames`) cuts the bytes into events. The provider's [`Assembler`] builds from those the
//! response that would have come whole, and [`Export::read`] reads that.

mod anthropic;
mod arguments;
mod bedrock;
mod chat;
mod chat_calls;
mod frames;
mod gemini;
mod merge;
mod partial_args;
mod responses;
mod sse;
mod template;

use std::fmt;

use serde_json::Value;

pub(super) use arguments::WrittenArguments;

use super::error::excerpt;
use super::{Delta, Export, Provider, ProviderError, ProviderErrorKind, Turn};

/// Reads a streamed response from its bytes. It does no I/O.
///
/// ```
/// use tool_core::provider::{Delta, Provider};
/// # use tool_core::{Context, Registry};
/// # let view = Registry::builder().build()?.view(&Context::new());
///
/// let mut reader = view.export(Provider::OpenAiChat).stream();
/// assert_eq!(reader.push(br#"data: {"choices": [{"delta": {"content": "Hel"#)?, []);
/// let deltas = reader.push(b"lo\"}, \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n")?;
/// assert_eq!(deltas, [Delta::Text { text: "Hello".into() }]);
/// assert_eq!(reader.finish()?.text, "Hello");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct StreamReader {
    export: Export,
    framing: Framing,
    assembler: Box<dyn Assembler>,
    received: usize,
    max_bytes: usize,
    failure: Option<ProviderError>,
}

enum Framing {
    Sse(sse::Decoder),
    Binary(frames::Decoder),
}

/// One event of a stream, in either framing.
#[derive(Clone, Copy)]
struct Event<'a> {
    name: &'a str,
    data: &'a str,
}

/// Builds one provider's whole response from its events.
trait Assembler: Send + Sync {
    /// Takes the next event, and adds to `deltas` what there is to show of it.
    fn take(&mut self, event: Event<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError>;

    /// `None` if the stream has not given its closing signal.
    fn finish(self: Box<Self>) -> Option<Assembled>;
}

struct Assembled {
    response: Value,
    arguments: WrittenArguments,
}

impl StreamReader {
    /// The limit on a stream's length unless another is set: 128 MiB, or about 400,000 events.
    pub const DEFAULT_MAX_BYTES: usize = 128 << 20;

    pub(super) fn new(export: Export) -> Self {
        let provider = export.provider();
        let assembler: Box<dyn Assembler> = match provider {
            Provider::OpenAiChat => Box::<chat::Chat>::default(),
            Provider::OpenAiResponses => Box::<responses::Responses>::default(),
            Provider::Anthropic => Box::<anthropic::Anthropic>::default(),
            Provider::Gemini => Box::<gemini::Gemini>::default(),
            Provider::Bedrock => Box::<bedrock::Bedrock>::default(),
        };
        let framing = match provider {
            Provider::Bedrock => Framing::Binary(frames::Decoder::default()),
            _ => Framing::Sse(sse::Decoder::new()),
        };
        let max_bytes = Self::DEFAULT_MAX_BYTES;
        Self { export, framing, assembler, received: 0, max_bytes, failure: None }
    }

    /// Sets the most bytes that the stream may have. The `push` that passes the limit fails.
    #[must_use]
    pub fn max_bytes(mut self, max_bytes: usize) -> Self {
        self.max_bytes = max_bytes;
        self
    }

    /// Takes the next bytes of the response's body, cut anywhere, and gives what they complete.
    ///
    /// After an error, every later `push` and [`finish`](Self::finish) give that error again.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<Delta>, ProviderError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.decode(bytes).inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn decode(&mut self, bytes: &[u8]) -> Result<Vec<Delta>, ProviderError> {
        self.received = self.received.saturating_add(bytes.len());
        if self.received > self.max_bytes {
            return Err(malformed(format_args!("it is longer than the limit of {} bytes", self.max_bytes)));
        }
        let mut deltas = Vec::new();
        let take = |event: Event<'_>| self.assembler.take(event, &mut deltas);
        match &mut self.framing {
            Framing::Sse(decoder) => decoder.push(bytes, take)?,
            Framing::Binary(decoder) => decoder.push(bytes, take)?,
        }
        Ok(deltas)
    }

    /// Ends the stream, and gives the turn that [`Export::read`] gives for the whole response.
    ///
    /// A stream without its closing signal gives an error of the kind [`CutOff`](ProviderErrorKind::CutOff).
    pub fn finish(self) -> Result<Turn, ProviderError> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        match self.framing {
            Framing::Sse(decoder) => decoder.finish()?,
            Framing::Binary(decoder) => decoder.finish()?,
        }
        let Assembled { response, arguments } = self.assembler.finish().ok_or_else(cut_off)?;
        self.export.read_with(&response, &arguments)
    }
}

impl fmt::Debug for StreamReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamReader")
            .field("provider", &self.export.provider())
            .field("received", &self.received)
            .field("max_bytes", &self.max_bytes)
            .field("failure", &self.failure)
            .finish_non_exhaustive()
    }
}

/// Reads an event's data, or a part of it.
fn parse<'a, T: serde::Deserialize<'a>>(data: &'a str) -> Result<T, ProviderError> {
    serde_json::from_str(data).map_err(|error| {
        // An error report need not have the form of an event.
        reported(data).unwrap_or_else(|| {
            malformed(format_args!("an event is wrong ({}): {}", excerpt(&error.to_string()), excerpt(data)))
        })
    })
}

/// The failure that the JSON at the start of `text` reports, if it does.
fn reported(text: &str) -> Option<ProviderError> {
    let body: Value = serde_json::Deserializer::from_str(text).into_iter().next()?.ok()?;
    ProviderError::reported_in(&body)
}

/// The failure that an event stands for, whatever the form of its data.
fn failure(data: &str) -> ProviderError {
    reported(data).unwrap_or_else(|| ProviderError::from_report(&data.into(), None, None))
}

/// The error for a body that is something else than a stream.
fn not_a_stream(body: &[u8]) -> ProviderError {
    let body = String::from_utf8_lossy(body);
    reported(&body).unwrap_or_else(|| malformed(format_args!("this is not a stream: {}", excerpt(&body))))
}

fn malformed(why: impl fmt::Display) -> ProviderError {
    ProviderError::of_kind(ProviderErrorKind::Unreadable, format!("the stream cannot be read: {why}"))
}

fn cut_off() -> ProviderError {
    ProviderError::of_kind(ProviderErrorKind::CutOff, "the stream ended before the turn did")
}

/// Adds `delta` unless it is an empty piece of text, which providers send freely.
fn show(deltas: &mut Vec<Delta>, delta: Delta) {
    match &delta {
        Delta::Text { text } | Delta::Reasoning { text } | Delta::CallArguments { text, .. }
            if text.is_empty() => {}
        _ => deltas.push(delta),
    }
}

/// The start of the call at `index`, from its fields in the provider's JSON.
fn call_start(index: usize, id: &Value, name: &Value) -> Delta {
    let name = name.as_str().unwrap_or_default().to_owned();
    Delta::CallStart { index, id: id.as_str().map(str::to_owned), name }
}
