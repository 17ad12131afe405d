//! Sees a session's messages in their order. rmcp gives each notification a task of its own, where a report of
//! progress could overtake an earlier one or come after its call's result.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, GetMeta, ProgressToken, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::Notify;

use crate::{Context, Progress};

/// Among a request's extensions, says who hears its progress.
#[derive(Clone)]
pub(super) struct Caller(pub(super) Weak<Context>);

/// What is known of a session from its messages.
#[derive(Default)]
pub(super) struct Signs {
    /// Whether the session takes no more calls.
    pub(super) is_over: AtomicBool,
    /// Whether it is over because the server did not answer a ping, or list its tools, in time.
    pub(super) is_silent: AtomicBool,
    /// How often the server has said that its tools have changed.
    pub(super) list_changes: AtomicU64,
    /// Wakes those who wait for the tools to change. All sessions of a link share it.
    pub(super) changed: Arc<Notify>,
}

impl Signs {
    pub(super) fn note_silence(&self) {
        self.is_silent.store(true, Ordering::SeqCst);
        self.is_over.store(true, Ordering::SeqCst);
    }
}

pub(super) struct Watched<T> {
    transport: T,
    signs: Arc<Signs>,
    callers: HashMap<ProgressToken, Caller>,
}

impl<T> Watched<T> {
    pub(super) fn new(transport: T, signs: Arc<Signs>) -> Self {
        Self { transport, signs, callers: HashMap::new() }
    }

    fn notice(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ProgressNotification(report) => {
                let report = &report.params;
                if let Some(context) =
                    self.callers.get(&report.progress_token).and_then(|caller| caller.0.upgrade())
                {
                    let mut progress = Progress::new(report.progress);
                    progress.total = report.total;
                    progress.message.clone_from(&report.message);
                    context.report(progress);
                }
            }
            ServerNotification::ToolListChangedNotification(_) => {
                self.signs.list_changes.fetch_add(1, Ordering::SeqCst);
                self.signs.changed.notify_waiters();
            }
            _ => {}
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let ClientJsonRpcMessage::Request(sent) = &message
            && let Some(caller) = sent.request.extensions().get::<Caller>()
            && let Some(token) = sent.request.get_meta().get_progress_token()
        {
            // Sweeping only a full map keeps the cost for each call constant.
            if self.callers.len() == self.callers.capacity() {
                self.callers.retain(|_, caller| caller.0.strong_count() > 0);
                self.callers.reserve(self.callers.len());
            }
            self.callers.insert(token, caller.clone());
        }
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.transport.receive().await;
        match &message {
            Some(ServerJsonRpcMessage::Notification(received)) => self.notice(&received.notification),
            Some(_) => {}
            None => self.signs.is_over.store(true, Ordering::SeqCst),
        }
        message
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.transport.close()
    }
}
