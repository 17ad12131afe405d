//! Goes over arguments that the reader refused: repairs what has one lossless reading, and lists the rest.

mod containers;
mod scalars;
mod unions;

use jiter::{Jiter, JiterError, Peek};
use serde_json::Value;

use super::rules::union::backtrack_budget;
use super::rules::{ANYTHING, Kinds, Rules, ValueRule, Violation};
use super::{Settings, explain};
use crate::json::{self, Path};
use crate::{Issue, Repair, RepairKind, ToolError, codes};

const LISTED_ISSUES: usize = 10;
const LISTED_REPAIRS: usize = 100;

/// Arguments that fit their schema.
pub(crate) struct Repaired {
    pub(crate) text: String,
    pub(crate) repairs: Vec<Repair>,
}

/// Makes `text` fit `rules`, or says why it cannot.
pub(crate) fn repair(text: &str, rules: &Rules, settings: &Settings) -> Result<Repaired, ToolError> {
    let mut repairer = Repairer::new(text, rules, settings);
    let (root, path) = (&rules[rules.root], Path::default());
    let decoded =
        text.trim_start().starts_with('"').then(|| serde_json::from_str::<String>(text).ok()).flatten();
    let text = match &decoded {
        Some(inner) if inner.trim_start().starts_with('{') => {
            repairer.repair(&path, RepairKind::Decoded);
            inner
        }
        _ if matches!(text.trim(), "" | "null") => {
            repairer.repair(&path, RepairKind::EmptyArguments);
            "{}"
        }
        _ => text,
    };
    let mut source = Source::new(text);
    repairer.value(&mut source, root, &path)?;
    source.read(Jiter::finish)?;

    let Repairer { out, issues, repairs, .. } = repairer;
    if issues.total > 0 {
        return Err(ToolError::invalid(issues.first, issues.total));
    }
    if let Some(whole) = &rules.whole {
        whole.check(&json::parse(&out).map_err(ToolError::internal)?, LISTED_ISSUES)?;
    }
    Ok(Repaired { text: out, repairs: repairs.first })
}

impl Rules {
    /// Checks `text` as the value of the argument at `position`, and says what is wrong with it.
    pub(crate) fn check_argument(&self, position: usize, text: &str) -> Result<(), String> {
        let settings = Settings::default();
        let mut repairer = Repairer::new(text, self, &settings);
        let rule = &self[self[self.root].object.properties[position].rule];
        repairer
            .value(&mut Source::new(text), rule, &Path::default())
            .map_err(|error| error.message().to_owned())?;
        // A struct writes `null` for its `None`s, so that one repair is no mistake.
        let repair = repairer.repairs.first.iter().find(|repair| repair.kind != RepairKind::NullDropped);
        match (repairer.issues.first.first(), repair) {
            (Some(Issue { path, message }), _) if path.is_empty() => Err(message.clone()),
            (Some(Issue { path, message }), _) => Err(format!("is invalid: `{path}` {message}")),
            (None, Some(_)) => Err(format!("must be written as {}, got {text}", repairer.out)),
            (None, None) => Ok(()),
        }
    }
}

/// The text being repaired: the call's, or a string in it that holds JSON.
#[derive(Clone)]
struct Source<'t> {
    json: Jiter<'t>,
    text: &'t str,
}

impl<'t> Source<'t> {
    fn new(text: &'t str) -> Self {
        Self { json: Jiter::new(text.as_bytes()), text }
    }

    fn read<'s, T>(
        &'s mut self,
        step: impl FnOnce(&'s mut Jiter<'t>) -> Result<T, JiterError>,
    ) -> Result<T, ToolError> {
        let text = self.text;
        step(&mut self.json).map_err(|error| explain::malformed(&error, text))
    }

    fn position(&self) -> usize {
        self.json.current_index()
    }

    /// The text of the next value, without moving past it.
    fn next_text(&self) -> Option<&'t str> {
        let mut ahead = self.clone();
        ahead.json.next_skip().ok()?;
        Some(ahead.since(self.position()))
    }

    fn since(&self, start: usize) -> &'t str {
        &self.text[start..self.position()]
    }
}

