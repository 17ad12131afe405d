//! Grades what changed between two sets of definitions.

mod aside;
mod compare;
mod complexity;
mod containment;
mod exact;
mod example;
mod growth;
mod guards;
mod keys;
mod pairs;
mod reader;
mod renames;
mod render;
mod repairs;
mod results;
mod schemas;
mod spelling;
mod wording;

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use serde_json::Value;

use crate::Definition;
use crate::json::text::{code, counted};

/// How much a change matters, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// A tool is gone, arguments that were accepted no longer are, or a result may hold what it could not.
    Breaking,
    /// A description, default, effect or guard changed, a call means something else, or an optional result field is gone.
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
    /// Arguments that the old tool takes and the new one refuses, even after repairs.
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
/// So does a change in a part that is too complex to try, unless it plainly takes no less.
/// An object that lists `properties` and is silent on `additionalProperties` counts as closed. Where the new
/// tool is this crate's, a call that it repairs is not broken. A tool that seems renamed is compared with its successor.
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
    let removed = old.iter().filter(|tool| !after.contains_key(tool.name())).collect();
    let added: Vec<_> = new.iter().filter(|tool| !before.contains_key(tool.name())).collect();
    let successors = renames::guess(removed, added.clone());

    let (mut changes, mut closed) = (Vec::new(), Vec::new());
    let mut report = |tool: &Definition, found: Vec<Change>| {
        changes.extend(found.into_iter().map(|change| Change { tool: tool.name().to_owned(), ..change }));
    };
    for tool in old {
        let now = match (after.get(tool.name()), successors.get(tool.name())) {
            (Some(now), _) => now,
            (None, Some(successor)) => {
                let message = format!("tool removed, or renamed to {}", code(successor.name()));
                report(tool, vec![Change::new(Severity::Breaking, message)]);
                successor
            }
            (None, None) => {
                report(tool, vec![Change::new(Severity::Breaking, "tool removed")]);
                continue;
            }
        };
        let arguments = schemas::arguments(tool, now);
        report(now, [guards::changes(tool, now), arguments.changes, schemas::results(tool, now)].concat());
        if arguments.closes_an_object {
            closed.push(*now);
        }
    }
    let compared: HashSet<&str> = successors.values().map(|tool| tool.name()).collect();
    for tool in added {
        report(tool, vec![Change::new(Severity::Compatible, "tool added")]);
        if !compared.contains(tool.name()) {
            // This finds an invalid schema.
            report(tool, schemas::arguments(tool, tool).changes);
        }
    }
    // Moving a server to this crate closes every object, which is one decision and so one line.
    if let Some(first) = closed.iter().min_by_key(|tool| tool.name()) {
        let others = match closed.len() - 1 {
            0 => String::new(),
            count => format!(", here and in {}", counted(count, "other tool")),
        };
        let message = format!("arguments: unknown keys are now refused{others}");
        report(first, vec![Change::new(Severity::Review, message)]);
    }
    changes.sort_by(|a, b| {
        (a.severity, !a.weakens_guard, &a.tool).cmp(&(b.severity, !b.weakens_guard, &b.tool))
    });
    Diff { changes }
}
