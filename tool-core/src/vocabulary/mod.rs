//! The data that every other module speaks in.

pub(crate) mod approval;
pub mod codes;
pub(crate) mod content;
pub(crate) mod context;
pub(crate) mod definition;
pub(crate) mod error;
pub(crate) mod limits;
mod mcp_form;
pub(crate) mod outcome;
pub(crate) mod patch;
