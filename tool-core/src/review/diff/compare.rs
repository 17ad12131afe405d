//! Lists the differences between two schemas.
//!
//! Containment alone decides whether a schema broke. The walk only finds which of its differences to blame.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::containment::{Subschema, Verdicts};
use super::example::Examples;
use super::pairs::{self, Matcher, Pair, Step};
use super::reader::Readers;
use super::{Change, Severity, keys, wording};
use crate::json::text::{clip, code};
use crate::json::{self, items};
use crate::schema::{self, ANNOTATIONS, DEFINITION_KEYWORDS, UNLISTED_ALIASES, has_reference, walk};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    /// The new schema must accept all that the old one did.
    Arguments,
    /// The old schema must accept all that the new one does.
    Result,
}

impl Side {
    /// The schema that must be covered, and then the one that must cover it.
    pub(super) fn narrow_first<'a>(self, old: &'a Value, new: &'a Value) -> [&'a Value; 2] {
        if self == Self::Arguments { [old, new] } else { [new, old] }
    }

    pub(super) fn change(self, severity: Severity, steps: &[Step<'_>], what: &str) -> Change {
        let path = pairs::path(if self == Self::Result { "returns" } else { "" }, steps);
        let place = if path.is_empty() { "arguments".to_owned() } else { code(&path) };
        Change { path, ..Change::new(severity, format!("{place}: {what}")) }
    }
}

/// The differences between two valid schemas in the [plain](super::spelling::plain) form.
pub(super) fn changes(side: Side, old_root: &Value, new_root: &Value, readers: &Readers<'_>) -> Vec<Change> {
    let mut comparison = Comparison {
        side,
        matcher: Matcher::new(old_root, new_root),
        unedited: unedited(old_root, new_root),
        readers,
        examples: Examples::new(old_root, new_root, readers),
        verdicts: Verdicts::default(),
        steps: Vec::new(),
        changes: Vec::new(),
    };
    comparison.compare(old_root, new_root, false, false);
    comparison.changes
}

/// The old document, with the definitions that only the new one has.
fn unedited(old_root: &Value, new_root: &Value) -> Value {
    let mut root = old_root.clone();
    for keyword in DEFINITION_KEYWORDS {
        for (name, definition) in new_root[keyword].as_object().into_iter().flatten() {
            if root[keyword].get(name).is_none() {
                root[keyword][name] = definition.clone();
            }
        }
    }
    root
}

/// Whether `schema` is a plain object or list, just one of whose parts holds references.
fn is_link(schema: &Value) -> bool {
    schema::says_only(schema, &["type", "properties", "required", "additionalProperties", "items"])
        && walk::children(schema).iter().filter(|child| has_reference(child.schema)).count() == 1
}

struct Comparison<'a> {
    side: Side,
    matcher: Matcher<'a>,
    /// What references mean in a schema with one edit, which is not to blame for changes in their targets.
    unedited: Value,
    readers: &'a Readers<'a>,
    examples: Examples<'a>,
    verdicts: Verdicts,
    steps: Vec<Step<'a>>,
    changes: Vec<Change>,
}

/// One difference at one place.
struct Edit<'a> {
    /// The property that it is about, if not the place itself.
    property: Option<&'a str>,
    what: String,
    /// Its grade if containment finds nothing wrong.
    at_least: Severity,
    /// The old schema with only this difference, unless it is known to refuse nothing.
    applied: Option<Value>,
    /// Whether it may only be a rename, with an alias that the new definition cannot list.
    may_have_alias: bool,
}

impl Edit<'_> {
    fn new(what: impl Into<String>, applied: Option<Value>) -> Self {
        Self {
            property: None,
            what: what.into(),
            at_least: Severity::Compatible,
            applied,
            may_have_alias: false,
        }
    }
}

impl<'a> Comparison<'a> {
    /// `is_safe` says that a schema around this one is proven compatible. `is_lone_branch` says that the two
    /// come from [`pairs::lone_union`].
    fn compare(&mut self, old: &'a Value, new: &'a Value, is_safe: bool, is_lone_branch: bool) {
        if old == new && !has_reference(old) {
            return;
        }
        let verdict = if is_safe || wording::same_but_for_prose(old, new) && !has_reference(old) {
            Ok(true)
        } else if old == new && !self.steps.is_empty() && is_link(old) {
            // Nothing is reported at such a place, and the one inside it gives the same verdict for less.
            Ok(false)
        } else {
            self.holds(old, Subschema { schema: new, root: self.matcher.new_root })
        };
        let (is_safe, first) = (verdict == Ok(true), self.changes.len());
        let pairs = self.matcher.inside(old, new);
        for edit in self.edits(old, new, &pairs, is_lone_branch) {
            let verdict = edit.applied.as_ref().filter(|_| !is_safe).map_or(Ok(true), |applied| {
                self.holds(old, Subschema { schema: applied, root: &self.unedited })
            });
            self.report(old, &edit, verdict);
        }
        for pair in pairs {
            self.steps.push(pair.step);
            self.compare(pair.old, pair.new, is_safe, pair.keyword == pairs::LONE_UNION);
            self.steps.pop();
        }
        let is_blamed =
            |changes: &[Change]| changes.iter().any(|change| change.severity == Severity::Breaking);
        // A recursive type's change is reported once, not at each reference to it.
        let is_repeat = old == new && is_blamed(&self.changes);
        if !is_safe
            && !is_blamed(&self.changes[first..])
            && !is_repeat
            && (old != new || self.steps.is_empty())
        {
            let what = if self.side == Side::Result {
                "may hold what it could not"
            } else {
                "accepts less than it did"
            };
            self.report(old, &Edit::new(what, Some(new.clone())), verdict);
        }
    }

