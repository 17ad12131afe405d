//! From Rust types and their docs to schemas.

pub(crate) mod docs;
pub(crate) mod hidden;
pub(crate) mod parameters;
pub(crate) mod returns;
mod root;
mod rustdoc;
mod shadow;
mod trial;
pub(crate) mod unshown;

pub(crate) use trial::Retrial;
