//! One type for any transport.

use std::error::Error;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::{fmt, io};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;

use super::transport::unwritable;
use super::{Delta, Export, SendError, Target, Transport, Turn};

type OnDelta = Box<dyn FnMut(Delta) + Send>;
type Sending = BoxFuture<'static, Result<Turn, SendError<io::Error>>>;

/// A transport that is chosen at run time. `&BoxedTransport` is a [`Transport`], and clones share what is inside.
///
/// A `Client` or a `ScriptedModel` becomes one by `into()`, and any other transport by [`new`](Self::new). A failure
/// that is not an [`io::Error`] comes inside one.
///
/// ```
/// use serde_json::{Value, json};
/// use tool_core::provider::{BoxedTransport, Provider, Target, Transport};
/// # use tool_core::{Context, Registry};
///
/// async fn post(_request: Value) -> std::io::Result<Value> {
///     Ok(json!({"choices": [{"finish_reason": "stop", "message": {"content": "Hi!"}}]}))
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let export = Registry::builder().build()?.view(&Context::new()).export(Provider::OpenAiChat);
/// let model = BoxedTransport::new(Target::default(), |export, request, on_delta| async move {
///     post.send(&export, &request, on_delta).await
/// });
/// assert_eq!((&model).send(&export, &json!({}), drop).await?.text, "Hi!");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct BoxedTransport {
    send: Arc<dyn Fn(Export, Value, OnDelta) -> Sending + Send + Sync>,
    target: Target,
}

impl BoxedTransport {
    /// `send` is given what [`Transport::send`] is, and `target` says what receives the requests.
    // It takes a closure because only code that knows a transport's type can prove that its future is `Send`.
    pub fn new<Fut, E>(
        target: impl Into<Target>,
        send: impl Fn(Export, Value, Box<dyn FnMut(Delta) + Send>) -> Fut + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<Turn, SendError<E>>> + Send + 'static,
        E: Into<Box<dyn Error + Send + Sync>> + 'static,
    {
        let send =
            move |export, request, on_delta| send(export, request, on_delta).map_err(as_io_error).boxed();
        Self { send: Arc::new(send), target: target.into() }
    }
}

fn as_io_error<E: Into<Box<dyn Error + Send + Sync>>>(error: SendError<E>) -> SendError<io::Error> {
    match error {
        SendError::Provider(error) => SendError::Provider(error),
        SendError::Transport(error) => SendError::Transport(match error.into().downcast() {
            Ok(error) => *error,
            Err(other) => io::Error::other(other),
        }),
    }
}

impl Transport for &BoxedTransport {
    type Error = io::Error;

    async fn send(
        &mut self,
        export: &Export,
        request: &impl Serialize,
        mut on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<io::Error>> {
        let request = serde_json::to_value(request).map_err(unwritable)?;
        // `on_delta` need not be `Send`, so it stays out of the boxed future.
        let (sender, mut deltas) = mpsc::unbounded_channel();
        let mut sending =
            (self.send)(export.clone(), request, Box::new(move |delta| drop(sender.send(delta))));
        let turn = poll_fn(|task| {
            let turn = sending.poll_unpin(task);
            while let Poll::Ready(Some(delta)) = deltas.poll_recv(task) {
                on_delta(delta);
            }
            turn
        })
        .await;
        // Tokio stops `poll_recv` after many values in a row, so some may be left.
        while let Ok(delta) = deltas.try_recv() {
            on_delta(delta);
        }
        turn
    }

    fn target(&self) -> Target {
        self.target
    }
}

impl fmt::Debug for BoxedTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoxedTransport").field("target", &self.target).finish_non_exhaustive()
    }
}
