//! Reviews tool definitions: what a change breaks, and what is badly designed.

mod lint;
mod load;

pub use lint::{Finding, Level, Lint, lint, lint_rules};
pub use load::{LoadError, load};
