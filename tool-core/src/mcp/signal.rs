//! The signals that ask a program to end.

/// Waits for Ctrl-C or `SIGTERM`.
pub(crate) async fn signal() {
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
