//! Writes messages as lines, and knows how much the client has yet to read.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use rmcp::model::ServerJsonRpcMessage;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::Writer;
use crate::mcp::server::{carried, lock};

/// About what rmcp holds for a message until it is written, apart from its text.
const BYTES_PER_MESSAGE: usize = 1024;

/// Lines that are waiting go out together, up to this many.
const LINES_PER_WRITE: usize = 64;

/// One task does all the writing that has to wait, so that a sender that is dropped leaves no half line.
#[derive(Clone)]
pub(super) struct Output {
    /// Locked while a line is written at once, so that no other gets ahead of what is left of it.
    lines: Arc<Mutex<mpsc::UnboundedSender<Line>>>,
    writer: Arc<tokio::sync::Mutex<BufWriter<Writer>>>,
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
        let writer = Arc::new(tokio::sync::Mutex::new(BufWriter::with_capacity(32 << 10, writer)));
        let unread = Arc::<Unread>::default();
        let (shared_writer, remaining) = (Arc::clone(&writer), Arc::clone(&unread));
        let writing = tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, LINES_PER_WRITE).await > 0 {
                let result =
                    write(&mut *shared_writer.lock().await, &batch).await.map_err(|error| error.kind());
                for line in batch.drain(..) {
                    remaining.bytes.fetch_sub(line.bytes.len() + BYTES_PER_MESSAGE, Ordering::SeqCst);
                    if let Some(written) = line.written {
                        _ = written.send(result);
                    }
                }
                remaining.shrunk.notify_waiters();
            }
        });
        Self {
            lines: Arc::new(Mutex::new(lines)),
            writer,
            unread,
            _writing: Arc::new(AbortOnDropHandle::new(writing)),
        }
    }

    /// Queues `message`, so that it can go out together with others.
    pub(super) fn send(&self, message: ServerJsonRpcMessage) {
        if let Some(bytes) = as_line(message) {
            self.queue(&lock(&self.lines), Line { bytes, written: None });
        }
    }

    /// As [`send`](Self::send). What this gives is told when the message has been written.
    pub(super) fn send_with_receipt(
        &self,
        message: ServerJsonRpcMessage,
    ) -> oneshot::Receiver<Result<(), ErrorKind>> {
        let (written, receipt) = oneshot::channel();
        if let Some(bytes) = as_line(message) {
            self.queue(&lock(&self.lines), Line { bytes, written: Some(written) });
        }
        receipt
    }

    /// Writes as much of `message` as needs no waiting, and queues the rest.
    pub(super) fn send_at_once(&self, message: ServerJsonRpcMessage) {
        let Some(mut bytes) = as_line(message) else { return };
        let lines = lock(&self.lines);
        if self.unread.bytes.load(Ordering::SeqCst) == 0
            && let Ok(mut writer) = self.writer.try_lock()
            && let Some(Ok(count)) = writer.get_mut().write(&bytes).now_or_never()
        {
            bytes.drain(..count);
            if bytes.is_empty() && writer.get_mut().flush().now_or_never().is_some() {
                return;
            }
        }
        self.queue(&lines, Line { bytes, written: None });
    }

    fn queue(&self, lines: &mpsc::UnboundedSender<Line>, line: Line) {
        self.unread.bytes.fetch_add(line.bytes.len() + BYTES_PER_MESSAGE, Ordering::SeqCst);
        drop(lines.send(line));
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

fn as_line(message: ServerJsonRpcMessage) -> Option<Vec<u8>> {
    let written = carried::write(message);
    let mut line = written.inspect_err(|error| tracing::error!(%error, "cannot write a message")).ok()?;
    line.push(b'\n');
    Some(line)
}

async fn write(writer: &mut BufWriter<Writer>, lines: &[Line]) -> io::Result<()> {
    for line in lines {
        writer.write_all(&line.bytes).await?;
    }
    writer.flush().await
}
