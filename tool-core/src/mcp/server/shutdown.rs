//! Stopping a server without cutting off the calls that are running.

use std::sync::Once;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(super) use crate::mcp::signal::signal;

#[derive(Clone, Default)]
pub(super) struct Shutdown {
    pub(super) begun: CancellationToken,
    /// Cancelled once the calls that were running have ended.
    pub(super) finished: CancellationToken,
    /// Each call that is running holds a token of this.
    pub(super) calls: TaskTracker,
}

impl Shutdown {
    /// Begins the shutdown, and waits for the calls that are running.
    pub(super) async fn finish_calls(&self) {
        self.begun.cancel();
        self.calls.close();
        self.calls.wait().await;
    }
}

/// How long the program has to end by itself after a second signal.
const LAST_CHANCE: Duration = Duration::from_secs(3);

/// As [`signal`], and sees to it that a second one ends the process.
pub(super) async fn first_signal() {
    static WATCHING: Once = Once::new();
    // In this order, so that no signal is caught by the thread alone.
    futures_util::future::join(signal(), async { WATCHING.call_once(exit_after_second_signal) }).await;
}

/// A stuck tool can block the program's runtime, or keep it from shutting down. So this has a thread and a runtime
/// of its own.
fn exit_after_second_signal() {
    let watch = || {
        let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_io().build() else { return };
        runtime.block_on(signal());
        runtime.block_on(signal());
        std::thread::sleep(LAST_CHANCE);
        std::process::exit(1);
    };
    if let Err(error) = std::thread::Builder::new().name("mcp-signals".to_owned()).spawn(watch) {
        tracing::warn!(%error, "a second signal will not end a stuck tool");
    }
}
