//! The body of an HTTP response: one message, or a stream of them.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::Response;
use rmcp::model::{RequestId, ServerJsonRpcMessage, ServerResult};
use sse_stream::{Sse, SseStream};

use super::message;

pub(super) type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

/// Among a request's extensions, takes its result from an event stream straight to the caller. rmcp takes events only
/// as text, so it would parse the result a second time. It gets an empty one instead.
#[derive(Clone, Default)]
pub(super) struct StreamedResult(Arc<Mutex<Option<ServerResult>>>);

impl StreamedResult {
    pub(super) fn take(&self) -> Option<ServerResult> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Keeps the first result, as rmcp does.
    fn put(&self, result: ServerResult) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(result);
    }
}

/// The call that a stream answers.
pub(super) struct AwaitedResult {
    pub(super) id: RequestId,
    pub(super) place: StreamedResult,
}

pub(super) async fn text(response: Response) -> io::Result<String> {
    let bytes = chunks(response, Arc::default()).map_ok(io::Cursor::into_inner).try_concat().await?;
    Ok(message::text(bytes))
}

pub(super) fn events(response: Response, awaited: Option<AwaitedResult>) -> Events {
    let unread = Arc::new(AtomicUsize::new(0));
    let events = SseStream::from_bytes_stream(chunks(response, Arc::clone(&unread)));
    let events = events.map_ok(move |mut event| {
        unread.store(0, Ordering::Relaxed);
        let Some(mut message) = event.data.as_deref().and_then(message::read) else { return event };
        if let Some(awaited) = &awaited
            && let ServerJsonRpcMessage::Response(response) = &mut message
            && response.id == awaited.id
        {
            awaited.place.put(std::mem::replace(&mut response.result, ServerResult::empty(())));
        }
        event.data = serde_json::to_string(&message).ok();
        event
    });
    events.boxed()
}

/// The body, which fails once the count of `unread` bytes is over the limit for one message.
fn chunks(
    response: Response,
    unread: Arc<AtomicUsize>,
) -> impl Stream<Item = io::Result<io::Cursor<Vec<u8>>>> {
    stream::try_unfold((response, unread), |(mut response, unread)| async move {
        let chunk = response.chunk().await.map_err(|error| io::Error::other(error.without_url()))?;
        let Some(chunk) = chunk else { return Ok(None) };
        if unread.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > message::MAX_BYTES {
            return Err(io::Error::other(message::TOO_LARGE));
        }
        Ok(Some((io::Cursor::new(chunk.into()), (response, unread))))
    })
}
