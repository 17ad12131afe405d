//! Whatever sends a request to a model.

use std::error::Error;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::{Delta, Export, ProviderError, Target, Turn};

/// Sends one request, and reads the model's turn.
///
/// Any closure from a JSON request to the future of a whole JSON response is one. An `async` closure that changes
/// or owns what it captures goes through [`lending`]. To choose a transport at run time, use
/// [`BoxedTransport`](super::BoxedTransport).
///
/// ```
/// use serde_json::{Value, json};
/// use tool_core::provider::{Provider, Transport};
/// # use tool_core::{Context, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let export = Registry::builder().build()?.view(&Context::new()).export(Provider::OpenAiChat);
/// let mut send = |_request: Value| async {
///     Ok::<_, std::io::Error>(json!({"choices": [{"finish_reason": "stop", "message": {"content": "Hi!"}}]}))
/// };
/// let turn = send.send(&export, &json!({"model": ".."}), |delta| println!("{delta:?}")).await?;
/// assert_eq!(turn.text, "Hi!");
/// # Ok(()) }
/// ```
///
/// The future is `Send` wherever the transport's own is, so a run can be spawned.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot send a request to a model",
    note = "pass `&client`, or a closure from `serde_json::Value` to a future of `Result<Value, E>`",
    note = "wrap an `async` closure that changes or owns what it captures in `provider::lending(..)`"
)]
pub trait Transport {
    /// How the transport itself fails, as when a connection breaks.
    type Error;

    /// Sends `request`, which has the tools of `export`, and shows `on_delta` each piece of the turn once.
    fn send(
        &mut self,
        export: &Export,
        request: &impl Serialize,
        on_delta: impl FnMut(Delta),
    ) -> impl Future<Output = Result<Turn, SendError<Self::Error>>>;

    /// What receives the requests, as far as the transport knows.
    fn target(&self) -> Target {
        Target::default()
    }
}

// The bound `AsyncFnMut` would make `lending` needless. But `impl FnMut` and `Box<dyn FnMut>` do not meet it, and
// under it the compiler cannot prove that a run is `Send` once the closure borrows anything.
impl<F, Fut, E> Transport for F
where
    F: FnMut(Value) -> Fut,
    Fut: Future<Output = Result<Value, E>>,
{
    type Error = E;

    async fn send(
        &mut self,
        export: &Export,
        request: &impl Serialize,
        on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<E>> {
        let request = serde_json::to_value(request).map_err(unwritable)?;
        read_whole(export, self(request).await, on_delta)
    }
}

/// A [`Transport`] from an `async` closure whose future borrows from the closure itself.
///
/// ```
/// use serde_json::json;
/// use tool_core::provider::{Provider, Transport, lending};
/// # use tool_core::{Context, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let export = Registry::builder().build()?.view(&Context::new()).export(Provider::OpenAiChat);
/// let mut bytes = 0;
/// let count = async |request: serde_json::Value| {
///     bytes += request.to_string().len();
///     Ok::<_, std::io::Error>(json!({"choices": [{"finish_reason": "stop", "message": {"content": "Hi!"}}]}))
/// };
/// lending(count).send(&export, &json!({}), drop).await?;
/// assert_eq!(bytes, 2);
/// # Ok(()) }
/// ```
///
/// For a run that is spawned, the closure must be `async move` and hold no reference.
pub fn lending<F: AsyncFnMut(Value) -> Result<Value, E>, E>(send: F) -> Lending<F> {
    Lending(send)
}

/// What [`lending`] gives.
#[derive(Clone, Copy, Debug)]
pub struct Lending<F>(F);

impl<F: AsyncFnMut(Value) -> Result<Value, E>, E> Transport for Lending<F> {
    type Error = E;

    async fn send(
        &mut self,
        export: &Export,
        request: &impl Serialize,
        on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<E>> {
        let request = serde_json::to_value(request).map_err(unwritable)?;
        read_whole(export, (self.0)(request).await, on_delta)
    }
}

fn read_whole<E>(
    export: &Export,
    response: Result<Value, E>,
    on_delta: impl FnMut(Delta),
) -> Result<Turn, SendError<E>> {
    let turn = export.read(&response.map_err(SendError::Transport)?)?;
    turn.deltas().for_each(on_delta);
    Ok(turn)
}

pub(crate) fn unwritable(error: serde_json::Error) -> ProviderError {
    ProviderError::new(format!("the request is not JSON: {error}"))
}

/// Why a [`Transport`] gave no turn.
#[derive(Debug)]
pub enum SendError<E> {
    /// The transport itself failed.
    Transport(E),
    /// The provider answered with an error, or with something that cannot be read.
    Provider(ProviderError),
}

impl<E> From<ProviderError> for SendError<E> {
    fn from(error: ProviderError) -> Self {
        Self::Provider(error)
    }
}

impl<E> fmt::Display for SendError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Transport(_) => f.write_str("the request failed"),
            Self::Provider(error) => error.fmt(f),
        }
    }
}

impl<E: Error + 'static> Error for SendError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Transport(error) => Some(error),
            Self::Provider(error) => error.source(),
        }
    }
}
