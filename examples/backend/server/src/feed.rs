//! What a chat's open pages are sent: its last snapshot, and the agent's events since.

use futures_util::{Stream, stream};
use serde::Serialize;
use tokio::sync::watch;

/// A page that connects late or reads slowly starts from the last snapshot, so it misses nothing and holds no one up.
#[derive(Clone, Default)]
pub(crate) struct Feed(watch::Sender<Log>);

#[derive(Default)]
struct Log {
    /// How many updates have been replaced by a snapshot.
    dropped: usize,
    updates: Vec<String>,
}

impl Feed {
    /// Sends an update that makes all earlier ones needless.
    pub(crate) fn replace(&self, snapshot: impl Serialize) {
        self.0.send_modify(|log| {
            log.dropped += log.updates.len();
            log.updates = vec![serde_json::json!(snapshot).to_string()];
        });
    }

    pub(crate) fn push(&self, event: impl Serialize) {
        self.0.send_modify(|log| log.updates.push(serde_json::json!(event).to_string()));
    }

    /// Each update as JSON, without end.
    pub(crate) fn follow(&self) -> impl Stream<Item = String> + use<> {
        stream::unfold((self.0.subscribe(), 0), |(mut receiver, next)| async move {
            let log = receiver.wait_for(|log| next < log.dropped + log.updates.len()).await.ok()?;
            let position = next.max(log.dropped);
            let update = log.updates[position - log.dropped].clone();
            drop(log);
            Some((update, (receiver, position + 1)))
        })
    }
}
