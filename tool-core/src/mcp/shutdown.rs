//! Stopping a server without cutting off the calls that are running.

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Server;

#[derive(Clone, Default)]
pub(super) struct Shutdown {
    pub(super) begun: CancellationToken,
    /// Cancelled once the calls that were running have ended.
    pub(super) finished: CancellationToken,
    /// Has a receiver for each call that is running.
    calls: watch::Sender<()>,
}

/// Counts as a running call until it is dropped.
#[derive(Clone)]
pub(super) struct Running {
    _call: watch::Receiver<()>,
}

impl Shutdown {
    pub(super) fn running(&self) -> Running {
        Running { _call: self.calls.subscribe() }
    }

    #[cfg(feature = "mcp-http")]
    pub(super) fn is_idle(&self) -> bool {
        self.calls.is_closed()
    }
}

impl Server {
    /// Stops this server and its clones, and waits for the calls that are running.
    ///
    /// New HTTP requests get 503, calls that wait for a person's approval end unapproved, and then the event streams
    /// that clients hold open end. The `serve` methods do this themselves. An application that mounts this server
    /// awaits it in its shutdown signal, or those streams keep it from ending.
    pub async fn finish_running(&self) {
        self.shutdown.begun.cancel();
        self.shutdown.calls.closed().await;
        self.registry.finish_running().await;
        self.shutdown.finished.cancel();
    }
}

/// Waits for Ctrl-C or `SIGTERM`.
pub(super) async fn signal() {
    let interrupt = async {
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    };
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        futures_util::future::select(std::pin::pin!(interrupt), std::pin::pin!(terminate.recv())).await;
        return;
    }
    interrupt.await;
}
