//! The messages to and from a child, one on each line.

use std::io;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;

use super::message;

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Pipes {
    /// It only writes, since [`message::read`] reads more than rmcp does.
    input: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    output: mpsc::Receiver<ServerJsonRpcMessage>,
}

impl Pipes {
    pub(super) fn new(input: ChildStdin, output: ChildStdout) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        tokio::spawn(read_messages(BufReader::with_capacity(BUFFER_BYTES, output), sender));
        Self { input: AsyncRwTransport::new(tokio::io::empty(), input), output: receiver }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.input.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.output.recv().await
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.input.close()
    }
}

async fn read_messages(
    mut output: BufReader<ChildStdout>,
    messages: mpsc::Sender<ServerJsonRpcMessage>,
) -> io::Result<()> {
    loop {
        let line = read_piece(&mut output).await?;
        if line.is_empty() {
            return Ok(());
        }
        let message = if is_cut(&line) {
            skip_long_line(line, &mut output).await?
        } else {
            message::read(&message::text(line))
        };
        if let Some(message) = message {
            // Reading goes on when the session has ended, or a child that is finishing a call would die of a broken pipe.
            let _ = messages.send(message).await;
        }
    }
}

/// Reads to the end of a line, or to the limit for one message.
async fn read_piece(output: &mut BufReader<ChildStdout>) -> io::Result<Vec<u8>> {
    let mut piece = Vec::new();
    output.take(message::MAX_BYTES as u64).read_until(b'\n', &mut piece).await?;
    Ok(piece)
}

fn is_cut(piece: &[u8]) -> bool {
    piece.len() == message::MAX_BYTES && !piece.ends_with(b"\n")
}

/// Reads the rest of the line that starts with `piece`. If it is a response, an error takes its place.
async fn skip_long_line(
    mut piece: Vec<u8>,
    output: &mut BufReader<ChildStdout>,
) -> io::Result<Option<ServerJsonRpcMessage>> {
    let (line, mut writer) = tokio::io::duplex(BUFFER_BYTES);
    let copying = async move {
        while is_cut(&piece) {
            writer.write_all(&piece).await?;
            piece = read_piece(output).await?;
        }
        writer.write_all(&piece).await
    };
    let (copied, id) = futures_util::future::join(copying, message::response_id(line)).await;
    copied?;
    Ok(id.map(|id| message::unreadable(id, message::TOO_LARGE)))
}
