//! The words of approval: what is asked, what is answered, and what waits for an answer.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::text::printable;
use crate::{Context, Outcome, ToolError, json};

/// What a `confirm_with` function decides about one call.
///
/// The function takes the tool's parameters, each by reference, and may be `async`.
///
/// ```
/// use tool_core::{Confirm, agent_tool};
///
/// /// Refunds part of an order.
/// #[agent_tool(confirm_with = large_refunds)]
/// async fn refund(cents: u32) {}
///
/// fn large_refunds(cents: &u32) -> Confirm {
///     match cents {
///         ..=1_000 => Confirm::Allow,
///         ..=100_000 => Confirm::ask(format!("Refund {cents} cents?")),
///         _ => Confirm::refuse("Refunds this large need a support ticket."),
///     }
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Confirm {
    /// Run it without asking.
    Allow,
    /// Ask this question first. It is escaped to one line, since it may hold the model's text.
    Ask(String),
    /// Do not run it, and answer with this error.
    Refuse(ToolError),
}

impl Confirm {
    /// Ask `question` first.
    pub fn ask(question: impl Into<String>) -> Self {
        Self::Ask(question.into())
    }

    /// Answer `FORBIDDEN`, with `reason` for the model.
    pub fn refuse(reason: impl Into<String>) -> Self {
        Self::Refuse(ToolError::new(crate::codes::FORBIDDEN, reason))
    }
}

/// One call that an approver is asked about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The tool's name.
    pub tool: String,
    /// The question for a person. Argument text in it is escaped, and cannot add lines.
    pub question: String,
    /// The arguments that the question does not show.
    pub unmentioned: Vec<UnmentionedArgument>,
    /// The arguments, validated and repaired, with their defaults. An integer that a `Value` would round, as a large
    /// `u128`, is a string of its digits.
    pub arguments: Value,
    /// The JSON Schema of the form to show, if it asks for [arguments](crate::Tool::ask_argument) and not for a yes.
    pub form: Option<Value>,
    /// Who calls.
    pub context: Context,
}

impl ApprovalRequest {
    /// All that a person should see: the question, then a line for each argument that it leaves out.
    pub fn prompt(&self) -> String {
        prompt(&self.question, &self.unmentioned)
    }
}

/// An argument that will run, though the question does not show it. Both parts are escaped to one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UnmentionedArgument {
    /// Its name, in quotes unless it is a plain word.
    pub name: String,
    /// Its whole value as JSON, with each number exactly as it was sent.
    pub value: String,
}

pub(crate) fn unmentioned(arguments: &str, mentioned: &[String]) -> Vec<UnmentionedArgument> {
    let left_out =
        json::members(arguments).filter(|member| !mentioned.iter().any(|name| *name == member.name));
    let shown = left_out.map(|json::Member { name, text }| {
        let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
        let name = if is_word { printable(&name) } else { printable(&Value::from(name).to_string()) };
        UnmentionedArgument { name, value: written_for_person(text) }
    });
    shown.collect()
}

fn prompt(question: &str, unmentioned: &[UnmentionedArgument]) -> String {
    let lines = unmentioned.iter().map(|argument| format!("\n  {}: {}", argument.name, argument.value));
    std::iter::once(question.to_owned()).chain(lines).collect()
}

/// Well-formed JSON on one line, with only the escapes that it needs, and its numbers untouched.
pub(crate) fn written_for_person(mut rest: &str) -> String {
    let mut written = String::with_capacity(rest.len());
    loop {
        let (between_strings, from_string) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        written.extend(between_strings.split_ascii_whitespace());
        let mut json = jiter::Jiter::new(from_string.as_bytes());
        let Ok(text) = json.next_str() else { return printable(&written) };
        written.push_str(&Value::from(text).to_string());
        rest = &from_string[json.current_index()..];
    }
}

/// An approver's answer. `true` and `false` convert to the first two.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run this one call.
    Approve,
    /// Run it with these arguments in place of all of the model's. They are validated and pass every other guard,
    /// and the model is told of the edit. If they are invalid, nothing runs and the approval stays open.
    ///
    /// To a question with a [form](PendingApproval::form), this is the filled form, and the model's arguments stay.
    ApproveWith(Value),
    /// The result of a call to an [external tool](crate::Tool::external).
    Provide(Outcome),
    /// Answer `DECLINED`.
    Decline,
    /// Answer `DECLINED`, with this reason for the model.
    DeclineWith(String),
    /// Answer later: the outcome holds a [`PendingApproval`].
    Defer,
}

