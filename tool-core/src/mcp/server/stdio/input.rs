//! Reads lines as messages, no faster than the server can answer them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage, RequestId};
use rmcp::transport::async_rw::{DEFAULT_MAX_LINE_LENGTH, JsonRpcMessageCodec, JsonRpcMessageCodecError};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::bytes::BytesMut;
use tokio_util::codec::Decoder;

use super::Reader;
use super::output::Output;
use super::shortcuts::{Company, Shortcuts};
use crate::json;
use crate::mcp::Server;
use crate::mcp::server::incoming::Incoming;
use crate::mcp::server::limits::{InFlight, TOO_MANY_REQUESTS};
use crate::mcp::server::shortcut::Shortcut;

/// How long reading pauses for a request to end. It cannot pause for good: the answer or the cancellation that would
/// end one may be further down the input.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// How much of each end of a refused line is searched for its id.
const END_BYTES: usize = 8 << 10;

pub(super) struct Input {
    reader: BufReader<Reader>,
    server: Arc<Server>,
    shortcuts: Arc<Shortcuts>,
    output: Output,
    in_flight: Arc<Semaphore>,
    /// Whether the last pause ran out, and no request has ended since.
    is_stalled: bool,
}

impl Input {
    /// A stream, because rmcp drops its wait for the next message whenever it has something else to do.
    pub(super) fn messages(
        reader: Reader,
        shortcuts: Arc<Shortcuts>,
        output: Output,
    ) -> BoxStream<'static, ClientJsonRpcMessage> {
        let server = Arc::clone(&shortcuts.server);
        let input = Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            in_flight: Arc::new(Semaphore::new(server.limits.requests.min(Semaphore::MAX_PERMITS))),
            is_stalled: false,
            server,
            shortcuts,
            output,
        };
        stream::unfold(input, |mut input| async move { Some((input.next().await?, input)) }).fuse().boxed()
    }

    async fn next(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            self.output.drain_to(self.server.limits.unread_output).await;
            // The registry may be replaced while the client is silent, so the limit is read once a line has begun.
            self.reader.fill_buf().await.inspect_err(log_failure).ok()?;
            let max_line = self.server.max_message().max(DEFAULT_MAX_LINE_LENGTH);
            let mut line = Vec::new();
            let is_whole = self.read_into(&mut line, max_line).await?;
            let message = if is_whole {
                self.accept(line).await
            } else {
                self.skip_rest(&mut line).await?;
                self.refuse(&line, format!("The message is longer than {max_line} bytes."))
            };
            if message.is_some() {
                return message;
            }
        }
    }

    /// Reads up to `limit` bytes of a line, and says whether it ended. `None` at the end of input.
    async fn read_into(&mut self, line: &mut Vec<u8>, limit: usize) -> Option<bool> {
        let read = (&mut self.reader).take(limit as u64).read_until(b'\n', line).await;
        let read = read.inspect_err(log_failure).ok()?;
        (read > 0).then(|| read < limit || line.ends_with(b"\n"))
    }

    /// Reads to the end of the line, and keeps only its two ends.
    async fn skip_rest(&mut self, line: &mut Vec<u8>) -> Option<()> {
        loop {
            line.drain(END_BYTES..line.len() - END_BYTES);
            if self.read_into(line, END_BYTES).await? {
                return Some(());
            }
        }
    }

    async fn accept(&mut self, mut line: Vec<u8>) -> Option<ClientJsonRpcMessage> {
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        if line.starts_with(BYTE_ORDER_MARK) {
            line.drain(..BYTE_ORDER_MARK.len());
        }
        let incoming = self.server.prepare(line);
        if let Err(why) = self.server.check_values(&incoming) {
            return self.refuse(&incoming.for_rmcp(), why);
        }
        let mut message = match incoming.plain() {
            Some(mut plain) => match self.shortcuts.admit(&mut plain) {
                Some(peer) => {
                    if let Some(arguments) = incoming.arguments {
                        plain.attach(arguments);
                    }
                    let company = self.company();
                    let place = self.place_in_flight(&plain.id).await?;
                    self.shortcuts.start(Shortcut::new(plain, peer), place, company);
                    return None;
                }
                None => plain.into_message(),
            },
            None => self.decode(&incoming)?,
        };
        if let JsonRpcMessage::Request(request) = &mut message {
            let place = self.place_in_flight(&request.id).await?;
            let extensions = request.request.extensions_mut();
            extensions.insert(InFlight::new(Arc::new(place)));
            if let Some(arguments) = incoming.arguments {
                extensions.insert(arguments);
            }
        }
        Some(message)
    }

    /// Lets rmcp read the message, and answers one that it cannot read.
    fn decode(&self, incoming: &Incoming) -> Option<ClientJsonRpcMessage> {
        let line = incoming.for_rmcp();
        match JsonRpcMessageCodec::new().decode_eof(&mut BytesMut::from(&line[..])) {
            Ok(message) => message,
            Err(JsonRpcMessageCodecError::Serde(error)) if error.is_data() => {
                self.send_error(ErrorData::invalid_request("Invalid request", None), None);
                None
            }
            // JSON allows half of a surrogate pair, and Rust's strings do not. Its sender waits for an answer.
            Err(error) if serde_json::from_slice::<serde::de::IgnoredAny>(&line).is_ok() => {
                self.refuse(&line, format!("The message cannot be read: {error}"))
            }
            Err(error) => {
                tracing::debug!(%error, "ignoring a line that is not JSON");
                None
            }
        }
    }

    fn company(&self) -> Company {
        let is_idle =
            self.in_flight.available_permits() == self.server.limits.requests.min(Semaphore::MAX_PERMITS);
        if is_idle && self.reader.buffer().is_empty() { Company::Alone } else { Company::WithOthers }
    }

    /// A place for the request `id`. If there is none, it answers the request.
    async fn place_in_flight(&mut self, id: &RequestId) -> Option<OwnedSemaphorePermit> {
        let mut place = Arc::clone(&self.in_flight).try_acquire_owned().ok();
        if place.is_none() && !self.is_stalled {
            let waiting = tokio::time::timeout(LONGEST_PAUSE, Arc::clone(&self.in_flight).acquire_owned());
            place = waiting.await.ok().and_then(Result::ok);
        }
        self.is_stalled = place.is_none();
        if self.is_stalled {
            self.send_error(ErrorData::internal_error(TOO_MANY_REQUESTS, None), Some(id.clone()));
        }
        place
    }

    /// Answers a request that cannot be taken. Such a response becomes an error, for whoever awaits it.
    fn refuse(&self, line: &[u8], why: String) -> Option<ClientJsonRpcMessage> {
        let error = ErrorData::invalid_request(why, None);
        let start = String::from_utf8_lossy(&line[..line.len().min(END_BYTES)]);
        let end = String::from_utf8_lossy(&line[line.len().saturating_sub(END_BYTES)..]);
        let id = json::members(&start).find(|member| member.name == "id");
        let id = id.and_then(|id| serde_json::from_str(id.text).ok()).or_else(|| trailing_id(&end));
        if is_response(&start) {
            return Some(JsonRpcMessage::error(error, id));
        }
        self.send_error(error, id);
        None
    }

    fn send_error(&self, error: ErrorData, id: Option<RequestId>) {
        self.output.send(JsonRpcMessage::error(error, id));
    }
}

fn log_failure(error: &std::io::Error) {
    tracing::error!(%error, "cannot read from the MCP client");
}

/// Whether the message that begins with `start` has a result or an error.
fn is_response(start: &str) -> bool {
    let mut json = jiter::Jiter::new(start.as_bytes());
    let mut key = json.next_object();
    while let Ok(Some(name)) = key {
        if matches!(name, "result" | "error") {
            return true;
        }
        if json.next_skip().is_err() {
            break;
        }
        key = json.next_key();
    }
    false
}

/// The id of a message that ends with `end`. The TypeScript SDK writes it last.
fn trailing_id(end: &str) -> Option<RequestId> {
    #[derive(serde::Deserialize)]
    struct LastMembers {
        id: RequestId,
    }
    // An `id` that is nested deeper is followed by more closing brackets, and so does not parse.
    let last: LastMembers = serde_json::from_str(&format!("{{{}", &end[end.rfind("\"id\"")?..])).ok()?;
    Some(last.id)
}
