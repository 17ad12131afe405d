//! Fixtures that the tests share.

#[cfg(doctest)]
mod docs;
pub mod random;
pub mod zoo;
