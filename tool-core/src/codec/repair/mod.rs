//! Goes over arguments that the reader refused: repairs what has one lossless reading, and lists the rest.

mod containers;
mod lenient;
mod meaning;
mod neighbours;
mod rewrites;
mod scalars;
mod unions;
mod versions;

use std::borrow::Cow;

use foldhash::HashMap;
use jiter::{Jiter, JiterError, Peek};
use serde_json::Value;

use self::rewrites::Rewrite;
use self::unions::Choices;
use super::rules::{ANYTHING, Kinds, Rules, ValueRule, Violation};
use super::scan::Scanner;
use super::{Settings, explain};
use crate::json::{self, Path};
use crate::vocabulary::repairs::LISTED_REPAIRS;
use crate::{Issue, Repair, RepairKind, ToolError, codes};

const LISTED_ISSUES: usize = 10;

/// Arguments that fit their schema.
pub(crate) struct Repaired<'a> {
    pub(crate) text: String,
    pub(crate) repairs: Vec<Repair>,
    rewrites: Vec<Rewrite<'a>>,
    rules: &'a Rules,
}

/// Makes `text` fit `rules`, or says why it cannot.
pub(crate) fn repair<'a>(
    text: &str,
    rules: &'a Rules,
    settings: &'a Settings,
) -> Result<Repaired<'a>, ToolError> {
    let mut repairer = Repairer::new(text, rules, settings);
    let (root, path) = (&rules[rules.root], Path::default());
    let text = &*repairer.escaped(text, &path);
    let decoded =
        text.trim_start().starts_with('"').then(|| serde_json::from_str::<String>(text).ok()).flatten();
    let text = match &decoded {
        Some(inner) if inner.trim_start().starts_with('{') => {
            repairer.repair(&path, RepairKind::Decoded);
            repairer.escaped(inner, &path)
        }
        _ if matches!(text.trim(), "" | "null") => {
            repairer.repair(&path, RepairKind::EmptyArguments);
            "{}".into()
        }
        _ => text.into(),
    };
    let mut source = Source::new(&text);
    repairer.value(&mut source, root, &path)?;
    source.read(Jiter::finish)?;

    let Repairer { out, issues, repairs, rewrites, .. } = repairer;
    if issues.total > 0 {
        return Err(ToolError::invalid(issues.first, issues.total));
    }
    if let Some(whole) = &rules.whole {
        whole.check(&json::parse(&out).map_err(ToolError::internal)?, LISTED_ISSUES)?;
    }
    Ok(Repaired { text: out, repairs: repairs.first, rewrites, rules })
}

impl Rules {
    /// Checks `text` as the value of the argument at `position`, and says what is wrong with it.
    pub(crate) fn check_argument(
        &self,
        position: usize,
        text: &str,
        settings: &Settings,
    ) -> Result<(), String> {
        let mut repairer = Repairer::new(text, self, settings);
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
    /// Tells the texts of one call apart. The call's own is 0.
    id: usize,
}

impl<'t> Source<'t> {
    fn new(text: &'t str) -> Self {
        Self { json: Jiter::new(text.as_bytes()), text, id: 0 }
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

    fn rest(&self) -> &'t str {
        &self.text[self.position()..]
    }

    fn since(&self, start: usize) -> &'t str {
        &self.text[start..self.position()]
    }
}

/// A count of events, of which only the first few are worth writing out.
struct Log<T> {
    first: Vec<T>,
    /// How many are written out.
    listed: usize,
    total: usize,
}

impl<T> Log<T> {
    fn listing(listed: usize) -> Self {
        Self { first: Vec::new(), listed, total: 0 }
    }

    fn is_full(&self) -> bool {
        self.total >= self.listed
    }

    /// Forgets all but the first `total`.
    fn truncate(&mut self, total: usize) {
        self.first.truncate(total);
        self.total = total;
    }

    fn add(&mut self, entry: impl FnOnce() -> T) {
        if !self.is_full() {
            self.first.push(entry());
        }
        self.total += 1;
    }
}

