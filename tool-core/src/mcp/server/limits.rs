//! The bounds on what clients can make a server hold.

use std::sync::Arc;
use std::time::Duration;

/// The bounds on what clients can make a [`Server`](super::Server) hold.
///
/// ```
/// use tool_core::Registry;
/// use tool_core::mcp::{Limits, Server};
///
/// let server = Server::new(Registry::builder().build()?).limits(Limits { sessions: 50, ..Limits::default() });
/// # Ok::<(), tool_core::BuildError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The requests that one principal can have in flight. Over HTTP, it can hold as many event streams besides.
    /// The default is 256.
    pub requests: usize,
    /// Over HTTP, the requests that all principals together can have in flight, and as many event streams besides. The
    /// default is 4,096.
    pub total_requests: usize,
    /// Over HTTP, the bytes of the bodies over 64 KiB that are arriving or in flight, and of rmcp's trees of that
    /// size. One principal can have a quarter of them, and a larger body counts as that quarter. The default is 256 MiB.
    pub body_bytes: usize,
    /// The JSON values in one message, not counting arguments that stay text. rmcp takes a few hundred bytes for
    /// each. The default is 131,072.
    pub values: usize,
    /// On stdio, the bytes that may wait for the client to read them before the server stops taking input. The
    /// default is 16 MiB.
    pub unread_output: usize,
    /// The open HTTP connections. One more closes the one that has been idle, stalled or only listening for longest. The default is
    /// 900, which is below the usual limit of 1,024 open files.
    pub connections: usize,
    /// The HTTP sessions. One more ends an idle one, of the principal who has the most. The default is 1,000.
    pub sessions: usize,
    /// How long a connection may take to send a request's headers, from when it opened or got its last response.
    /// The default is 30 seconds.
    pub header_timeout: Duration,
    /// How long a request's body may take to arrive. The default is 30 seconds.
    pub body_timeout: Duration,
    /// How long an HTTP client may read nothing of a response that waits for it. The default is 30 seconds.
    pub write_timeout: Duration,
    /// How long a session lasts with no request and no open stream. The default is five minutes.
    pub session_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            requests: 256,
            total_requests: 4096,
            body_bytes: 256 << 20,
            values: 1 << 17,
            unread_output: 16 << 20,
            connections: 900,
            sessions: 1000,
            header_timeout: Duration::from_secs(30),
            body_timeout: Duration::from_secs(30),
            write_timeout: Duration::from_secs(30),
            session_timeout: Duration::from_secs(300),
        }
    }
}

/// A request's place among [`Limits::requests`], until the last clone is dropped. It travels in the request's extensions.
#[derive(Clone)]
pub(super) struct InFlight {
    _place: Arc<dyn Send + Sync>,
}

impl InFlight {
    pub(super) fn new(place: Arc<impl Send + Sync + 'static>) -> Self {
        Self { _place: place }
    }
}

pub(super) const TOO_MANY_REQUESTS: &str =
    "Too many requests are in flight, so this one did not run. Try again later.";
