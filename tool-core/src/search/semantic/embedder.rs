//! Calls the host's embedding model, and checks what comes back.

use std::error::Error;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::JoinError;

use crate::ToolError;

/// A unit vector, so that a dot product is a cosine, or all zeros.
pub(super) type Vector = Arc<[f32]>;

type Embed = dyn Fn(Vec<String>) -> BoxFuture<'static, Result<Vec<Vec<f32>>, ToolError>> + Send + Sync;

#[derive(Clone)]
pub(super) struct Embedder {
    pub(super) embed: Arc<Embed>,
    pub(super) timeout: Duration,
}

impl Embedder {
    /// Exactly one vector for each text.
    pub(super) async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vector>, EmbedError> {
        let expected = texts.len();
        // The closure is called inside the future, because it too may panic.
        let call = AssertUnwindSafe(async { (self.embed)(texts).await }).catch_unwind();
        let vectors = call.await.map_err(|_| EmbedError::Panicked)?.map_err(EmbedError::Failed)?;
        if vectors.len() != expected {
            return Err(EmbedError::Count { expected, found: vectors.len() });
        }
        vectors.iter().map(|vector| normalised(vector)).collect()
    }

    pub(super) async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, EmbedError>>,
    ) -> Result<T, EmbedError> {
        tokio::time::timeout(self.timeout, work).await.map_err(|_| EmbedError::TimedOut(self.timeout))?
    }
}

fn normalised(vector: &[f32]) -> Result<Vector, EmbedError> {
    if vector.is_empty() {
        return Err(EmbedError::Empty);
    }
    // The square of an `f32` always fits an `f64`.
    let norm = vector.iter().map(|number| f64::from(*number).powi(2)).sum::<f64>().sqrt();
    if !norm.is_finite() {
        return Err(EmbedError::NotFinite);
    }
    Ok(vector.iter().map(|number| (f64::from(*number) / norm.max(f64::MIN_POSITIVE)) as f32).collect())
}

#[derive(Debug)]
pub(super) enum EmbedError {
    Failed(ToolError),
    Panicked,
    TimedOut(Duration),
    Stopped(JoinError),
    Count { expected: usize, found: usize },
    Length { question: usize, tool: usize },
    Empty,
    NotFinite,
}

impl fmt::Display for EmbedError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(_) => write!(formatter, "`embed` gave an error"),
            Self::Panicked => write!(formatter, "`embed` panicked"),
            Self::TimedOut(timeout) => write!(formatter, "the vectors took longer than {timeout:?}"),
            Self::Stopped(_) => write!(formatter, "the task that embeds tools stopped"),
            Self::Count { expected, found } => {
                write!(formatter, "the number of vectors is {found}, and of texts {expected}")
            }
            Self::Length { question, tool } => {
                write!(formatter, "a tool's vector has length {tool}, and the question's {question}")
            }
            Self::Empty => write!(formatter, "a vector is empty"),
            Self::NotFinite => write!(formatter, "a vector holds NaN or an infinity"),
        }
    }
}

impl Error for EmbedError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Failed(source) => Some(source),
            Self::Stopped(source) => Some(source),
            _ => None,
        }
    }
}
