//! Writes messages as lines, and knows how much the client has yet to read.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use rmcp::model::ServerJsonRpcMessage;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::sync::{mpsc, oneshot, watch};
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
    unread: watch::Sender<usize>,
    _writing: Arc<AbortOnDropHandle<()>>,
}

struct Line {
    bytes: Vec<u8>,
    written: oneshot::Sender<Result<(), ErrorKind>>,
}

impl Output {
    pub(super) fn new(writer: Writer) -> Self {
        let (lines, mut queue) = mpsc::unbounded_channel::<Line>();
        let unread = watch::Sender::new(0);
        let remaining = unread.clone();
        let writing = tokio::spawn(async move {
            let (mut writer, mut batch) = (BufWriter::with_capacity(32 << 10, writer), Vec::new());
            while queue.recv_many(&mut batch, LINES_PER_WRITE).await > 0 {
                let result = write(&mut writer, &batch).await.map_err(|error| error.kind());
                for line in batch.drain(..) {
                    remaining.send_modify(|bytes| *bytes -= line.bytes.len() + BYTES_PER_MESSAGE);
                    _ = line.written.send(result);
                }
            }
        });
        Self { lines, unread, _writing: Arc::new(AbortOnDropHandle::new(writing)) }
    }

    /// Queues `message` at once. What this gives is told when it has been written.
    pub(super) fn send(&self, mut message: ServerJsonRpcMessage) -> oneshot::Receiver<Result<(), ErrorKind>> {
        let (written, receipt) = oneshot::channel();
        let text = carried::take(&mut message);
        match serde_json::to_vec(&message) {
            Ok(bytes) => {
                let mut bytes = text.and_then(|text| carried::fill(&bytes, &text)).unwrap_or(bytes);
                bytes.push(b'\n');
                self.unread.send_modify(|unread| *unread += bytes.len() + BYTES_PER_MESSAGE);
                drop(self.lines.send(Line { bytes, written }));
            }
            Err(_) => _ = written.send(Err(ErrorKind::InvalidData)),
        }
        receipt
    }

    /// Waits until at most `bytes` are still to be written.
    pub(super) async fn drain_to(&self, bytes: usize) {
        drop(self.unread.subscribe().wait_for(|unread| *unread <= bytes).await);
    }
}

async fn write(writer: &mut BufWriter<Writer>, lines: &[Line]) -> io::Result<()> {
    for line in lines {
        writer.write_all(&line.bytes).await?;
    }
    writer.flush().await
}
