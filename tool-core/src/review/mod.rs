//! Reviews tool definitions: what a change breaks, and what is badly designed.

mod diff;
mod load;
#[cfg(feature = "snapshot")]
pub(crate) mod snapshot;

pub use diff::{Change, Diff, Severity, diff};
pub use load::{LoadError, load};
