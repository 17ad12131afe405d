//! The words of approval: what is asked, what is answered, and what waits for an answer.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Context, ToolError};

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
    /// The arguments, validated and repaired.
    pub arguments: Value,
    /// Who calls.
    pub context: Context,
}

/// An approver's answer. `true` and `false` convert to the first two.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Run this one call.
    Approve,
    /// Answer `DECLINED`.
    Decline,
    /// Answer `DECLINED`, with this reason for the model.
    DeclineWith(String),
    /// Answer later: the outcome holds a [`PendingApproval`].
    Defer,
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
    pub(crate) signature: String,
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

    /// The arguments that will run, as JSON text.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// The question for a person.
    pub fn question(&self) -> &str {
        &self.question
    }

    /// The question, then a line for each argument that it leaves out.
    pub fn prompt(&self) -> String {
        self.question.clone()
    }

    /// Who made the call. It can only be resumed as this principal.
    pub fn principal(&self) -> Option<&str> {
        self.principal.as_deref()
    }

    /// When it can no longer be approved.
    pub fn expires_at(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.expires_at_ms)
    }
}
