//! Finds design mistakes in tool definitions.

mod arguments;
mod choices;
mod effects;
mod form;
mod leaks;
mod overlap;
mod power;
mod purpose;
mod report;
mod rules;
mod secrets;
mod subject;
mod verbs;

pub use report::{Finding, Level, Lint};
use rules::{Check, RULES};
use subject::Subject;

use crate::Definition;

/// Checks tools for mistakes that make a model choose or call them badly, or that make a call dangerous.
///
/// Findings come in the order of the tools, at most one for each tool and rule. A rule that a tool
/// [allows](crate::Tool::allow) is not reported for it.
///
/// ```
/// use tool_core::{agent_tool, review, tools};
///
/// /// Does something.
/// #[agent_tool(read_only)]
/// async fn func1() -> u32 {
///     1
/// }
///
/// let lint = review::lint(&tools![func1].definitions());
/// let rules: Vec<_> = lint.findings.iter().map(|finding| finding.rule).collect();
/// assert_eq!(rules, ["vague-name", "vague-description"]);
/// ```
pub fn lint(definitions: &[Definition]) -> Lint {
    lint_except(definitions, |_, _| false)
}

/// As [`lint`], where a tool also allows each rule for which `is_exempt(tool, rule)` holds.
pub(crate) fn lint_except(definitions: &[Definition], is_exempt: impl Fn(&str, &str) -> bool) -> Lint {
    let tools: Vec<Subject<'_>> = definitions.iter().map(Subject::new).collect();
    let mut found = Vec::new();
    for rule in RULES {
        let allows = |tool: &Subject<'_>| {
            tool.options().allow.iter().any(|name| name == rule.name)
                || is_exempt(tool.definition.name(), rule.name)
        };
        let checked: Vec<_> = tools.iter().enumerate().filter(|(_, tool)| !allows(tool)).collect();
        let messages: Vec<Option<String>> = match rule.check {
            Check::Each(check) => checked.iter().map(|(_, tool)| check(tool)).collect(),
            Check::Pairs(check) => check(&checked.iter().map(|(_, tool)| *tool).collect::<Vec<_>>()),
            Check::All(check) => {
                let message = check(&tools).filter(|_| checked.len() == tools.len());
                found.extend(message.map(|message| (tools.len(), rule.finding("*", message))));
                continue;
            }
        };
        for ((position, tool), message) in checked.into_iter().zip(messages) {
            found.extend(message.map(|message| (position, rule.finding(tool.definition.name(), message))));
        }
    }
    found.sort_by_key(|(position, _)| *position);
    Lint { findings: found.into_iter().map(|(_, finding)| finding).collect() }
}

/// The name of every rule of [`lint`].
///
/// ```
/// assert!(tool_core::review::lint_rules().any(|rule| rule == "vague-name"));
/// ```
pub fn lint_rules() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|rule| rule.name)
}
