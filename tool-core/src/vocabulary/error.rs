//! The error half of a tool's result.

use std::any::Any;
use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::codes;
use crate::json::text::chain;

type Source = Box<dyn Error + Send + Sync>;

/// A failure, as the model reads it.
///
/// What you write into one reaches the model. A foreign error that `?` or
/// [`or_internal`](OrInternal::or_internal) converts does not: it becomes `INTERNAL_ERROR` with a fixed
/// message, and its text goes to the logs.
///
/// ```
/// use tool_core::ToolError;
///
/// let error = ToolError::new("OUT_OF_STOCK", "Only 2 are left.")
///     .details(serde_json::json!({"available": 2}))
///     .user_message("Sorry, we are running low.");
/// assert_eq!(error.to_string(), "OUT_OF_STOCK: Only 2 are left.");
///
/// let masked = ToolError::from(std::io::Error::other("password hunter2 refused"));
/// assert!(!masked.message().contains("hunter2"));
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolError(Box<Fields>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Fields {
    code: Cow<'static, str>,
    message: String,
    retryable: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retry_after_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    issues: Vec<Issue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    details: Option<Value>,
    #[serde(skip)]
    user_message: Option<String>,
    #[serde(skip)]
    meta: Map<String, Value>,
    #[serde(skip)]
    source: Option<Arc<dyn Error + Send + Sync>>,
    /// Whether [`ToolError::no_answer`] made it.
    #[serde(skip)]
    is_unanswered: bool,
    /// Whether [`ToolError::without_effect`] marked it.
    #[serde(skip)]
    is_without_effect: bool,
}

/// One problem with a call's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Issue {
    /// Where it is, such as `lines[1].quantity`. Empty for the arguments as a whole.
    pub path: String,
    /// What was expected and what came.
    pub message: String,
}

impl ToolError {
    /// A business error. The model reads both `code` and `message`.
    pub fn new(code: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        Self(Box::new(Fields {
            code: code.into(),
            message: message.into(),
            retryable: false,
            retry_after_ms: None,
            issues: Vec::new(),
            details: None,
            user_message: None,
            meta: Map::new(),
            source: None,
            is_unanswered: false,
            is_without_effect: false,
        }))
    }

    /// An `INTERNAL_ERROR`, whose `source` reaches the logs and never the model.
    pub fn internal(source: impl Into<Source>) -> Self {
        Self::new(codes::INTERNAL_ERROR, "The tool failed because of an internal error.").with_source(source)
    }

    /// An `OUTCOME_UNKNOWN`, whose message starts with `what`, as in "The bank did not confirm the transfer".
    pub fn outcome_unknown(what: impl fmt::Display) -> Self {
        let message =
            format!("{what}, so it may or may not have taken effect. Check before you call it again.");
        Self::new(codes::OUTCOME_UNKNOWN, message)
    }

    /// For a tool that sent its work elsewhere and got no answer. The model gets `OUTCOME_UNKNOWN`, or a retryable
    /// error if the registry knows the tool as `read_only` or `idempotent`. `source` goes to the logs.
    pub fn no_answer(source: impl Into<Source>) -> Self {
        let mut error =
            Self::outcome_unknown("The tool's server gave no result for the call").with_source(source);
        error.0.is_unanswered = true;
        error
    }

    /// Says that the tool did nothing, which frees the call's idempotency key. A retryable error says so already.
    #[must_use]
    pub fn without_effect(mut self) -> Self {
        self.0.is_without_effect = true;
        self
    }

    /// Says that the same call, unchanged, may succeed later.
    #[must_use]
    pub fn retryable(mut self) -> Self {
        self.0.retryable = true;
        self
    }

    /// Says that the same call may succeed after `wait`. It shows as `retry_after_ms`, and retries obey it.
    #[must_use]
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after_ms = Some(u64::try_from(wait.as_micros().div_ceil(1000)).unwrap_or(u64::MAX));
        self.retryable()
    }

    /// Adds JSON for the model, under `details`.
    #[must_use]
    pub fn details(mut self, details: impl Serialize) -> Self {
        match serde_json::to_value(details) {
            Ok(details) => self.0.details = Some(details),
            Err(error) => tracing::error!(%error, code = self.code(), "an error's details are not JSON"),
        }
        self
    }

    /// Adds text for the end user, which the host reads and the model does not.
    #[must_use]
    pub fn user_message(mut self, text: impl Into<String>) -> Self {
        self.0.user_message = Some(text.into());
        self
    }

    /// Sets `key` in the result's `_meta`, which the host or the MCP client gets, and no model.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.meta.insert(key.into(), value.into());
        self
    }

    /// Adds the cause, for the logs.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Source>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// Replaces the message and keeps the rest.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.0.message = message.into();
        self
    }

    /// The code, such as `GIFT_NOT_FOUND` or one of [`codes`].
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// The message for the model.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// What [`retry_after`](Self::retry_after) set.
    pub fn get_retry_after(&self) -> Option<Duration> {
        self.0.retry_after_ms.map(Duration::from_millis)
    }

    /// The first ten problems of a `VALIDATION_ERROR`.
    pub fn issues(&self) -> &[Issue] {
        &self.0.issues
    }

    /// What [`details`](Self::details) added.
    pub fn get_details(&self) -> Option<&Value> {
        self.0.details.as_ref()
    }

    /// What [`user_message`](Self::user_message) added.
    pub fn get_user_message(&self) -> Option<&str> {
        self.0.user_message.as_deref()
    }

    /// The result's `_meta`.
    pub fn get_meta(&self) -> &Map<String, Value> {
        &self.0.meta
    }

    pub(crate) fn is_without_effect(&self) -> bool {
        self.0.retryable || self.0.is_without_effect
    }

    pub(crate) fn is_unanswered(&self) -> bool {
        self.0.is_unanswered
    }

    /// A `VALIDATION_ERROR` that lists `issues`, the first of `total`.
    pub(crate) fn invalid(issues: Vec<Issue>, total: usize) -> Self {
        let message = match total - issues.len() {
            0 => "The arguments are invalid. Fix what `issues` lists and call again.".to_owned(),
            more => format!(
                "The arguments have {total} problems. Fix what `issues` lists, and {more} more, and call again."
            ),
        };
        let mut error = Self::new(codes::VALIDATION_ERROR, message);
        error.0.issues = issues;
        error
    }

    /// A `VALIDATION_ERROR` with one issue.
    pub(crate) fn invalid_at(path: String, message: String) -> Self {
        Self::invalid(vec![Issue { path, message }], 1)
    }

    /// This error, with `sentence` before its message.
    pub(crate) fn prefixed(mut self, sentence: &str) -> Self {
        self.0.message = format!("{sentence} {}", self.0.message);
        self
    }

    /// This error, cut down so that its JSON stays near `limit` bytes.
    pub(crate) fn shortened(mut self, limit: usize) -> Self {
        let Fields { message, details, .. } = &mut *self.0;
        let end = message.floor_char_boundary((limit / 2).max(200));
        if end < message.len() {
            message.truncate(end);
            message.push('…');
        }
        if details.take().is_some() {
            message.push_str(" Its details are too long, and were left out.");
        }
        self
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.message())
    }
}

