//! Keeps a chat that waits for an approval, so that it survives a restart.

use giftgenius::Database;
use rusqlite::OptionalExtension;
use tool_core::ToolError;
use tool_core::agent::Conversation;

pub(super) fn load(database: &Database) -> Result<Option<Conversation>, ToolError> {
    let query = "SELECT conversation FROM paused_chat";
    let saved: Option<String> =
        database.with(|sqlite| sqlite.query_row(query, [], |row| row.get(0)).optional())?;
    Ok(saved.as_deref().map(serde_json::from_str).transpose()?)
}

/// Saves `conversation` if it is paused, and otherwise forgets the saved one.
pub(super) fn save(database: &Database, conversation: &Conversation) -> Result<(), ToolError> {
    let text = serde_json::to_string(conversation)?;
    let changed = database.with(|sqlite| match conversation.pending() {
        Some(_) => sqlite.execute("INSERT OR REPLACE INTO paused_chat VALUES (1, ?1)", [text]),
        None => sqlite.execute("DELETE FROM paused_chat", []),
    });
    changed.map(drop)
}
