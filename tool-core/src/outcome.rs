//! What a call gives back.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ToolError;

/// The result of one call: JSON for the model, and facts for the host.
///
/// ```
/// # use tool_core::{Context, Registry, agent_tool, tools};
/// /// Doubles a number.
/// #[agent_tool(read_only)]
/// async fn double(n: u32) -> u32 {
///     n * 2
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let registry = Registry::builder().tools(tools![double]).build()?;
/// let outcome = registry.call("double", r#"{"n": "21"}"#, &Context::new()).await;
/// assert_eq!(outcome.json(), r#"{"ok":true,"result":42}"#);
/// assert_eq!(outcome.repairs()[0].path, "n");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "the model needs to read the outcome"]
pub struct Outcome {
    json: String,
    error: Option<ToolError>,
    pub(crate) repairs: Vec<Repair>,
}

/// A change that made invalid arguments valid without losing anything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repair {
    /// The value that was changed. Empty for the arguments as a whole.
    pub path: String,
    /// What was done to it.
    pub kind: RepairKind,
}

/// The ways in which arguments are repaired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RepairKind {
    /// Empty text or `null` became `{}`.
    EmptyArguments,
    /// A `null` for an optional field was left out.
    NullDropped,
    /// A number or boolean was taken out of its quotes.
    Unquoted,
    /// A whole number such as `5.0` became an integer.
    WholeNumber,
    /// A list or object was decoded from JSON text.
    Decoded,
    /// An enum value was put in the schema's letter case.
    EnumCase,
    /// A key that came twice with one value was read once.
    RepeatedKey,
    /// One of the registry's ignored keys was left out.
    IgnoredKey,
}

impl Outcome {
    pub(crate) fn success(json: String) -> Self {
        Self { json, error: None, repairs: Vec::new() }
    }

    /// Whether the tool ran and succeeded.
    pub fn is_ok(&self) -> bool {
        self.error.is_none()
    }

    /// The result as JSON text: `{"ok":true,..}` or `{"ok":false,"error":{..}}`.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// [`json`](Self::json), without a copy.
    pub fn into_json(self) -> String {
        self.json
    }

    /// [`json`](Self::json), parsed. It is `null` for a result nested too deeply for a `Value`.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// The error, with the parts that the model does not see.
    pub fn error(&self) -> Option<&ToolError> {
        self.error.as_ref()
    }

    /// The error's code.
    pub fn code(&self) -> Option<&str> {
        self.error().map(ToolError::code)
    }

    /// The repairs made to the arguments, up to the first hundred.
    pub fn repairs(&self) -> &[Repair] {
        &self.repairs
    }
}

impl From<ToolError> for Outcome {
    fn from(error: ToolError) -> Self {
        let json = serde_json::json!({"ok": false, "error": error}).to_string();
        Self { error: Some(error), ..Self::success(json) }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}