impl Decision {
    /// Whether it says no.
    pub fn is_decline(&self) -> bool {
        matches!(self, Self::Decline | Self::DeclineWith(_))
    }
}

impl From<bool> for Decision {
    fn from(approved: bool) -> Self {
        if approved { Self::Approve } else { Self::Decline }
    }
}

/// A call that waits for approval. Save it as JSON, and give it to [`resume`](crate::Registry::resume).
///
/// It is signed, so a change to any part makes it void. It is not encrypted, and holds the arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingApproval {
    pub(crate) version: u32,
    pub(crate) id: String,
    pub(crate) tool: String,
    /// As text, so that storing it cannot round a number or reorder a key.
    pub(crate) arguments: String,
    pub(crate) question: String,
    pub(crate) principal: Option<String>,
    pub(crate) call_id: Option<String>,
    pub(crate) expires_at_ms: u64,
    /// `None` in an approval from before these were recorded, whose arguments hold no defaults.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) terms: Option<Terms>,
    pub(crate) signature: String,
}

/// How an approval's arguments relate to its call and its question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// The digest of the arguments before their defaults were written in, which is what a key goes by.
    pub(crate) fingerprint: [u8; 32],
    /// The arguments that the question shows.
    pub(crate) mentioned: Vec<String>,
    /// The outline of the written defaults that run as their Rust values, if they still look the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) restorable: Option<String>,
    /// The digest of the tool's fixed arguments, if the approval leaves any out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fixed: Option<[u8; 32]>,
    /// The arguments as a person edited them, if an edit led to this question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) edited: Option<String>,
    /// Whether the call has been handed over to the host, which runs it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) awaits_result: bool,
    /// The schema of the form that is to be filled in. As text, so that storing it cannot reorder a key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) form: Option<String>,
}

impl PendingApproval {
    /// A random name for this approval, to store it under.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments that will run, as JSON text, with their defaults.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// The question for a person.
    pub fn question(&self) -> &str {
        &self.question
    }

    /// The arguments that the question does not show.
    pub fn unmentioned(&self) -> Vec<UnmentionedArgument> {
        unmentioned(&self.arguments, self.terms.as_ref().map_or(&[], |terms| &terms.mentioned))
    }

    /// All that a person should see: the question, then a line for each argument that it leaves out.
    pub fn prompt(&self) -> String {
        prompt(&self.question, &self.unmentioned())
    }

    /// The id that the provider or client gave the call.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// Who made the call. It can only be resumed as this principal.
    pub fn principal(&self) -> Option<&str> {
        self.principal.as_deref()
    }

    /// Whether it waits for an [external tool](crate::Tool::external)'s result, and not for a yes.
    pub fn awaits_result(&self) -> bool {
        self.terms.as_ref().is_some_and(|terms| terms.awaits_result)
    }

    /// The JSON Schema of the form to show, if it waits for [arguments](crate::Tool::ask_argument) and not for a yes.
    ///
    /// Answer with [`Decision::ApproveWith`] and the filled form.
    pub fn form(&self) -> Option<Value> {
        serde_json::from_str(self.terms.as_ref()?.form.as_ref()?).ok()
    }

    pub(crate) fn has_form(&self) -> bool {
        self.terms.as_ref().is_some_and(|terms| terms.form.is_some())
    }

    /// Refuses a result for a call that waits for a yes, and a yes for one that waits for a result.
    pub fn check_answer(&self, decision: &Decision) -> Result<(), ToolError> {
        let message = match (decision, self.awaits_result()) {
            (Decision::Provide(_), false) => "This call waits for an approval, and takes no result.",
            (Decision::Approve | Decision::ApproveWith(_), true) => {
                "This call waits for its result, not for an approval."
            }
            _ => return Ok(()),
        };
        Err(ToolError::new(crate::codes::VALIDATION_ERROR, message))
    }

    /// When it can no longer be approved.
    pub fn expires_at(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.expires_at_ms)
    }
}
