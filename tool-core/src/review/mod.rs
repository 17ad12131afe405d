//! Reviews tool definitions: what a change breaks, and what is badly designed.

mod diff;
pub(crate) mod lint;
mod load;
#[cfg(feature = "snapshot")]
pub(crate) mod snapshot;

pub use diff::{Change, Diff, Severity, diff};
pub use lint::{Finding, Level, Lint, lint, lint_rules};
pub use load::{LoadError, load};