impl Error for ToolError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<std::convert::Infallible> for ToolError {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

impl From<std::io::Error> for ToolError {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error)
    }
}

impl From<serde_json::Error> for ToolError {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error)
    }
}

// A `ToolError` that travelled inside a type-erased error is still a message for the model.

impl From<anyhow::Error> for ToolError {
    fn from(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(Self::internal)
    }
}

impl From<Source> for ToolError {
    fn from(error: Source) -> Self {
        error.downcast().map_or_else(Self::internal, |error| *error)
    }
}

impl From<Box<dyn Error>> for ToolError {
    fn from(error: Box<dyn Error>) -> Self {
        error.downcast().map_or_else(|error| Self::internal(chain(&*error)), |error| *error)
    }
}

/// Masks any error as `INTERNAL_ERROR`.
///
/// ```
/// use tool_core::OrInternal;
///
/// let error = "port".parse::<u16>().or_internal().unwrap_err();
/// assert_eq!(error.code(), "INTERNAL_ERROR");
/// ```
pub trait OrInternal<T> {
    /// Keeps the error's text for the logs, and gives the model a fixed message.
    fn or_internal(self) -> Result<T, ToolError>;
}

// Only the text is kept, so that errors which borrow or are not `Send`, such as a poisoned lock, work too.
impl<'a, T, E: Into<Box<dyn Error + 'a>>> OrInternal<T> for Result<T, E> {
    fn or_internal(self) -> Result<T, ToolError> {
        self.map_err(|error| ToolError::internal(chain(&*error.into())))
    }
}

/// Shows an error's own text to the model. Use it only where that text holds no secret.
///
/// ```
/// use anyhow::Context;
/// use tool_core::ShowError;
///
/// let error = "x".parse::<u16>().context("The port is not a number").show_error("BAD_PORT").unwrap_err();
/// assert_eq!(error.message(), "The port is not a number: invalid digit found in string");
/// ```
pub trait ShowError<T> {
    /// The model reads `code` and the error's text, which for an `anyhow` error includes its causes.
    /// A [`ToolError`] inside an `anyhow` error stays as it is.
    fn show_error(self, code: impl Into<Cow<'static, str>>) -> Result<T, ToolError>;
}

impl<T, E: fmt::Display + 'static> ShowError<T> for Result<T, E> {
    fn show_error(self, code: impl Into<Cow<'static, str>>) -> Result<T, ToolError> {
        self.map_err(|error| {
            // Printing the causes of a `ToolError` would show what it keeps for the logs.
            if let Some(erased) = (&error as &dyn Any).downcast_ref::<anyhow::Error>()
                && let Some(own) = erased.chain().find_map(|cause| cause.downcast_ref::<ToolError>())
            {
                return own.clone();
            }
            ToolError::new(code, format!("{error:#}"))
        })
    }
}

/// Turns an `Err` or a `None` into a business error.
///
/// ```
/// use tool_core::OrToolError;
///
/// let gift: Option<u32> = None;
/// let error = gift.or_tool_error("GIFT_NOT_FOUND", "No gift has this id.").unwrap_err();
/// assert_eq!(error.code(), "GIFT_NOT_FOUND");
/// ```
pub trait OrToolError<T> {
    /// The model reads `code` and `message`. An `Err`'s own text goes to the logs.
    fn or_tool_error(
        self,
        code: impl Into<Cow<'static, str>>,
        message: impl Into<String>,
    ) -> Result<T, ToolError>;
}

impl<T> OrToolError<T> for Option<T> {
    fn or_tool_error(
        self,
        code: impl Into<Cow<'static, str>>,
        message: impl Into<String>,
    ) -> Result<T, ToolError> {
        self.ok_or_else(|| ToolError::new(code, message))
    }
}

impl<'a, T, E: Into<Box<dyn Error + 'a>>> OrToolError<T> for Result<T, E> {
    fn or_tool_error(
        self,
        code: impl Into<Cow<'static, str>>,
        message: impl Into<String>,
    ) -> Result<T, ToolError> {
        self.map_err(|error| ToolError::new(code, message).with_source(chain(&*error.into())))
    }
}
