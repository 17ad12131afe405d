//! Writes messages as lines, and knows how much the client has yet to read.

use std::io;
use std::sync::Arc;

use rmcp::model::ServerJsonRpcMessage;
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::Writer;
use crate::mcp::server::text::restore_result;

/// About what rmcp holds for a message until it is written, apart from its text.
const BYTES_PER_MESSAGE: usize = 1024;

/// One task does all the writing, so that a sender that is dropped leaves no half line.
#[derive(Clone)]
pub(super) struct Output {
    lines: mpsc::UnboundedSender<Line>,
    unread: watch::Sender<usize>,
    _writing: Arc<AbortOnDropHandle<()>>,
}

struct Line {
    bytes: Vec<u8>,
    written: oneshot::Sender<io::Result<()>>,
}

impl Output {
    pub(super) fn new(mut writer: Writer) -> Self {
        let (lines, mut queue) = mpsc::unbounded_channel::<Line>();
        let unread = watch::Sender::new(0);
        let remaining = unread.clone();
        let writing = tokio::spawn(async move {
            while let Some(line) = queue.recv().await {
                let result = writer.write_all(&line.bytes).await.and(writer.flush().await);
                remaining.send_modify(|bytes| *bytes -= line.bytes.len() + BYTES_PER_MESSAGE);
                drop(line.written.send(result));
            }
        });
        Self { lines, unread, _writing: Arc::new(AbortOnDropHandle::new(writing)) }
    }

    /// Queues `message` at once. What this gives is told when it has been written.
    pub(super) fn send(&self, message: &ServerJsonRpcMessage) -> oneshot::Receiver<io::Result<()>> {
        let (written, receipt) = oneshot::channel();
        match serde_json::to_vec(message) {
            Ok(bytes) => {
                let mut bytes = restore_result(&bytes).unwrap_or(bytes);
                bytes.push(b'\n');
                self.unread.send_modify(|unread| *unread += bytes.len() + BYTES_PER_MESSAGE);
                drop(self.lines.send(Line { bytes, written }));
            }
            Err(error) => drop(written.send(Err(error.into()))),
        }
        receipt
    }

    /// Waits until at most `bytes` are still to be written.
    pub(super) async fn drain_to(&self, bytes: usize) {
        drop(self.unread.subscribe().wait_for(|unread| *unread <= bytes).await);
    }
}
