//! Timeouts and rate limits, which read and print as text so that they can come from configuration.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::rules::{self, LimitFault};

/// How long one attempt may take. It is written as `"5s"`, `"1m 30s"` or `"none"`.
///
/// ```
/// use std::time::Duration;
/// use tool_core::Timeout;
///
/// assert_eq!("1500ms".parse(), Ok(Timeout::from(Duration::from_millis(1500))));
/// assert_eq!("none".parse(), Ok(Timeout::NONE));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Timeout(Option<Duration>);

impl Timeout {
    /// No deadline.
    pub const NONE: Self = Self(None);

    /// The time allowed, if it is limited.
    pub fn duration(self) -> Option<Duration> {
        self.0
    }
}

/// Zero becomes one nanosecond, the shortest timeout that can be written.
impl From<Duration> for Timeout {
    fn from(duration: Duration) -> Self {
        Self(Some(duration.max(Duration::from_nanos(1))))
    }
}

impl std::str::FromStr for Timeout {
    type Err = ParseLimitError;

    fn from_str(text: &str) -> Result<Self, ParseLimitError> {
        rules::timeout(text).map(Self).map_err(|fault| ParseLimitError { text: text.to_owned(), fault })
    }
}

impl std::fmt::Display for Timeout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Some(duration) => humantime::format_duration(duration).fmt(f),
            None => f.write_str("none"),
        }
    }
}

/// At most so many calls in any window of one length. It is written as `"10/hour"`.
///
/// ```
/// use std::time::Duration;
///
/// let limit: tool_core::RateLimit = "10/hour".parse()?;
/// assert_eq!((limit.calls(), limit.window()), (10, Duration::from_secs(3600)));
/// # Ok::<(), tool_core::ParseLimitError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RateLimit(rules::Rate);

impl RateLimit {
    /// The most calls in one window.
    pub fn calls(self) -> u32 {
        self.0.calls
    }

    /// The window's length.
    pub fn window(self) -> Duration {
        Duration::from_secs(self.0.seconds)
    }
}

impl std::str::FromStr for RateLimit {
    type Err = ParseLimitError;

    fn from_str(text: &str) -> Result<Self, ParseLimitError> {
        rules::rate_limit(text).map(Self).map_err(|fault| ParseLimitError { text: text.to_owned(), fault })
    }
}

impl std::fmt::Display for RateLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.0.calls, self.0.unit)
    }
}

/// Text that is not a [`Timeout`], or not a [`RateLimit`].
#[derive(Clone, Debug, PartialEq)]
pub struct ParseLimitError {
    text: String,
    fault: LimitFault,
}

impl std::fmt::Display for ParseLimitError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} is not a {}: write {}", self.text, self.fault.limit(), self.fault.forms())
    }
}

impl std::error::Error for ParseLimitError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let LimitFault::Timeout(Some(cause)) = &self.fault { Some(cause) } else { None }
    }
}

/// For `?` in a function whose error is a `String`.
impl From<ParseLimitError> for String {
    fn from(error: ParseLimitError) -> Self {
        error.to_string()
    }
}

/// Lets a type that parses and displays be written as a string, and be given as one to a builder.
macro_rules! written_as_text {
    ($name:ty) => {
        impl TryFrom<&str> for $name {
            type Error = ParseLimitError;

            fn try_from(text: &str) -> Result<Self, ParseLimitError> {
                text.parse()
            }
        }

        impl TryFrom<String> for $name {
            type Error = ParseLimitError;

            fn try_from(text: String) -> Result<Self, ParseLimitError> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    };
}

written_as_text!(Timeout);
written_as_text!(RateLimit);