    fn holds(&self, old: &Value, new: Subschema<'_>) -> Result<bool, String> {
        let old = Subschema { schema: old, root: self.matcher.old_root };
        if self.side == Side::Arguments {
            self.verdicts.covers(new, old)
        } else {
            self.verdicts.covers(old, new)
        }
    }

    fn report(&mut self, old: &'a Value, edit: &Edit<'a>, verdict: Result<bool, String>) {
        let is_sure = self.side == Side::Arguments && !edit.may_have_alias;
        let example = edit.applied.as_ref().filter(|_| is_sure && verdict != Ok(true));
        let example =
            example.and_then(|applied| self.examples.find(&self.steps, edit.property, old, applied));
        let steps = [&self.steps[..], edit.property.map(Step::Property).as_slice()].concat();
        let change = match verdict {
            Ok(true) => self.side.change(edit.at_least, &steps, &edit.what),
            _ if edit.may_have_alias => self.side.change(
                Severity::Breaking,
                &steps,
                &format!("{}, {}", edit.what, wording::UNLESS_ALIAS),
            ),
            Err(reason) if example.is_none() => {
                let what = format!(
                    "{} (undecided, so counted as breaking: {})",
                    edit.what,
                    code(&clip(&reason, 200))
                );
                self.side.change(Severity::Breaking, &steps, &what)
            }
            _ => self.side.change(Severity::Breaking, &steps, &edit.what),
        };
        self.changes.push(Change { example, ..change });
    }

    /// The differences between `old` and `new` that are not inside one of `pairs`.
    fn edits(
        &self,
        old: &'a Value,
        new: &'a Value,
        pairs: &[Pair<'a>],
        is_lone_branch: bool,
    ) -> Vec<Edit<'a>> {
        if !old.is_object() || !new.is_object() {
            return vec![Edit::new(wording::change("schema", Some(old), Some(new)), Some(new.clone()))];
        }
        let lone_union = pairs::lone_union(old, new);
        let mut edits = match lone_union {
            Some(branches) => branch_edits(&json!({}), "anyOf", branches, pairs),
            None => self.property_edits(old, new),
        };
        let differs = |keyword: &&str| match (old.get(keyword), new.get(keyword)) {
            (Some(old), Some(new)) => !wording::is_same(keyword, old, new),
            _ => true,
        };
        // A schema that is compared with a union, and then with its branch, has its prose read only once.
        let belongs_here = |keyword: &&str| {
            if ANNOTATIONS.contains(keyword) { !is_lone_branch } else { lone_union.is_none() }
        };
        let are_other_types = old.get("type").is_some()
            && new.get("type").is_some()
            && schema::common_types(&old["type"], &new["type"]).iter().all(|kind| *kind == "null");
        for keyword in pairs::keys(old, new).filter(differs).filter(belongs_here) {
            let paired = || pairs.iter().filter(|pair| pair.keyword == keyword);
            match keyword {
                "properties" | "required" | "$defs" | "definitions" => {}
                // These say nothing to a caller. Should a new dialect refuse more, containment still finds that.
                "$schema" | "$id" | "$anchor" | "$comment" => {}
                // The search for repairs has graded these.
                schema::ALIASES | schema::FALLBACK | schema::UNRESOLVED_ALIASES | UNLISTED_ALIASES => {}
                schema::KEYS => {
                    let change = keys::change(old, new);
                    edits.extend(change.map(|(at_least, what)| Edit { at_least, ..Edit::new(what, None) }));
                }
                // The change of type says it all.
                "minimum" | "maximum" if are_other_types => {}
                "prefixItems" if paired().next().is_some() => {}
                "$ref" if new.get(keyword).is_some() && old.get(keyword).is_some() => {}
                "items" | "additionalProperties" if paired().next().is_some() => {}
                "patternProperties"
                    if pairs::keys(&old[keyword], &new[keyword]).count() == paired().count() => {}
                "anyOf" | "oneOf" if old[keyword].is_array() && new[keyword].is_array() => {
                    edits.extend(branch_edits(
                        old,
                        keyword,
                        (items(&old[keyword]), items(&new[keyword])),
                        pairs,
                    ));
                }
                _ => {
                    let (before, after) = (old.get(keyword), new.get(keyword));
                    let mut applied = old.clone();
                    match after {
                        Some(after) => applied[keyword] = after.clone(),
                        None => drop(json::take(&mut applied, keyword)),
                    }
                    let applied = (!ANNOTATIONS.contains(&keyword)).then_some(applied);
                    edits.push(Edit {
                        at_least: self.least_grade(keyword, old, new),
                        // serde lists no names of an enum with `#[serde(other)]`.
                        may_have_alias: keyword == "enum" && new.get(schema::FALLBACK).is_some(),
                        ..Edit::new(wording::change(keyword, before, after), applied)
                    });
                }
            }
        }
        edits
    }

