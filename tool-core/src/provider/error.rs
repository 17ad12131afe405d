//! What went wrong with a request or a response, in the same terms for every provider.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::Provider;
use crate::json::items;
use crate::json::text::{clip, code};

/// A request that cannot be written, a failure that the provider reports, or a response that cannot be read.
///
/// ```
/// use std::time::Duration;
/// use tool_core::provider::{ProviderError, ProviderErrorKind};
///
/// let wait = Some(Duration::from_secs(7));
/// let error = ProviderError::from_http(429, wait, br#"{"error": {"message": "Slow down."}}"#);
/// assert_eq!(error.kind(), ProviderErrorKind::RateLimited { retry_after: wait });
/// assert_eq!(error.message(), Some("Slow down."));
/// assert!(error.is_transient());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ProviderErrorKind,
    /// Our own words, which are safe to print.
    summary: String,
    message: Option<String>,
    code: Option<String>,
    status: Option<u16>,
    retry_after: Option<Duration>,
}

/// What kind of failure a [`ProviderError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProviderErrorKind {
    /// The provider is busy, or failed on its own side.
    Overloaded,
    /// Too many requests or tokens in too short a time.
    RateLimited {
        /// How long the provider asks to wait, if it says.
        retry_after: Option<Duration>,
    },
    /// The request is wrong or not allowed, and would be refused again.
    Refused,
    /// The request does not fit the model's context.
    ContextTooLong,
    /// The response is not in this provider's form, or is larger than the limit.
    Unreadable,
    /// The stream ended before the turn did.
    CutOff,
}

impl ProviderError {
    /// A request that cannot be written.
    pub(super) fn new(summary: impl Into<String>) -> Self {
        Self::of_kind(ProviderErrorKind::Refused, summary)
    }

    pub(super) fn not_an_object() -> Self {
        Self::new("a request must be a JSON object")
    }

    pub(super) fn of_kind(kind: ProviderErrorKind, summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self(Box::new(Details { kind, summary, message: None, code: None, status: None, retry_after: None }))
    }

    /// `text` came where a response of `provider` should have.
    pub(super) fn unreadable(provider: Provider, text: &str) -> Self {
        let summary = format!("this is not a response of {provider:?}: {}", excerpt(text));
        Self::of_kind(ProviderErrorKind::Unreadable, summary)
    }

    /// The error for an HTTP response that is no success. `retry_after` is the wait in its `Retry-After`
    /// header. The body need not be JSON.
    pub fn from_http(status: u16, retry_after: Option<Duration>, body: &[u8]) -> Self {
        let json = serde_json::from_slice(body).unwrap_or(Value::Null);
        let mut error = Self::from_report(find_report(&json).unwrap_or(&json), Some(status), retry_after);
        if error.0.message.is_none() && !body.trim_ascii().is_empty() {
            error.0.message = Some(String::from_utf8_lossy(body.trim_ascii()).into_owned());
        }
        error
    }

    /// The failure that a body reports, if it does. One can come under HTTP 200, beside a part of an answer.
    pub(super) fn reported_in(body: &Value) -> Option<Self> {
        find_report(body).map(|report| Self::from_report(report, None, None))
    }

