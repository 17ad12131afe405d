//! What a call gives back.

use std::borrow::Cow;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::repairs::Repairs;
use crate::{Annotations, Block, Content, PendingApproval, ToolError, codes, json};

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
#[serde(into = "Stored", try_from = "Stored")]
#[must_use = "the model needs to read the outcome"]
pub struct Outcome {
    json: String,
    error: Option<ToolError>,
    content: Option<Box<Content>>,
    envelope: Envelope,
    pub(crate) report: Report,
}

/// A tool's value, written out.
#[derive(Clone, Debug)]
pub struct Success {
    pub(crate) json: String,
    pub(crate) content: Option<Box<Content>>,
    pub(crate) envelope: Envelope,
}

/// Where a tool's value goes in `{"ok": true}`. Its type decides, never the value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Envelope {
    Beside,
    UnderResult,
    Omitted,
}

impl Envelope {
    /// The success that holds `value`, which is compact JSON, unless this envelope cannot hold it.
    fn wrap(self, value: &str) -> Option<String> {
        let is_taken = |member: json::Member<'_>| member.name == "ok" || member.name == "error";
        match (self, value) {
            (Self::UnderResult, _) => Some(format!(r#"{{"ok":true,"result":{value}}}"#)),
            (Self::Omitted, "null") | (Self::Beside, "{}") => Some(r#"{"ok":true}"#.to_owned()),
            (Self::Beside, _) if !json::members(value).any(is_taken) => {
                value.strip_prefix('{').map(|members| format!(r#"{{"ok":true,{members}"#))
            }
            _ => None,
        }
    }

    /// The value in `success`.
    fn value_in(self, success: &str) -> Cow<'_, str> {
        match self {
            Self::UnderResult => json::members(success).nth(1).map_or("null", |result| result.text).into(),
            Self::Beside => {
                format!("{{{}", success.split_once(',').map_or("}", |(_, members)| members)).into()
            }
            Self::Omitted => "null".into(),
        }
    }

    /// The envelope that `success` looks as if it had. A struct with no field, or only `result`, looks like another.
    fn apparent(success: &str) -> Self {
        let mut names = json::members(success).skip(1).map(|member| member.name);
        match (names.next(), names.next()) {
            (None, _) => Self::Omitted,
            (Some(only), None) if only == "result" => Self::UnderResult,
            _ => Self::Beside,
        }
    }
}

/// What the host learns about a call, besides its result.
#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    pub(crate) repairs: Repairs,
    pub(crate) attempts: u32,
    pub(crate) is_replayed: bool,
    pub(crate) is_resumed: bool,
    pub(crate) used_approval: bool,
    pub(crate) is_in_doubt: bool,
    pub(crate) pending: Option<Box<PendingApproval>>,
    pub(crate) edited_arguments: Option<Box<str>>,
}

/// An outcome as stores and saved batches hold it.
#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    json: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user_message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<Vec<Block>>,
    /// One for each block, unless none has any.
    #[serde(default, skip_serializing_if = "are_all_empty")]
    annotations: Vec<Annotations>,
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    meta: serde_json::Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    structured: Option<Value>,
    /// Set for a struct whose JSON looks like another envelope.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_struct: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    edited_arguments: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_in_doubt: bool,
}

fn are_all_empty(annotations: &[Annotations]) -> bool {
    annotations.iter().all(Annotations::is_empty)
}

impl From<Outcome> for Stored {
    fn from(Outcome { json, error, content, envelope, report }: Outcome) -> Self {
        let has_content = content.is_some();
        let mut content = content.unwrap_or_default();
        let meta = error.as_ref().map_or(content.get_meta(), ToolError::get_meta).clone();
        let structured = content.structured.take();
        let (blocks, annotations) = content.into_parts();
        Self {
            edited_arguments: report.edited_arguments,
            is_in_doubt: report.is_in_doubt,
            version: 1,
            is_struct: envelope == Envelope::Beside && Envelope::apparent(&json) != envelope,
            json,
            content: has_content.then_some(blocks),
            annotations,
            meta,
            structured,
            user_message: error.and_then(|error| error.get_user_message().map(str::to_owned)),
        }
    }
}

impl TryFrom<Stored> for Outcome {
    type Error = String;

    fn try_from(stored: Stored) -> Result<Self, String> {
        let Stored { version, json, user_message, content, annotations, meta, structured, .. } = stored;
        let report = Report {
            edited_arguments: stored.edited_arguments,
            is_in_doubt: stored.is_in_doubt,
            ..Report::default()
        };
        if version != 1 {
            return Err(format!("this outcome has version {version}, which a later release wrote"));
        }
        let member = |name| json::members(&json).find(|member| member.name == name).map(|member| member.text);
        if member("ok") == Some("true") {
            let envelope = if stored.is_struct { Envelope::Beside } else { Envelope::apparent(&json) };
            let mut content = content.map(|blocks| Box::new(Content::from_parts(blocks, annotations)));
            if let Some(content) = &mut content {
                (content.meta, content.structured) = (meta, structured);
            }
            return Ok(Self { json, content, envelope, error: None, report });
        }
        let error: ToolError =
            serde_json::from_str(member("error").unwrap_or_default()).map_err(|error| error.to_string())?;
        let error = match user_message {
            Some(text) => error.user_message(text),
            None => error,
        };
        let error = meta.into_iter().fold(error, |error, (key, value)| error.meta(key, value));
        Ok(Self { report, ..error.into() })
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
    /// A `null` for an optional field was left out, or left to a type that may give it a meaning of its own.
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
    /// An alias of a field or a variant became its main name.
    Alias,
    /// A raw line break or tab inside a string was escaped.
    Escaped,
}

impl Outcome {
    /// A success whose value is the JSON `text`, with every digit kept. Other text gives `INTERNAL_ERROR`.
    pub fn ok_json(text: &str) -> Self {
        let envelope = Envelope::UnderResult;
        let checked = serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(ToolError::internal);
        let json = envelope.wrap(text.trim()).unwrap_or_default();
        Self::of_reply(checked.map(|_| Success { json, content: None, envelope }), usize::MAX)
    }

    /// The tool's value, wherever it stands in [`json`](Self::json).
    ///
    /// It fails with the call's own error, or with `INTERNAL_ERROR` if the value is not a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        match &self.error {
            Some(error) => Err(error.clone()),
            None => serde_json::from_str(&self.envelope.value_in(&self.json)).map_err(ToolError::internal),
        }
    }

    /// An error is shortened if its JSON is over `max_bytes`.
    #[inline]
    pub(crate) fn of_reply(reply: Result<Success, ToolError>, max_bytes: usize) -> Self {
        match reply {
            Ok(Success { json, content, envelope }) => {
                Self { json, content, envelope, error: None, report: Report::default() }
            }
            Err(error) => match Self::from(error) {
                Self { json, error: Some(error), .. } if json.len() > max_bytes => {
                    error.shortened(max_bytes).into()
                }
                outcome => outcome,
            },
        }
    }

    /// This outcome with its value moved to `envelope`, if that can hold it.
    pub(crate) fn in_envelope(self, envelope: Envelope) -> Self {
        if self.is_ok()
            && self.envelope != envelope
            && let Some(json) = envelope.wrap(&self.envelope.value_in(&self.json))
        {
            return Self { json, envelope, ..self };
        }
        self
    }

    pub(crate) fn into_reply(self) -> Result<Success, ToolError> {
        match self.error {
            Some(error) => Err(error),
            None => Ok(Success { json: self.json, content: self.content, envelope: self.envelope }),
        }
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
        self.report.repairs.listed()
    }

    /// How often the tool was started: 0 if the call was refused or replayed, more than 1 after retries.
    ///
    /// It is also 0 for a caller that stopped waiting for a keyed call, which runs on.
    pub fn attempts(&self) -> u32 {
        self.report.attempts
    }

    /// Whether this is the stored outcome of an earlier call with the same idempotency key.
    pub fn is_replayed(&self) -> bool {
        self.report.is_replayed
    }

    /// Whether it is open if the call has taken effect, or still will. Unlike the code, `map_error` cannot change it.
    pub fn is_in_doubt(&self) -> bool {
        self.report.is_in_doubt
    }

    /// The approval that the call waits for, if the approver deferred it.
    pub fn pending(&self) -> Option<&PendingApproval> {
        self.report.pending.as_deref()
    }

    /// Whether this resumed call used its approval up, whatever it then gave. If so, forget the saved copy.
    ///
    /// It is false if the approval stays open, as after `RATE_LIMITED`, or was of no use to begin with.
    pub fn used_approval(&self) -> bool {
        self.report.used_approval
    }

    /// Whether this resumed call was turned away without using its approval, and without asking anew.
    pub fn is_answer_refused(&self) -> bool {
        self.report.is_resumed && !self.used_approval() && self.pending().is_none()
    }

    /// What the later calls of the same turn get in place of running, if this outcome stops them.
    pub fn error_for_later_calls(&self) -> Option<ToolError> {
        let cancelled = |message| Some(ToolError::new(codes::CANCELLED, message));
        match (self.is_answer_refused(), self.is_in_doubt()) {
            // Whoever used the approval before has gone on to the calls after it.
            (true, true) => Some(ToolError::outcome_unknown(
                "This call follows one whose approval may have been used before",
            )),
            (true, false) => {
                cancelled("This call was not started now: an earlier one's approval was refused.")
            }
            (false, true) => cancelled(
                "This call did not run, because it is not known whether an earlier call took effect.",
            ),
            (false, false) => None,
        }
    }

    /// The arguments that a person [put in place](crate::Decision::ApproveWith) of the model's, as JSON text.
    pub fn edited_arguments(&self) -> Option<&str> {
        self.report.edited_arguments.as_deref()
    }

    /// This outcome as a model should read it, which is with a note of any [edit](Self::edited_arguments).
    pub fn for_model(&self) -> Cow<'_, Self> {
        let Some(edited) = self.edited_arguments() else { return Cow::Borrowed(self) };
        let note = format!("The user changed the arguments of this call to {edited}.");
        let mut told = match &self.error {
            Some(error) => Self::from(error.clone().prefixed(&note)),
            None => {
                let members = self.json.strip_suffix('}').unwrap_or_default();
                Self { json: format!(r#"{members},"user_changed_arguments_to":{edited}}}"#), ..self.clone() }
            }
        };
        if let Some(content) = &mut told.content {
            content.prepend(Block::text(note));
        }
        told.report.edited_arguments = None;
        Cow::Owned(told)
    }
}

/// Two outcomes are equal if a model would read the same in them.
impl PartialEq for Outcome {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
            && self.content == other.content
            && self.edited_arguments() == other.edited_arguments()
    }
}

impl Eq for Outcome {}

impl From<ToolError> for Outcome {
    fn from(error: ToolError) -> Self {
        let json = serde_json::json!({"ok": false, "error": error}).to_string();
        Self {
            json,
            content: None,
            error: Some(error),
            envelope: Envelope::Omitted,
            report: Report::default(),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}
