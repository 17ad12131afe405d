//! The data that every other module speaks in.

pub(crate) mod annotations;
pub(crate) mod approval;
pub mod codes;
pub(crate) mod content;
pub(crate) mod context;
pub(crate) mod definition;
pub(crate) mod enforced;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod limits;
mod mcp_form;
pub(crate) mod outcome;
pub(crate) mod patch;
pub(crate) mod repairs;
pub(crate) mod result_schema;
pub(crate) mod saved;

/// The rules about options, which the macros apply at compile time and `build()` applies again. Their one
/// source is `tool-macros/src/rules.rs`: a macro crate can export only macros, so this one pastes it here.
pub(crate) mod rules {
    tool_core_macros::option_rules!();
}
