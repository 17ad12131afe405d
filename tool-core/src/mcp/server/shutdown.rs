//! Stopping a server without cutting off the calls that are running.

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

#[derive(Clone, Default)]
pub(super) struct Shutdown {
    pub(super) begun: CancellationToken,
    /// Cancelled once the calls that were running have ended.
    pub(super) finished: CancellationToken,
    /// Each call that is running holds a token of this.
    pub(super) calls: TaskTracker,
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
