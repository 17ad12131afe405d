//! Fixtures that the tests share.

#[cfg(doctest)]
mod docs;
pub mod durable;
pub mod foreign;
pub mod histories;
pub mod plain_calls;
pub mod random;
pub mod repricing;
pub mod served;
#[cfg(unix)]
pub mod servers;
pub mod slow;
pub mod streams;
pub mod zoo;
