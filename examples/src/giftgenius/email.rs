//! The tool that writes to people.

use schemars::JsonSchema;
use serde::Serialize;
use tool_core::{ToolError, agent_tool};

use crate::Database;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Queued {
    email_id: u32,
}

/// Sends a plain-text email, such as a greeting or a list of ideas. Use it only when the user asks for one.
#[agent_tool(
    tags("email"),
    rate_limit = "10/hour",
    confirm = "Send \"{subject}\" to {to}, saying \"{body}\"?"
)]
pub(crate) fn send_email(
    /// The recipient's email address.
    #[arg(format = "email", max_len = 254)]
    to: &str,
    /// What the email is about, on one line.
    #[arg(max_len = 150, pattern = r"^[^\r\n]+$")]
    subject: &str,
    /// The message, without markup.
    #[arg(min_len = 1, max_len = 2000)]
    body: &str,
    /// Any text that is unique to this email. Send the same one when you retry.
    #[arg(idempotency_key, rename = "idempotency_key", max_len = 100)]
    _key: &str,
    #[state] database: &Database,
) -> Result<Queued, ToolError> {
    let insert = "INSERT INTO outbox (recipient, subject, body) VALUES (?1, ?2, ?3) RETURNING id";
    let email_id = database.with(|sqlite| sqlite.query_one(insert, [to, subject, body], |row| row.get(0)))?;
    Ok(Queued { email_id })
}
