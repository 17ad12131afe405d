//! Serving over stdin and stdout, or another stream of lines.

mod input;
mod output;
mod shortcuts;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, Either, select};
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use rmcp::model::{
    ClientNotification, ClientRequest, JsonRpcError, JsonRpcMessage, JsonRpcRequest, RequestId,
    ServerNotification,
};
use rmcp::service::{RxJsonRpcMessage, ServerInitializeError, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::Server;
use super::shutdown::{Shutdown, first_signal, signal};
use input::Input;
use output::Output;
use shortcuts::Shortcuts;

type Reader = Box<dyn AsyncRead + Send + Unpin>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// How long the last responses wait for the client to read them. rmcp gives its own as long.
const LAST_RESPONSES: Duration = Duration::from_secs(5);

impl Server {
    /// Serves over stdio until the client closes it or a signal comes, then lets running calls finish.
    ///
    /// On Unix the protocol gets private handles, and from then on the process's stdout goes to stderr and its
    /// stdin is empty. So neither a tool's `println!` nor its child process can corrupt the stream.
    pub async fn serve_stdio(self) -> io::Result<()> {
        let server = Arc::new(Self { carries_text: true, ..self });
        Arc::clone(&server).serve_until_signal(server).await
    }

    /// As [`serve_stdio`](Self::serve_stdio), for a `handler` of your own that holds a clone of this server.
    pub async fn serve_stdio_with(&self, handler: impl ServerHandler) -> io::Result<()> {
        Arc::new(self.clone()).serve_until_signal(handler).await
    }

    /// Serves one client over a stream of your own, such as a Unix socket, with one message on each line as on stdio.
    ///
    /// It ends when the client closes its side or [`finish_running`](Self::finish_running) is called, once this client's
    /// calls have finished. It handles no signals, and the client is the server's [`context`](Self::context).
    ///
    /// ```
    /// use tokio::io::AsyncReadExt;
    /// use tool_core::{Registry, mcp::Server};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let request: &[u8] = b"{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"ping\"}\n";
    /// let (writer, mut responses) = tokio::io::duplex(1024);
    /// Server::new(Registry::builder().build()?).serve_on(request, writer).await?;
    /// let mut response = String::new();
    /// responses.read_to_string(&mut response).await?;
    /// assert_eq!(response, "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n");
    /// # Ok(()) }
    /// ```
    pub async fn serve_on(
        self,
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<()> {
        // The end of this client must not stop the server's clones, but a shutdown of those waits for it.
        let (_serving, stop) = (self.shutdown.calls.token(), self.shutdown.begun.clone().cancelled_owned());
        let server = Arc::new(Self { carries_text: true, shutdown: Shutdown::default(), ..self });
        Arc::clone(&server).serve_lines(server, Box::new(reader), Box::new(writer), stop).await
    }

    async fn serve_until_signal(self: Arc<Self>, handler: impl ServerHandler) -> io::Result<()> {
        // At a terminal, Ctrl-C should simply end the process.
        let stop: BoxFuture<'static, ()> = if io::stdin().is_terminal() {
            Box::pin(std::future::pending())
        } else {
            Box::pin(first_signal())
        };
        // Input is polled several times for each call, and a channel is quicker to poll than the signals.
        let (end_input, input_ended) = oneshot::channel();
        // Clients close the input and send a signal soon after, so only a second signal ends the wait.
        let second_signal = async {
            stop.await;
            _ = end_input.send(());
            signal().await;
            Ok(())
        };
        let (reader, writer) = take_stdio()?;
        let serving = async {
            let ended = Arc::clone(&self).serve_lines(handler, reader, writer, input_ended.map(drop)).await;
            self.finish_running().await;
            ended
        };
        select(pin!(second_signal), pin!(serving)).await.factor_first().0
    }

    /// Reads no more once `input_ended` has come.
    async fn serve_lines(
        self: Arc<Self>,
        handler: impl ServerHandler,
        reader: Reader,
        writer: Writer,
        input_ended: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let (shutdown, input_ended) = (self.shutdown.clone(), input_ended.shared());
        let finished = async move { shutdown.finish_calls().await }.shared();
        // Until it has greeted a client, rmcp waits for each write, and so would never see the end of input.
        let giving_up = {
            let (input_ended, finished) = (input_ended.clone(), finished.clone());
            async move {
                input_ended.await;
                finished.await;
                tokio::time::sleep(LAST_RESPONSES).await;
            }
        };
        let output = Output::new(writer);
        let shortcuts = Shortcuts::new(Arc::clone(&self), output.clone());
        let transport = GracefulTransport {
            input: Input::messages(reader, Arc::clone(&shortcuts), output.clone())
                .take_until(input_ended)
                .boxed(),
            output: output.clone(),
            server: self,
            shortcuts: Arc::clone(&shortcuts),
            has_asked: false,
            unanswered: HashSet::new(),
            finished: Some(Box::pin(finished)),
            finished_at: None,
        };
        let Either::Left((greeted, _)) =
            select(Box::pin(handler.serve(transport)), Box::pin(giving_up)).await
        else {
            return Ok(());
        };
        let ended = match greeted {
            Ok(service) => {
                shortcuts.peer.get_or_init(|| service.peer().clone());
                service.waiting().await.map(drop).map_err(io::Error::other)
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        };
        // A client that has stopped reading is not waited for.
        _ = tokio::time::timeout(Duration::from_secs(1), output.drain_to(0)).await;
        ended
    }
}

/// Holds back the end of input until running calls have finished, since rmcp cancels them soon after it.
struct GracefulTransport {
    input: BoxStream<'static, RxJsonRpcMessage<RoleServer>>,
    output: Output,
    server: Arc<Server>,
    shortcuts: Arc<Shortcuts>,
    /// Whether the client has been sent anything to respond to.
    has_asked: bool,
    /// The requests that the client has been sent, and has yet to respond to.
    unanswered: HashSet<RequestId>,
    finished: Option<BoxFuture<'static, ()>>,
    finished_at: Option<Instant>,
}

impl Transport<RoleServer> for GracefulTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(request) => {
                self.has_asked = true;
                self.unanswered.insert(request.id.clone());
            }
            JsonRpcMessage::Notification(sent) => {
                if let ServerNotification::CancelledNotification(cancelled) = &sent.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered.remove(id);
                }
            }
            _ => {}
        }
        self.output.send_with_receipt(message).map(|written| Ok(written.map_err(io::Error::other)??))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        while let Some(mut message) = self.input.next().await {
            match &mut message {
                // Before the first request, rmcp would end the server over it.
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) if !self.has_asked => continue,
                JsonRpcMessage::Response(response) => _ = self.unanswered.remove(&response.id),
                JsonRpcMessage::Error(JsonRpcError { id: Some(id), .. }) => _ = self.unanswered.remove(id),
                JsonRpcMessage::Request(JsonRpcRequest {
                    request: ClientRequest::CallToolRequest(call),
                    ..
                }) if self.server.handlers.is_some() || self.server.has_tool(&call.params.name) => {
                    // Input may end before the task that handles this call has started.
                    call.extensions.insert(self.server.shutdown.calls.token());
                }
                JsonRpcMessage::Notification(received) => {
                    if let ClientNotification::CancelledNotification(cancelled) = &received.notification
                        && let Some(id) = &cancelled.params.request_id
                    {
                        self.shortcuts.cancel(id);
                    }
                }
                _ => {}
            }
            return Some(message);
        }
        // No response can come now, and a call that awaits one would never finish. rmcp calls this anew after each
        // `send`, so a later request fails too.
        if let Some(id) = self.unanswered.iter().next().cloned() {
            self.unanswered.remove(&id);
            let error = ErrorData::internal_error("The server no longer reads from its client.", None);
            return Some(JsonRpcMessage::error(error, Some(id)));
        }
        self.finished.as_mut()?.await;
        self.finished = None;
        self.finished_at = Some(Instant::now());
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.shortcuts.cancel_all();
        if let Some(finished_at) = self.finished_at {
            _ = tokio::time::timeout_at(finished_at + LAST_RESPONSES, self.output.drain_to(0)).await;
        }
        Ok(())
    }
}

