//! Which tools a request lists, where the model can search for the others.

use crate::Definition;

/// Whether `tool` is listed without having been found.
pub(super) fn is_always_listed(tool: &Definition) -> bool {
    tool.options().finds_tools || tool.options().ends_turn
}
