//! Fixtures that the tests share.

pub mod random;
pub mod zoo;
