//! Tools for notes, which each tenant keeps apart.

use std::collections::HashMap;
use std::sync::Mutex;

use tool_core::{Tools, agent_tool, tools};

/// Whose data a call works on. The host puts it in the context, where the model cannot set it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tenant(pub String);

/// Every tenant's notes.
#[derive(Debug, Default)]
pub struct Notes(Mutex<HashMap<Tenant, Vec<String>>>);

/// Saves a note.
#[agent_tool]
async fn add_note(
    /// What to remember.
    text: String,
    #[context] tenant: &Tenant,
    #[state] notes: &Notes,
) {
    notes.0.lock().unwrap().entry(tenant.clone()).or_default().push(text);
}

/// Lists the saved notes, oldest first.
#[agent_tool(read_only)]
async fn list_notes(#[context] tenant: &Tenant, #[state] notes: &Notes) -> Vec<String> {
    notes.0.lock().unwrap().get(tenant).cloned().unwrap_or_default()
}

/// The tools, which need [`Notes`] as state and a [`Tenant`] in the context.
pub fn tools() -> Tools {
    tools![add_note, list_notes]
}
