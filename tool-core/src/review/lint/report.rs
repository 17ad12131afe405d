//! What the lint found, as data and as text.

use std::fmt;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::json::text::{ECHO, clip, code, counted};

/// What [`lint`](super::lint) found. It prints as plain text, and with `{:#}` in colour.
///
/// ```
/// let lint = tool_core::review::lint(&[]);
/// assert_eq!(lint.to_string(), "0 errors, 0 warnings");
/// assert_eq!(serde_json::to_string(&lint)?, r#"{"findings":[]}"#);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Lint {
    /// In the order of the tools. Those about the whole set come last.
    pub findings: Vec<Finding>,
}

/// One mistake in one tool.
///
/// ```
/// use tool_core::{Definition, review};
///
/// let tool = serde_json::json!({"name": "get_uptime", "inputSchema": {"type": "object"}});
/// let finding = &review::lint(&[Definition::from_mcp(&tool)]).findings[0];
/// assert_eq!((finding.tool.as_str(), finding.rule), ("get_uptime", "vague-description"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The tool's name, not escaped, or `*` for the whole set.
    pub tool: String,
    /// One of [`lint_rules`](super::lint_rules).
    pub rule: &'static str,
    /// How sure and how serious it is.
    pub level: Level,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: String,
}

/// How sure and how serious a finding is.
///
/// ```
/// assert_eq!(serde_json::json!(tool_core::review::Level::Warning), "warning");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    /// Certainly wrong or dangerous.
    Error,
    /// Probably a mistake.
    Warning,
}

impl Lint {
    /// Whether any finding is an error.
    ///
    /// ```
    /// use tool_core::{Definition, review};
    ///
    /// let tool = serde_json::json!({"name": "files.read", "inputSchema": {"type": "object"}});
    /// assert!(review::lint(&[Definition::from_mcp(&tool)]).has_errors());
    /// ```
    pub fn has_errors(&self) -> bool {
        self.count(Level::Error) > 0
    }

    fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}

impl fmt::Display for Lint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let coloured = f.alternate();
        let style = |style: Style| if coloured { style.bold() } else { Style::new() };
        let bold = style(Style::new());
        for Finding { tool, rule, level, message, help } in &self.findings {
            let (level, colour) = match level {
                Level::Error => ("error", style(AnsiColor::Red.on_default())),
                Level::Warning => ("warning", style(AnsiColor::Yellow.on_default())),
            };
            let tool = if tool == "*" { "all tools".to_owned() } else { code(&clip(tool, ECHO)) };
            writeln!(f, "{colour}{level}[{rule}]{colour:#} {bold}{tool}{bold:#}: {message}")?;
            writeln!(f, "  help: {help}\n")?;
        }
        let errors = counted(self.count(Level::Error), "error");
        write!(f, "{bold}{errors}, {}{bold:#}", counted(self.count(Level::Warning), "warning"))
    }
}
