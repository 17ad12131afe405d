//! What the MCP server needs of a registry beyond its public methods.

use std::any::Any;

use super::Registry;
use crate::{Definition, Outcome, PendingApproval, ToolError};

impl Registry {
    /// The tool called `name`, with a `T` that lasts as long as the registry.
    pub(crate) fn with_memo<T: Any + Send + Sync + Default>(&self, name: &str) -> Option<(&Definition, &T)> {
        self.entry(name).map(|entry| (&entry.definition, entry.memos.get()))
    }

    /// Whether `arguments`, once repaired, are those that `pending` is for.
    pub fn is_same_call(&self, pending: &PendingApproval, arguments: &str) -> bool {
        let repaired = self.entry(pending.tool()).and_then(|entry| {
            entry
                .handler
                .check(arguments, &self.0.settings, entry.env(&crate::Context::new()))
                .and_then(|checked| entry.handler.fix_defaults(&checked.text))
                .ok()
        });
        repaired.is_some_and(|sent| crate::json::same(&sent, pending.arguments()))
    }

    /// `error` as the model may see it.
    pub fn refusal(&self, error: ToolError) -> Outcome {
        self.failure(None, error)
    }
}