    fn least_grade(&self, keyword: &str, old: &Value, new: &Value) -> Severity {
        // Containment cannot see into a Rust type's parser.
        let is_parsed = keyword == "format"
            && schema::has_type(old, "string")
            && self.side == Side::Arguments
            && self.readers.new.parses(&new["format"])
            && !is_within(&old["format"], &new["format"]);
        if is_parsed {
            Severity::Breaking
        } else if wording::changes_prose(keyword, old.get(keyword), new.get(keyword)) {
            Severity::Review
        } else {
            Severity::Compatible
        }
    }

    fn property_edits(&self, old: &'a Value, new: &'a Value) -> Vec<Edit<'a>> {
        let is_root = self.steps.iter().all(|step| matches!(step, Step::Branch(_)));
        let noun = if self.side == Side::Arguments && is_root { "argument" } else { "field" };
        let may_be_renamed = new.get(UNLISTED_ALIASES).is_some()
            && schema::properties(old).any(|(name, _)| new["properties"].get(name).is_none());
        let required = |schema: &'a Value| json::strings(&schema["required"]).collect::<HashSet<&str>>();
        let (was_required, is_required) = (required(old), required(new));
        let mut seen = HashSet::new();
        let names = pairs::keys(&old["properties"], &new["properties"])
            .chain([old, new].into_iter().flat_map(|schema| json::strings(&schema["required"])));
        let edits = names.filter(|name| seen.insert(*name)).filter_map(|name| {
            let (before, after) = (old["properties"].get(name), new["properties"].get(name));
            let what = match (
                before.is_some(),
                after.is_some(),
                was_required.contains(name),
                is_required.contains(name),
            ) {
                (true, false, _, _) => format!("{noun} removed"),
                (false, true, _, _) if self.side == Side::Result => "field added".to_owned(),
                (false, true, _, true) => format!("required {noun} added"),
                (false, true, _, _) => format!("optional {noun} added"),
                (_, _, false, true) => "now required".to_owned(),
                (_, _, true, false) => "no longer required".to_owned(),
                _ => return None,
            };
            let mut applied = old.clone();
            let others = json::strings(&old["required"]).filter(|other| *other != name);
            applied["required"] = others.chain(is_required.contains(name).then_some(name)).collect();
            match (before, after) {
                (Some(_), None) => drop(json::take(&mut applied["properties"], name)),
                (None, Some(after)) => applied["properties"][name] = after.clone(),
                _ => {}
            }
            // A reader that relies on an optional field, such as a cursor, gets no error when it is gone.
            let is_lost = self.side == Side::Result && before.is_some() && after.is_none();
            let at_least = if is_lost { Severity::Review } else { Severity::Compatible };
            let may_have_alias = may_be_renamed && before.is_some() != after.is_some();
            Some(Edit { property: Some(name), what, at_least, applied: Some(applied), may_have_alias })
        });
        edits.collect()
    }
}

/// Whether every string of the format `inner` is also one of the different format `outer`.
fn is_within(inner: &Value, outer: &Value) -> bool {
    outer == "ip" && (inner == "ipv4" || inner == "ipv6")
}

/// The branches that a union lost or gained. `base` is the old schema, which holds them under `keyword`.
fn branch_edits<'a>(
    base: &Value,
    keyword: &str,
    (old, new): (&[Value], &[Value]),
    pairs: &[Pair<'_>],
) -> Vec<Edit<'a>> {
    let (removed, added) = (pairs::unpaired(old, pairs), pairs::unpaired(new, pairs));
    let edit = |branch, verb, branches: Vec<&Value>| {
        let mut applied = base.clone();
        applied[keyword] = if branches.is_empty() { json!([false]) } else { json!(branches) };
        Edit::new(format!("{} {verb}", wording::branch(branch)), Some(applied))
    };
    let removals = removed.iter().map(|&branch| {
        let may_be_renamed = |other: &&Value| {
            let has_unlisted_aliases = |own: &Value| own.get(UNLISTED_ALIASES).is_some();
            schema::tags(other).any(|(name, _)| has_unlisted_aliases(&other["properties"][name]))
                || has_unlisted_aliases(other) && pairs::tag(other) == pairs::tag(branch)
        };
        let others = old.iter().filter(|other| !std::ptr::eq(*other, branch)).collect();
        Edit { may_have_alias: added.iter().any(may_be_renamed), ..edit(branch, "removed", others) }
    });
    let additions = added.iter().map(|&branch| edit(branch, "added", old.iter().chain([branch]).collect()));
    removals.chain(additions).collect()
}
