//! What a call gives back.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Block, Content, PendingApproval, ToolError};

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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Record", try_from = "Record")]
#[must_use = "the model needs to read the outcome"]
pub struct Outcome {
    json: String,
    error: Option<ToolError>,
    content: Option<Box<Content>>,
    pub(crate) notes: Notes,
}

/// A tool's value, written out.
#[derive(Clone, Debug)]
pub struct Success {
    pub(crate) json: String,
    pub(crate) content: Option<Box<Content>>,
}

/// What happened on the way to an outcome.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub(crate) repairs: Vec<Repair>,
    pub(crate) attempts: u32,
    /// Middleware may run the tool on another task, so those attempts are counted here.
    pub(crate) guarded_attempts: Option<Arc<AtomicU32>>,
    pub(crate) replayed: bool,
    /// Whether this call used up a pending approval.
    pub(crate) redeemed: bool,
    /// Whether the code was `OUTCOME_UNKNOWN` before `map_error` saw it.
    pub(crate) is_unknown: bool,
    pub(crate) pending: Option<Box<PendingApproval>>,
}

impl Notes {
    pub(crate) fn attempts(&self) -> u32 {
        self.guarded_attempts.as_ref().map_or(self.attempts, |attempts| attempts.load(Ordering::Relaxed))
    }
}

/// An outcome as stores and saved batches hold it.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    json: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user_message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<Vec<Block>>,
}

impl From<Outcome> for Record {
    fn from(Outcome { json, error, content, .. }: Outcome) -> Self {
        Self {
            version: 1,
            json,
            content: content.map(|content| content.0),
            user_message: error.and_then(|error| error.get_user_message().map(str::to_owned)),
        }
    }
}

impl TryFrom<Record> for Outcome {
    type Error = String;

    fn try_from(Record { version, json, user_message, content }: Record) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Failure {
            error: ToolError,
        }
        if version != 1 {
            return Err(format!("this outcome has version {version}, which a later release wrote"));
        }
        if json.starts_with(r#"{"ok":true"#) {
            return Ok(Success { json, content: content.map(|blocks| Box::new(Content(blocks))) }.into());
        }
        let Failure { error } = serde_json::from_str(&json).map_err(|error| error.to_string())?;
        Ok(user_message.into_iter().fold(error, ToolError::user_message).into())
    }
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
    /// `error`, shortened if its JSON is over `max_bytes`.
    pub(crate) fn within(error: ToolError, max_bytes: usize) -> Self {
        let outcome = Self::from(error);
        match outcome.error {
            Some(error) if outcome.json.len() > max_bytes => error.shortened(max_bytes).into(),
            _ => outcome,
        }
    }

    pub(crate) fn into_reply(self) -> Result<Success, ToolError> {
        self.error.map_or(Ok(Success { json: self.json, content: self.content }), Err)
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

    /// The blocks of a tool that returns [`Content`]. In [`json`](Self::json), media shows only its size.
    pub fn content(&self) -> Option<&Content> {
        self.content.as_deref()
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
        &self.notes.repairs
    }

    /// How often the tool was started: 0 if the call was refused or replayed, more than 1 after retries.
    pub fn attempts(&self) -> u32 {
        self.notes.attempts()
    }

    /// Whether this is the stored outcome of an earlier call with the same idempotency key.
    pub fn is_replayed(&self) -> bool {
        self.notes.replayed
    }

    /// The approval that the call waits for, if the approver deferred it.
    pub fn pending(&self) -> Option<&PendingApproval> {
        self.notes.pending.as_deref()
    }

    /// Whether this resumed call used its approval up, whatever it then gave. If so, forget the saved copy.
    ///
    /// It is false if the approval stays open, as after `RATE_LIMITED`, or was of no use to begin with.
    pub fn used_approval(&self) -> bool {
        self.notes.redeemed
    }
}

impl From<Success> for Outcome {
    #[inline]
    fn from(Success { json, content }: Success) -> Self {
        Self { json, content, error: None, notes: Notes::default() }
    }
}

impl From<ToolError> for Outcome {
    fn from(error: ToolError) -> Self {
        let json = serde_json::json!({"ok": false, "error": error}).to_string();
        Self { json, content: None, error: Some(error), notes: Notes::default() }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}
