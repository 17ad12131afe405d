//! Stopping a server without cutting off the calls that are running.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::select;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Server;

#[derive(Clone, Default)]
pub(super) struct Shutdown {
    begun: CancellationToken,
    /// Has a receiver for each call that is running.
    calls: watch::Sender<()>,
}

impl Shutdown {
    /// Counts as a running call until it is dropped.
    pub(super) fn running(&self) -> impl Send + use<> {
        self.calls.subscribe()
    }

    pub(super) async fn begun(&self) {
        self.begun.cancelled().await;
    }
}

impl Server {
    /// Waits for the calls that are running. Those that wait for a person's approval end at once, unapproved.
    ///
    /// The `serve` methods do this themselves. Call it when an application that mounts this server shuts down.
    pub async fn finish_running(&self) {
        // rmcp hands a request to its handler, and the response to the transport, on other tasks.
        const HANDOVER: Duration = Duration::from_millis(50);
        self.shutdown.begun.cancel();
        tokio::time::sleep(HANDOVER).await;
        self.shutdown.calls.closed().await;
        self.registry.finish_running().await;
        tokio::time::sleep(HANDOVER).await;
    }

    /// As [`finish_running`](Self::finish_running), but a further signal ends the wait.
    pub(super) async fn finish_unless_signalled(&self) {
        select(pin!(self.finish_running()), pin!(signal())).await;
    }
}

/// Waits for Ctrl-C or `SIGTERM`.
pub(crate) async fn signal() {
    let interrupt = async {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    };
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        select(pin!(interrupt), pin!(terminate.recv())).await;
        return;
    }
    interrupt.await;
}
