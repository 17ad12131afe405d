//! Fixtures that the tests share.

#[cfg(doctest)]
mod docs;
pub mod foreign;
pub mod random;
pub mod repricing;
pub mod served;
pub mod zoo;