/// A count of events, of which only the first few are worth writing out.
struct Log<T> {
    first: Vec<T>,
    total: usize,
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self { first: Vec::new(), total: 0 }
    }
}

impl<T> Log<T> {
    fn add(&mut self, listed: usize, entry: impl FnOnce() -> T) {
        if self.total < listed {
            self.first.push(entry());
        }
        self.total += 1;
    }

    /// Takes out what was added since the count was `total`.
    fn split_off(&mut self, total: usize) -> Self {
        let later =
            Self { first: self.first.split_off(total.min(self.first.len())), total: self.total - total };
        self.total = total;
        later
    }

    fn rejoin(&mut self, later: Self) {
        self.first.extend(later.first);
        self.total += later.total;
    }
}

/// Its methods fail only for what ends the call at once: malformed JSON, or a limit.
struct Repairer<'a> {
    rules: &'a Rules,
    settings: &'a Settings,
    /// The repaired text, which means nothing once there is an issue.
    out: String,
    issues: Log<Issue>,
    repairs: Log<Repair>,
    depth: usize,
    backtrack_left: usize,
    scratch: Value,
}

impl<'a> Repairer<'a> {
    fn new(text: &str, rules: &'a Rules, settings: &'a Settings) -> Self {
        Self {
            rules,
            settings,
            out: String::with_capacity(text.len()),
            issues: Log::default(),
            repairs: Log::default(),
            depth: 0,
            backtrack_left: backtrack_budget(text),
            scratch: Value::Null,
        }
    }

    fn value(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        let peek = source.read(Jiter::peek)?;
        if peek == Peek::Null && rule.has_unlisted_null {
            self.repair(path, RepairKind::NullDropped);
        }
        if let Some(union) = &rule.union {
            return self.union(source, rule, union, path);
        }
        match peek {
            Peek::String => self.string(source, rule, path),
            _ if !rule.kinds.admits(Kinds::of(peek)) => self.refuse(source, rule, path),
            Peek::Array | Peek::Object => self.container(source, rule, path),
            Peek::Null | Peek::True | Peek::False => self.literal(source, rule, path),
            _ => self.number(source, rule, path),
        }
    }

    /// Reports that the next value is of the wrong kind altogether.
    fn refuse(
        &mut self,
        source: &mut Source<'_>,
        rule: &ValueRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        let written = self.skip(source, path)?;
        self.write(rule, Err(Violation::Kind), written, path);
        Ok(())
    }

    /// Leaves the next value out, though it must be well formed, and gives its text.
    fn skip<'t>(&mut self, source: &mut Source<'t>, path: &Path<'_>) -> Result<&'t str, ToolError> {
        source.read(Jiter::peek)?;
        let (start, out, issues, repairs) =
            (source.position(), self.out.len(), self.issues.total, self.repairs.total);
        self.value(source, &self.rules[ANYTHING], path)?;
        self.out.truncate(out);
        self.issues.split_off(issues);
        self.repairs.split_off(repairs);
        Ok(source.since(start))
    }

    /// Copies a scalar, and reports what its check found.
    fn write(
        &mut self,
        rule: &ValueRule,
        checked: Result<(), Violation<'_>>,
        written: &str,
        path: &Path<'_>,
    ) {
        let rules = self.rules;
        match checked {
            Ok(()) => self.out.push_str(written),
            Err(violation) => self.issue(path, || explain::violation(rules, rule, violation, written)),
        }
    }

    fn issue(&mut self, path: &Path<'_>, message: impl FnOnce() -> String) {
        self.issues.add(LISTED_ISSUES, || Issue { path: path.to_string(), message: message() });
    }

    fn repair(&mut self, path: &Path<'_>, kind: RepairKind) {
        self.repairs.add(LISTED_REPAIRS, || Repair { path: path.to_string(), kind });
    }
}

fn too_large(message: String) -> ToolError {
    ToolError::new(codes::INPUT_TOO_LARGE, message)
}