#[cfg(unix)]
fn take_stdio() -> io::Result<(Reader, Writer)> {
    use std::fs::File;
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileTypeExt;

    use tokio::net::unix::pipe;

    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;

    // Clients start a server with pipes or with sockets. Neither then needs a thread for each read.
    let socket = |file: File| {
        let socket = std::os::unix::net::UnixStream::from(std::os::fd::OwnedFd::from(file));
        socket.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(socket)
    };
    let reader: Reader = match input.metadata()?.file_type() {
        kind if kind.is_fifo() => Box::new(pipe::Receiver::from_file(input)?),
        kind if kind.is_socket() => Box::new(socket(input)?),
        _ => Box::new(tokio::fs::File::from_std(input)),
    };
    // Where stderr is the same pipe, making it non-blocking would make `eprintln!` fail when it is full.
    let is_shared = |kind: &std::fs::Metadata| {
        rustix::fs::fstat(io::stderr())
            .is_ok_and(|stderr| stderr.st_ino == std::os::unix::fs::MetadataExt::ino(kind))
    };
    let writer: Writer = match output.metadata()? {
        shared if is_shared(&shared) => Box::new(tokio::fs::File::from_std(output)),
        own if own.file_type().is_fifo() => Box::new(pipe::Sender::from_file(output)?),
        own if own.file_type().is_socket() => Box::new(socket(output)?),
        _ => Box::new(tokio::fs::File::from_std(output)),
    };
    Ok((reader, writer))
}

#[cfg(not(unix))]
fn take_stdio() -> io::Result<(Reader, Writer)> {
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}
