//! Reviews tool definitions: what a change breaks, and what is badly designed.

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($($part:literal),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(concat!($($part),+)).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod diff;
pub(crate) mod lint;
pub(crate) mod load;
pub(crate) mod sets;
#[cfg(feature = "snapshot")]
pub(crate) mod snapshot;
mod stale;

pub use diff::{Change, Diff, Severity, diff};
pub use lint::{Finding, Level, Lint, lint, lint_rules};
pub use load::{LoadError, load};

/// Says what `build()` would refuse in `tools`, if anything. Such a definition may lack some of its options, so a
/// review of it would mislead.
#[cfg(any(feature = "cli", feature = "snapshot"))]
pub(crate) fn problems(tools: &[crate::Definition]) -> Option<String> {
    let mut problems = Vec::new();
    for tool in tools {
        let name = crate::json::text::code(tool.name());
        problems.extend(tool.problems().iter().map(|problem| format!("tool {name}: {problem}")));
    }
    (!problems.is_empty()).then(|| problems.join("; "))
}
