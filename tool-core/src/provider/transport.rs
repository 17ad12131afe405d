//! Whatever sends a request to a model.

use std::error::Error;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::{Delta, Export, ProviderError, Target, Turn};

/// Sends one request, and reads the model's turn.
///
/// Any async closure from a JSON request to a whole JSON response is one, and may borrow what is around it:
///
/// ```
/// use serde_json::{Value, json};
/// use tool_core::provider::{Provider, Transport};
/// # use tool_core::{Context, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let export = Registry::builder().build()?.view(&Context::new()).export(Provider::OpenAiChat);
/// let mut requests = 0;
/// let mut send = async |_request: Value| {
///     requests += 1;
///     Ok::<_, std::io::Error>(json!({"choices": [{"finish_reason": "stop", "message": {"content": "Hi!"}}]}))
/// };
/// let turn = send.send(&export, &json!({"model": ".."}), |delta| println!("{delta:?}")).await?;
/// assert_eq!((turn.text.as_str(), requests), ("Hi!", 1));
/// # Ok(()) }
/// ```
///
/// The future is `Send` wherever the transport's own is, so a run can be spawned.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot send a request to a model",
    note = "pass `&client`, or an async closure from `serde_json::Value` to `Result<Value, E>`",
    note = "if `send` is an `impl FnMut` or a `Box<dyn FnMut>`, pass `|request| send(request)`"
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

impl<F, E> Transport for F
where
    F: AsyncFnMut(Value) -> Result<Value, E>,
{
    type Error = E;

    async fn send(
        &mut self,
        export: &Export,
        request: &impl Serialize,
        on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<E>> {
        let request = serde_json::to_value(request).map_err(unwritable)?;
        let response = self(request).await.map_err(SendError::Transport)?;
        let turn = export.read(&response)?;
        show_whole(&turn, on_delta);
        Ok(turn)
    }
}

pub(super) fn unwritable(error: serde_json::Error) -> ProviderError {
    ProviderError::new(format!("the request is not JSON: {error}"))
}

/// Shows `on_delta` a turn that was not streamed.
pub(super) fn show_whole(turn: &Turn, mut on_delta: impl FnMut(Delta)) {
    if !turn.text.is_empty() {
        on_delta(Delta::Text { text: turn.text.clone() });
    }
    for (index, call) in turn.calls.iter().enumerate() {
        on_delta(Delta::CallStart { index, id: call.id.clone(), name: call.name.clone() });
        on_delta(Delta::CallArguments { index, text: call.arguments.clone() });
    }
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
