//! Timeouts and rate limits, which read and print as text so that they can come from configuration.

use std::time::Duration;

use serde::{Deserialize, Serialize};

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

impl From<Duration> for Timeout {
    fn from(duration: Duration) -> Self {
        Self(Some(duration))
    }
}

impl std::str::FromStr for Timeout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(text) {
            Ok(duration) if !duration.is_zero() => Ok(duration.into()),
            _ if text == "none" => Ok(Self::NONE),
            _ => Err(format!(r#"{text:?} is not a timeout: write "500ms", "5s", "2m" or "none""#)),
        }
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
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RateLimit {
    calls: u32,
    /// A position in `UNITS`.
    unit: usize,
}

const UNITS: [(&str, u64); 4] = [("second", 1), ("minute", 60), ("hour", 3600), ("day", 86_400)];

impl RateLimit {
    /// The most calls in one window.
    pub fn calls(self) -> u32 {
        self.calls
    }

    /// The window's length.
    pub fn window(self) -> Duration {
        Duration::from_secs(UNITS[self.unit].1)
    }
}

impl std::str::FromStr for RateLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = text.split_once('/').and_then(|(calls, unit)| {
            let calls = calls.trim().parse().ok().filter(|calls| *calls > 0)?;
            Some(Self { calls, unit: UNITS.iter().position(|(name, _)| *name == unit.trim())? })
        });
        limit.ok_or_else(|| {
            format!(r#"{text:?} is not a rate limit: write "10/hour", with second, minute, hour or day"#)
        })
    }
}

impl std::fmt::Display for RateLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.calls, UNITS[self.unit].0)
    }
}

/// Lets a type that parses and displays be written as a string, and be given as one to a builder.
macro_rules! written_as_text {
    ($name:ty) => {
        impl TryFrom<&str> for $name {
            type Error = String;

            fn try_from(text: &str) -> Result<Self, String> {
                text.parse()
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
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
