//! Accepts connections, and closes those that only take up room.

use std::collections::HashMap;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::{Either, select};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::ServerHandler;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{Sleep, sleep};

use super::activity::Activity;
use super::{FOR_EVER, HttpService};
use crate::CancellationToken;
use crate::mcp::Limits;

/// A connection that has been idle for less than this may be about to send a request, and is not closed for another.
const GRACE: Duration = Duration::from_millis(500);

const MAX_HEADER_BYTES: usize = 64 << 10;

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<Id, Open>,
}

struct Open {
    task: AbortHandle,
    /// In use only from when a request is authenticated and has arrived whole.
    activity: Activity,
}

/// Serves until `stop`, and then until each open connection has had its response.
pub(super) async fn serve<H: ServerHandler>(
    listener: TcpListener,
    service: HttpService<H>,
    limits: Limits,
    stop: CancellationToken,
) {
    let mut connections = Connections::default();
    let accepting = async {
        loop {
            let stream = match listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error)
                    if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) =>
                {
                    continue;
                }
                Err(error) => {
                    // Most likely the process can open no more files.
                    tracing::warn!(%error, "cannot accept a connection");
                    connections.make_room().await;
                    continue;
                }
            };
            while connections.count() >= limits.connections {
                connections.make_room().await;
            }
            let activity = Activity::new();
            let serving = serve_connection(stream, service.clone(), activity.clone(), limits, stop.clone());
            let task = connections.tasks.spawn(serving);
            connections.open.insert(task.id(), Open { task, activity });
        }
    };
    let _: Option<()> = stop.run_until_cancelled(accepting).await;
    drop(listener);
    while connections.tasks.join_next().await.is_some() {}
}

impl Connections {
    fn count(&mut self) -> usize {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
        self.open.len()
    }

    /// Closes the connection that has been idle for longest, or else waits a moment for one to end or fall idle.
    async fn make_room(&mut self) {
        let idle = self.open.iter().filter_map(|(id, open)| Some((open.activity.idle_since()?, *id)));
        if let Some((since, id)) = idle.min_by_key(|(since, _)| *since)
            && since.elapsed() >= GRACE
            && let Some(open) = self.open.remove(&id)
        {
            open.task.abort();
            // Its socket closes when the runtime drops the task.
            return tokio::task::yield_now().await;
        }
        sleep(GRACE / 10).await;
    }
}

async fn serve_connection<H: ServerHandler>(
    stream: TcpStream,
    service: HttpService<H>,
    activity: Activity,
    limits: Limits,
    stop: CancellationToken,
) {
    // A small event must not wait for the acknowledgement of the one before.
    drop(stream.set_nodelay(true));
    let stream = TokioIo::new(TimedWrites { stream, timeout: limits.write_timeout, stalled: None });
    let respond = hyper::service::service_fn(move |mut request: http::Request<Incoming>| {
        request.extensions_mut().insert(activity.clone());
        service.route(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.header_timeout.min(FOR_EVER))
        .max_header_size(MAX_HEADER_BYTES)
        .serve_connection(stream, respond);
    let ended = match select(pin!(connection), pin!(stop.cancelled())).await {
        Either::Left((ended, _)) => ended,
        Either::Right(((), mut connection)) => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!(%error, "an MCP connection failed");
    }
}

/// Fails a write that the client leaves waiting for too long. hyper has a timeout only for reading.
struct TimedWrites {
    stream: TcpStream,
    timeout: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for TimedWrites {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(task, buffer)
    }
}

impl AsyncWrite for TimedWrites {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(task, slices);
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        let timeout = self.timeout;
        ready!(self.stalled.get_or_insert_with(|| Box::pin(sleep(timeout))).as_mut().poll(task));
        Poll::Ready(Err(ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}
