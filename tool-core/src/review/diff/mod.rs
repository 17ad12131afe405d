//! Grades what changed between two sets of definitions.

mod compare;
mod containment;
mod example;
mod guards;
mod pairs;
mod render;
mod wording;

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use crate::Definition;
use crate::json::text::code;
use compare::Side;

/// How much a change matters, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// A tool is gone, arguments that were accepted no longer are, or a result may hold what it could not.
    Breaking,
    /// A description, default, effect or guard changed.
    Review,
    /// Anything else.
    Compatible,
}

/// One difference in one tool.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The tool's name.
    pub tool: String,
    /// An argument such as `lines[].quantity`, a part of the result such as `returns.total`, or empty.
    pub path: String,
    /// How much it matters.
    pub severity: Severity,
    /// What changed, in words that are safe to print in a terminal and in Markdown.
    pub message: String,
    /// Arguments that the old schema accepts and the new one refuses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    /// Whether a guard now lets through more than it did.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub weakens_guard: bool,
}

impl Change {
    fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self {
            tool: String::new(),
            path: String::new(),
            severity,
            message: message.into(),
            example: None,
            weakens_guard: false,
        }
    }
}

/// Every change, the most serious first. It displays as text, and with `{:#}` in colour.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The changes.
    pub changes: Vec<Change>,
}

impl Diff {
    /// Whether any change is [`Severity::Breaking`].
    pub fn is_breaking(&self) -> bool {
        self.changes.iter().any(|change| change.severity == Severity::Breaking)
    }
}

/// Compares two sets of tools by name.
///
/// Whether one schema accepts all that another does is proven, and what cannot be proven counts as breaking.
/// An object that lists `properties` and is silent on `additionalProperties` counts as closed.
///
/// ```
/// use serde_json::json;
/// use tool_core::{Definition, review};
///
/// let with_maximum = |maximum: u8| {
///     let limit = json!({"type": "integer", "maximum": maximum});
///     [Definition::from_mcp(&json!({"name": "list", "inputSchema": {"type": "object", "properties": {"limit": limit}}}))]
/// };
/// let diff = review::diff(&with_maximum(100), &with_maximum(10));
/// assert!(diff.is_breaking());
/// assert_eq!(diff.changes[0].message, "`limit`: maximum lowered from 100 to 10");
/// assert_eq!(diff.changes[0].example, Some(json!({"limit": 11})));
/// ```
pub fn diff(old: &[Definition], new: &[Definition]) -> Diff {
    // `jsonschema` compares schemas by deep recursion. Only the pages that it touches take memory.
    crate::schema::with_stack(256 << 20, || compare_tools(old, new))
}

fn compare_tools(old: &[Definition], new: &[Definition]) -> Diff {
    fn by_name(tools: &[Definition]) -> HashMap<&str, &Definition> {
        tools.iter().map(|tool| (tool.name(), tool)).collect()
    }
    let (before, after) = (by_name(old), by_name(new));
    let added = || new.iter().filter(|tool| !before.contains_key(tool.name()));
    let successors: HashMap<&str, &str> = added().map(|tool| (tool.description(), tool.name())).collect();

    let kept_or_removed =
        old.iter().map(|tool| match (after.get(tool.name()), successors.get(tool.description())) {
            (Some(now), _) => (tool, changes(tool, now)),
            (None, Some(name)) if !tool.description().is_empty() => (
                tool,
                vec![Change::new(Severity::Breaking, format!("tool removed, or renamed to {}", code(name)))],
            ),
            (None, _) => (tool, vec![Change::new(Severity::Breaking, "tool removed")]),
        });
    let added = added().map(|tool| {
        let mut changes = vec![Change::new(Severity::Compatible, "tool added")];
        changes.extend(compare::schemas(Side::Arguments, tool.parameters(), tool.parameters()));
        (tool, changes)
    });
    let mut changes: Vec<Change> = kept_or_removed
        .chain(added)
        .flat_map(|(tool, changes)| {
            changes.into_iter().map(|change| Change { tool: tool.name().to_owned(), ..change })
        })
        .collect();
    changes.sort_by(|a, b| {
        (a.severity, !a.weakens_guard, &a.tool).cmp(&(b.severity, !b.weakens_guard, &b.tool))
    });
    Diff { changes }
}

fn changes(old: &Definition, new: &Definition) -> Vec<Change> {
    let mut changes = guards::changes(old, new);
    changes.extend(compare::schemas(Side::Arguments, old.parameters(), new.parameters()));
    match (old.success_schema(), new.success_schema()) {
        (Some(old), Some(new)) => changes.extend(compare::schemas(Side::Result, &old, &new)),
        (Some(_), None) => changes
            .push(Change::new(Severity::Breaking, "result schema removed, so a result may hold anything")),
        (None, Some(_)) => changes.push(Change::new(Severity::Compatible, "result schema added")),
        (None, None) => {}
    }
    changes
}
