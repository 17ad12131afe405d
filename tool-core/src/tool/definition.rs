//! What a tool tells the world about itself.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool's name, description and schemas, and the options that are set on it.
///
/// It serialises to the JSON that snapshots hold, with the same bytes on every run.
///
/// ```
/// use tool_core::{agent_tool, tools};
///
/// /// Tells how long the service has run, in seconds.
/// #[agent_tool(read_only)]
/// async fn get_uptime() -> u64 {
///     42
/// }
///
/// let definitions = tools![get_uptime].definitions();
/// assert_eq!(definitions[0].name(), "get_uptime");
/// assert_eq!(definitions[0].parameters()["properties"], serde_json::json!({}));
/// assert!(definitions[0].options().read_only);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) description: String,
    pub(crate) parameters: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(crate) returns: Value,
    #[serde(flatten)]
    pub(crate) options: Options,
}

impl Definition {
    /// The name that a model calls.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the model reads to choose the tool.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of the arguments.
    pub fn parameters(&self) -> &Value {
        &self.parameters
    }

    /// The JSON Schema of the ok/error union.
    pub fn returns(&self) -> &Value {
        &self.returns
    }

    /// The effect and guards.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The strongest thing that a call can do.
    pub fn effect(&self) -> Effect {
        match self.options {
            Options { destructive: true, .. } => Effect::Destructive,
            Options { read_only: true, .. } => Effect::ReadOnly,
            Options { idempotent: true, .. } => Effect::Idempotent,
            _ => Effect::Mutating,
        }
    }
}

/// What calling a tool does to the world, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing.
    ReadOnly,
    /// It changes something, and a repeat changes nothing more.
    Idempotent,
    /// It changes something. This is the default.
    Mutating,
    /// It deletes or overwrites something.
    Destructive,
}

/// The options of [`agent_tool`](crate::agent_tool), as a definition shows them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    /// A name for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// It changes nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// A repeat changes nothing more.
    #[serde(skip_serializing_if = "is_default")]
    pub idempotent: bool,
    /// It deletes or overwrites something.
    #[serde(skip_serializing_if = "is_default")]
    pub destructive: bool,
    /// It touches nothing outside the application.
    #[serde(skip_serializing_if = "is_default")]
    pub closed_world: bool,
    /// Labels for views.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The deadline of one attempt, if not the registry's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Timeout>,
    /// The output limit in bytes, if not the registry's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output: Option<usize>,
    /// MCP's `_meta`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta: Option<Value>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Options {
    /// Whether running a call twice does no harm.
    pub(crate) fn is_repeatable(&self) -> bool {
        self.read_only || self.idempotent
    }
}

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
