//! The tools that end the assistant's turn.

use rusqlite::{OptionalExtension, params};
use schemars::JsonSchema;
use serde::Serialize;
use tool_core::{Context, OrToolError, ToolError, agent_tool};

use crate::Database;
use crate::catalog::Gift;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Recommendation {
    gift: Gift,
    reason: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Ticket {
    ticket_id: u32,
}

/// Shows the user your final pick, with its name and price. Use it once you have settled on one gift.
#[agent_tool(read_only, closed_world, ends_turn, tags("control"))]
pub(crate) fn finish_recommendation(
    /// The `id` from an earlier result.
    gift_id: u32,
    /// Why it suits the recipient, addressed to the user.
    #[arg(min_len = 1, max_len = 500)]
    reason: String,
    #[state] database: &Database,
) -> Result<Recommendation, ToolError> {
    // The name and price come from the catalogue, so the model cannot make them up.
    let in_stock = "SELECT * FROM gifts WHERE id = ?1 AND stock > 0";
    let gift = database
        .with(|sqlite| sqlite.query_row(in_stock, [gift_id], Gift::from_row).optional())?
        .or_tool_error("GIFT_NOT_FOUND", "No gift in stock has this id.")?;
    Ok(Recommendation { gift, reason })
}

/// Passes the conversation to the shop's staff. Use it when the user asks for a person, or no other tool can help.
#[agent_tool(closed_world, ends_turn, tags("control"))]
pub(crate) fn handoff_to_human(
    /// What the user needs and what was tried, so that they need not repeat it.
    #[arg(min_len = 1, max_len = 2000)]
    summary: &str,
    #[state] database: &Database,
    #[context] context: &Context,
) -> Result<Ticket, ToolError> {
    let insert = "INSERT INTO tickets (principal, summary) VALUES (?1, ?2) RETURNING id";
    let values = params![context.get_principal(), summary];
    Ok(Ticket { ticket_id: database.with(|sqlite| sqlite.query_row(insert, values, |row| row.get(0)))? })
}