/// What repairing a value would give.
struct Trial<'a> {
    out: String,
    /// With their places in `out`.
    rewrites: Vec<Rewrite<'a>>,
    issues: Log<Issue>,
    repairs: usize,
}

/// Its methods fail only for what ends the call at once: malformed JSON, or a limit.
struct Repairer<'a> {
    rules: &'a Rules,
    settings: &'a Settings,
    /// The repaired text, which means nothing once there is an issue.
    out: String,
    issues: Log<Issue>,
    /// How many issues of the member at hand are about a value that its Rust type may take all the same. Those values are in `out`.
    doubtful: usize,
    /// Whether a string that holds the JSON of a wanted value is replaced by that value.
    unwraps_strings: bool,
    /// How many values in a row each field's Rust type has refused as they were sent.
    refusals: HashMap<*const ValueRule, usize>,
    repairs: Log<Repair>,
    /// In the order of their places in `out`.
    rewrites: Vec<Rewrite<'a>>,
    /// As in [`Rewrite`], for the value at hand.
    may_be_dropped: bool,
    depth: usize,
    choices: Choices<'a>,
    scratch: Value,
}

impl<'a> Repairer<'a> {
    fn new(text: &str, rules: &'a Rules, settings: &'a Settings) -> Self {
        Self {
            rules,
            settings,
            out: String::with_capacity(text.len()),
            issues: Log::listing(LISTED_ISSUES),
            repairs: Log::listing(LISTED_REPAIRS),
            rewrites: Vec::new(),
            may_be_dropped: false,
            doubtful: 0,
            unwraps_strings: true,
            refusals: HashMap::default(),
            depth: 0,
            choices: Choices::default(),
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
        let start = source.position();
        self.trial(source, &self.rules[ANYTHING], path, 0)?;
        Ok(source.since(start))
    }

    /// Repairs the next value on the side, and writes out only the first `listed` issues.
    fn trial(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        path: &Path<'_>,
        listed: usize,
    ) -> Result<Trial<'a>, ToolError> {
        let (start, earlier) = (self.out.len(), self.rewrites.len());
        let issues = std::mem::replace(&mut self.issues, Log::listing(listed));
        let repairs = std::mem::replace(&mut self.repairs, Log::listing(0));
        self.value(source, rule, path)?;
        let issues = std::mem::replace(&mut self.issues, issues);
        let repairs = std::mem::replace(&mut self.repairs, repairs).total;
        // Only text that repairs have changed is ever compared.
        let out = if repairs > 0 && issues.total == 0 { self.out[start..].to_owned() } else { String::new() };
        self.out.truncate(start);
        let rewrites = self.rewrites.drain(earlier..).map(|rewrite| rewrite.moved(start, 0)).collect();
        Ok(Trial { out, rewrites, issues, repairs })
    }

    /// `text`, with the raw line breaks and tabs in its strings escaped.
    fn escaped<'t>(&mut self, text: &'t str, path: &Path<'_>) -> Cow<'t, str> {
        let escaped = scalars::escape_blanks(text);
        if escaped.len() > text.len() {
            self.repair(path, RepairKind::Escaped);
        }
        escaped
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
        let Err(violation) = checked else { return self.out.push_str(written) };
        self.issue(path, || explain::violation(rules, rule, violation, written));
        if self.settings.is_lenient && rule.may_leave_to_type(Scanner::new(written).peek()) {
            self.doubtful += 1;
            self.out.push_str(written);
        }
    }

    fn issue(&mut self, path: &Path<'_>, message: impl FnOnce() -> String) {
        self.issues.add(|| Issue { path: path.to_string(), message: message() });
    }

    fn repair(&mut self, path: &Path<'_>, kind: RepairKind) {
        self.repairs.add(|| Repair { path: path.to_string(), kind });
    }
}

fn too_large(message: String) -> ToolError {
    ToolError::new(codes::INPUT_TOO_LARGE, message)
}