    /// `report` is an error object, or only its message.
    pub(super) fn from_report(report: &Value, status: Option<u16>, retry_after: Option<Duration>) -> Self {
        let message = [report, &report["message"], &report["Message"]].into_iter().find_map(Value::as_str);
        let names = [&report["details"]["error_code"], &report["code"], &report["status"], &report["type"]];
        let names: Vec<&str> = names.into_iter().filter_map(Value::as_str).collect();
        let retry_after = retry_after.or_else(|| retry_delay(report));
        // Gemini, OpenRouter and llama.cpp repeat the status in the body, also inside a stream.
        let inner_status = report["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let failed_status = status.into_iter().chain(inner_status).find(|status| (300..600).contains(status));

        let by_name = names.iter().find_map(|name| kind_by_name(name, retry_after));
        let kind = match (by_name, failed_status) {
            (Some(ProviderErrorKind::ContextTooLong), _) => ProviderErrorKind::ContextTooLong,
            // A quota that is used up comes as 429, but waiting does not help.
            _ if names.contains(&"insufficient_quota") => ProviderErrorKind::Refused,
            (_, Some(429)) => ProviderErrorKind::RateLimited { retry_after },
            (_, Some(408 | 500 | 502..)) => ProviderErrorKind::Overloaded,
            (Some(kind), _) => kind,
            (None, Some(_)) => ProviderErrorKind::Refused,
            // The provider accepted the request, and failed afterwards.
            (None, None) => ProviderErrorKind::Overloaded,
        };
        let is_too_long = kind == ProviderErrorKind::Refused && message.is_some_and(says_too_long);
        Self(Box::new(Details {
            kind: if is_too_long { ProviderErrorKind::ContextTooLong } else { kind },
            summary: match status {
                Some(status) => format!("the provider answered with HTTP {status}"),
                None => "the provider answered with an error".to_owned(),
            },
            message: message.map(str::to_owned),
            code: names.first().map(|&name| name.to_owned()),
            status,
            retry_after,
        }))
    }

    /// Takes `secret` out of everything that the error holds.
    #[cfg(feature = "client")]
    pub(super) fn hide(&mut self, secret: &str) {
        let Details { summary, message, code, .. } = &mut *self.0;
        for text in [Some(&mut *summary), message.as_mut(), code.as_mut()].into_iter().flatten() {
            *text = text.replace(secret, "[key]");
        }
        // An excerpt may end inside the secret.
        for (end, _) in secret.char_indices().rev().filter(|(end, _)| *end > 0) {
            *summary = summary.replace(&format!("{}…", &secret[..end]), "[key]…");
        }
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ProviderErrorKind {
        self.0.kind
    }

    /// The provider's own message, whole and unescaped. `Display` gives a form that is safe to print.
    pub fn message(&self) -> Option<&str> {
        self.0.message.as_deref()
    }

    /// The provider's own name for the failure, such as `overloaded_error`.
    pub fn code(&self) -> Option<&str> {
        self.0.code.as_deref()
    }

    /// The HTTP status, for an error made by [`from_http`](Self::from_http).
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// How long the provider asks to wait. An overloaded one may say so too.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        use ProviderErrorKind::{CutOff, Overloaded, RateLimited};
        matches!(self.kind(), Overloaded | RateLimited { .. } | CutOff)
    }
}

/// The part of `body` that describes a failure.
fn find_report(body: &Value) -> Option<&Value> {
    let choice = &body["choices"][0];
    // Gemini wraps its error in a list when a stream was asked for.
    let nested =
        [&body["error"], &body[0]["error"], &choice["error"]].into_iter().find(|error| match error {
            Value::Object(fields) => !fields.is_empty(),
            Value::String(message) => !message.is_empty(),
            _ => false,
        });
    let has_failed = choice["finish_reason"] == "error" || body["status"] == "failed";
    // Bedrock, vLLM and the `error` event of Responses have the message at the top.
    let is_flat = body["message"].is_string()
        && ["choices", "output", "content", "candidates"].iter().all(|answer| body[answer].is_null());
    nested.or(is_flat.then_some(body)).or(has_failed.then_some(&Value::Null))
}

fn kind_by_name(name: &str, retry_after: Option<Duration>) -> Option<ProviderErrorKind> {
    Some(match name {
        "context_length_exceeded" | "exceed_context_size_error" => ProviderErrorKind::ContextTooLong,
        "rate_limit_exceeded" | "rate_limit_error" | "RESOURCE_EXHAUSTED" | "throttlingException" => {
            ProviderErrorKind::RateLimited { retry_after }
        }
        "invalid_request_error"
        | "authentication_error"
        | "permission_error"
        | "not_found_error"
        | "billing_error"
        | "request_too_large"
        | "invalid_prompt"
        | "tool_use_failed"
        | "validationException" => ProviderErrorKind::Refused,
        _ => return None,
    })
}

/// Anthropic, Gemini, Bedrock and vLLM have no code for a full context, so only their wording tells it from
/// other refusals. If that changes, the error is still a refusal.
fn says_too_long(message: &str) -> bool {
    const WORDINGS: [&str; 4] = [
        "prompt is too long",
        "input is too long",
        "exceeds the maximum number of tokens",
        "maximum context length",
    ];
    let message = message.to_ascii_lowercase();
    WORDINGS.iter().any(|wording| message.contains(wording))
}

/// Gemini gives its wait in the body, as in `"retryDelay": "1.5s"`.
fn retry_delay(report: &Value) -> Option<Duration> {
    let delay = items(&report["details"]).iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

impl fmt::Display for ProviderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.summary)?;
        match self.message().or(self.code()) {
            Some(said) => write!(f, ": {}", code(&clip(said, 500))),
            None => Ok(()),
        }
    }
}

impl std::error::Error for ProviderError {}

/// The start of a server's `text`, for an error's summary.
pub(super) fn excerpt(text: &str) -> String {
    code(&clip(text, 200))
}
