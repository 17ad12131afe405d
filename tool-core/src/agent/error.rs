//! Why a run failed.

use std::any::Any;
use std::error::Error;
use std::fmt;

use crate::ToolError;
use crate::provider::ProviderError;

/// Why a run failed. The conversation keeps all that happened before, and can be run again.
#[derive(Debug)]
#[non_exhaustive]
pub enum AgentError<E> {
    /// `send` failed.
    ///
    /// An `io::Error`, an `anyhow::Error` or a `Box<dyn Error>` is this error's [`source`](Error::source). Any
    /// other `E` need only have `Display`, and its text is a part of this error's.
    Send(E),
    /// The request could not be written, or the response could not be read.
    Provider(ProviderError),
    /// An answer could not be used, and this run did not start its call.
    ///
    /// After a retryable error the answer stands, and the next run tries again. Otherwise the call
    /// [waits](super::Conversation::waiting) again: its edit is invalid, it has expired, or the caller may not make
    /// it. Its [card](super::Conversation::cards) says which. Another answer or a new message gets past that.
    NotResumed(ToolError),
}

/// `value` as an error, if it is of a type that can hold any error.
///
/// The bound `E: Error` would be simpler. But `anyhow::Error`, `Box<dyn Error>` and `String` do not meet it, so
/// `?` would not work on a run whose `send` fails with one of those.
fn as_error(value: &dyn Any) -> Option<&(dyn Error + 'static)> {
    if let Some(error) = value.downcast_ref::<std::io::Error>() {
        Some(error)
    } else if let Some(error) = value.downcast_ref::<anyhow::Error>() {
        Some(error.as_ref())
    } else if let Some(error) = value.downcast_ref::<Box<dyn Error + Send + Sync>>() {
        Some(error.as_ref())
    } else {
        value.downcast_ref::<Box<dyn Error>>().map(Box::as_ref)
    }
}

impl<E: fmt::Display + 'static> fmt::Display for AgentError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send(error) if as_error(error).is_some() => f.write_str("the request failed"),
            Self::Send(error) => write!(f, "the request failed: {error}"),
            Self::Provider(error) => error.fmt(f),
            Self::NotResumed(_) => f.write_str("the conversation was not resumed"),
        }
    }
}

impl<E: fmt::Display + fmt::Debug + 'static> Error for AgentError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Send(error) => as_error(error),
            Self::Provider(error) => error.source(),
            Self::NotResumed(error) => Some(error),
        }
    }
}

/// Why [`Conversation::answer`](super::Conversation::answer) changed nothing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnswerError {
    /// No call waits under this id. It may have been answered before.
    NotWaiting,
    /// The call waits for a yes and was given a result, or the other way round.
    WrongKind(ToolError),
}

impl fmt::Display for AnswerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotWaiting => "no call waits under this id",
            Self::WrongKind(_) => "the answer is of the wrong kind",
        })
    }
}

impl Error for AnswerError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::NotWaiting => None,
            Self::WrongKind(error) => Some(error),
        }
    }
}
