//! From Rust types and their docs to schemas.

pub(crate) mod docs;
pub(crate) mod parameters;
pub(crate) mod returns;
mod rustdoc;
mod shadow;
mod trial;
