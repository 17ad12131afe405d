//! Writes messages as lines, and knows how much the client has yet to read.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rmcp::model::ServerJsonRpcMessage;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::Writer;
use crate::mcp::server::carried;

/// About what rmcp holds for a message until it is written, apart from its text.
const BYTES_PER_MESSAGE: usize = 1024;

/// Lines that are waiting go out together, up to this many.
const LINES_PER_WRITE: usize = 64;

/// One task does all the writing, so that a sender that is dropped leaves no half line.
#[derive(Clone)]
pub(super) struct Output {
    lines: mpsc::UnboundedSender<Line>,
    unread: Arc<Unread>,
    _writing: Arc<AbortOnDropHandle<()>>,
}

#[derive(Default)]
struct Unread {
    bytes: AtomicUsize,
    shrunk: Notify,
}

struct Line {
    bytes: Vec<u8>,
    written: Option<oneshot::Sender<Result<(), ErrorKind>>>,
}

impl Output {
    pub(super) fn new(writer: Writer) -> Self {
        let (lines, mut queue) = mpsc::unbounded_channel::<Line>();
        let unread = Arc::<Unread>::default();
        let remaining = Arc::clone(&unread);
        let writing = tokio::spawn(async move {
            let (mut writer, mut batch) = (BufWriter::with_capacity(32 << 10, writer), Vec::new());
            while queue.recv_many(&mut batch, LINES_PER_WRITE).await > 0 {
                let result = write(&mut writer, &batch).await.map_err(|error| error.kind());
                for line in batch.drain(..) {
                    remaining.bytes.fetch_sub(line.bytes.len() + BYTES_PER_MESSAGE, Ordering::SeqCst);
                    if let Some(written) = line.written {
                        _ = written.send(result);
                    }
                }
                remaining.shrunk.notify_waiters();
            }
        });
        Self { lines, unread, _writing: Arc::new(AbortOnDropHandle::new(writing)) }
    }

    /// Queues `message` at once.
    pub(super) fn send(&self, message: ServerJsonRpcMessage) {
        self.queue(message, None);
    }

    /// As [`send`](Self::send). What this gives is told when the message has been written.
    pub(super) fn send_with_receipt(
        &self,
        message: ServerJsonRpcMessage,
    ) -> oneshot::Receiver<Result<(), ErrorKind>> {
        let (written, receipt) = oneshot::channel();
        self.queue(message, Some(written));
        receipt
    }

    fn queue(&self, message: ServerJsonRpcMessage, written: Option<oneshot::Sender<Result<(), ErrorKind>>>) {
        match carried::write(message) {
            Ok(mut bytes) => {
                bytes.push(b'\n');
                self.unread.bytes.fetch_add(bytes.len() + BYTES_PER_MESSAGE, Ordering::SeqCst);
                drop(self.lines.send(Line { bytes, written }));
            }
            Err(error) => tracing::error!(%error, "cannot write a message to the MCP client"),
        }
    }

    /// Waits until at most `bytes` are still to be written.
    pub(super) async fn drain_to(&self, bytes: usize) {
        let is_over = || self.unread.bytes.load(Ordering::SeqCst) > bytes;
        while is_over() {
            let shrunk = self.unread.shrunk.notified();
            // It may have shrunk before the wait began.
            if is_over() {
                shrunk.await;
            }
        }
    }
}

async fn write(writer: &mut BufWriter<Writer>, lines: &[Line]) -> io::Result<()> {
    for line in lines {
        writer.write_all(&line.bytes).await?;
    }
    writer.flush().await
}
