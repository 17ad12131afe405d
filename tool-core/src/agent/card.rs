//! A call that waits, as a person is shown it.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{PendingApproval, ToolError, UnmentionedArgument};

/// What a person needs in order to answer a [`PendingApproval`]. It has no signature, so it cannot resume a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApprovalCard {
    /// What [`answer`](super::Conversation::answer) takes.
    pub id: String,
    /// The call's id.
    pub call_id: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// The question.
    pub question: String,
    /// The arguments that the question does not show. Show them with it.
    pub unmentioned: Vec<UnmentionedArgument>,
    /// All of the arguments as JSON text, from which an edit starts.
    pub arguments: String,
    /// Whether it waits for an [external tool](crate::Tool::external)'s result, and not for a yes.
    pub awaits_result: bool,
    /// As [`PendingApproval::form`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<serde_json::Value>,
    /// Why the last answer was not taken, such as what is wrong with an edit. It is text to show with the question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// When it can no longer be answered, in milliseconds since 1970.
    pub expires_at_ms: u64,
}

impl From<&PendingApproval> for ApprovalCard {
    fn from(pending: &PendingApproval) -> Self {
        let expiry = pending.expires_at().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self {
            id: pending.id().to_owned(),
            call_id: pending.call_id().map(str::to_owned),
            tool: pending.tool().to_owned(),
            question: pending.question().to_owned(),
            unmentioned: pending.unmentioned(),
            arguments: pending.arguments().to_owned(),
            awaits_result: pending.awaits_result(),
            form: pending.form(),
            problem: None,
            expires_at_ms: expiry.as_millis() as u64,
        }
    }
}

/// Why an answer was refused, for the person who gave it. A validation error's own message speaks to the model.
pub(super) fn problem(refusal: &ToolError) -> String {
    if refusal.issues().is_empty() {
        return refusal.get_user_message().unwrap_or(refusal.message()).to_owned();
    }
    let mut text = "The arguments are not valid.".to_owned();
    for issue in refusal.issues() {
        text.push('\n');
        text.push_str(format!("{} {}", issue.path, issue.message).trim_start());
    }
    text
}
