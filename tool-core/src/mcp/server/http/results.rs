//! Puts the text that a response [carries](carried) back in, once rmcp has written the response.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;

use crate::mcp::server::{carried, lock};

/// How long the start of an event stream waits for its response. If that comes in time, all goes out in one write.
const GATHERING: Duration = Duration::from_millis(2);

/// A body of up to this size goes straight into the socket's buffer.
const SMALL_RESPONSE: usize = 16 << 10;

/// Holds a response's text while rmcp writes the rest. Each HTTP request has its own.
#[derive(Clone, Default)]
pub(in crate::mcp::server) struct Aside(Arc<Mutex<Option<String>>>);

tokio::task_local! {
    /// That of the request which rmcp is handling. rmcp tells a session manager nothing of a `GET` request.
    pub(super) static ASIDE: Aside;
}

impl Aside {
    pub(in crate::mcp::server) fn put(&self, text: String) {
        *lock(&self.0) = Some(text);
    }

    /// `response` with its text. `held` is kept until that has ended.
    pub(super) async fn complete(self, response: Response, held: impl Send + 'static) -> Response {
        let (parts, body) = response.into_parts();
        if body.size_hint().exact().is_some() {
            return match axum::body::to_bytes(body, usize::MAX).await {
                Ok(whole) => Response::from_parts(parts, holding(self.fill(whole), held).into()),
                Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            };
        }
        let mut events = body
            .into_data_stream()
            .map_ok(move |event| {
                let _until_the_stream_ends = &held;
                self.fill(event)
            })
            .fuse();
        // A quick call has two events: one that numbers the stream, and the response.
        let mut first = Vec::new();
        let gathering = events.by_ref().take(2).for_each(|event| {
            first.push(event);
            std::future::ready(())
        });
        _ = tokio::time::timeout(GATHERING, gathering).await;
        Response::from_parts(parts, Body::from_stream(stream::iter(first).chain(events)))
    }

    /// Completes `chunk`, if it is the one that the text belongs to. rmcp writes each message or event as one chunk.
    fn fill(&self, chunk: Bytes) -> Bytes {
        let mut text = lock(&self.0);
        let Some(filled) = text.as_deref().and_then(|text| carried::fill(&chunk, text)) else { return chunk };
        *text = None;
        filled.into()
    }
}

/// `body`, which keeps `held` until the connection has written it and lets go of it.
pub(super) fn holding(body: Bytes, held: impl Send + 'static) -> Bytes {
    struct Holding<T> {
        body: Bytes,
        _held: T,
    }
    impl<T> AsRef<[u8]> for Holding<T> {
        fn as_ref(&self) -> &[u8] {
            &self.body
        }
    }
    if body.len() <= SMALL_RESPONSE { body } else { Bytes::from_owner(Holding { body, _held: held }) }
}
