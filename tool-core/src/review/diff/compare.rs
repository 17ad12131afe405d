//! Lists the differences between two schemas.
//!
//! Containment alone decides whether a schema broke. The walk only finds which of its differences to blame.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::containment::{Subschema, prepared};
use super::example::Examples;
use super::pairs::{self, Matcher, Pair, Step};
use super::{Change, Severity, wording};
use crate::json::text::{clip, code};
use crate::json::{self, items};
use crate::schema::{self, ANNOTATIONS, DEFINITION_KEYWORDS, validator, walk};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    /// The new schema must accept all that the old one did.
    Arguments,
    /// The old schema must accept all that the new one does.
    Result,
}

impl Side {
    fn change(self, severity: Severity, steps: &[Step<'_>], what: &str) -> Change {
        let path = pairs::path(if self == Self::Result { "returns" } else { "" }, steps);
        let place = if path.is_empty() { "arguments".to_owned() } else { code(&path) };
        Change { path, ..Change::new(severity, format!("{place}: {what}")) }
    }
}

pub(super) fn schemas(side: Side, old: &Value, new: &Value) -> Vec<Change> {
    let problem = |schema: &Value| match schema {
        Value::Object(_) => {
            validator::compile(schema).err().map(|problem| code(&clip(&problem.to_string(), 200)))
        }
        _ => Some("it is missing, or not an object".to_owned()),
    };
    if old == new {
        let invalid = problem(new)
            .map(|problem| side.change(Severity::Review, &[], &format!("the schema is invalid: {problem}")));
        return invalid.into_iter().collect();
    }
    if let Some((which, problem)) =
        [("new", new), ("old", old)].into_iter().find_map(|(which, schema)| Some((which, problem(schema)?)))
    {
        let what =
            format!("undecided, so counted as breaking, because the {which} schema is invalid: {problem}");
        return vec![side.change(Severity::Breaking, &[], &what)];
    }

    let (old_root, mut new_root) = (prepared(old), prepared(new));
    let mut changes = Vec::new();
    if side == Side::Result {
        let mut added = HashSet::new();
        new_fields(
            &mut Matcher::new(&old_root, &new_root),
            (&old_root, &new_root),
            &mut Vec::new(),
            &mut |steps, field| {
                added.insert(std::ptr::from_ref(field));
                changes.push(side.change(Severity::Compatible, steps, "field added"));
            },
        );
        new_root = without(&new_root, &added);
    }
    let mut comparison = Comparison {
        side,
        matcher: Matcher::new(&old_root, &new_root),
        unedited: unedited(&old_root, &new_root),
        examples: Examples::new(&old_root, &new_root),
        steps: Vec::new(),
        changes,
    };
    comparison.compare(&old_root, &new_root, false, false);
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

/// Finds the result fields that the old schema did not have. Readers ignore those, so they are set aside.
fn new_fields<'a>(
    matcher: &mut Matcher<'a>,
    (old, new): (&'a Value, &'a Value),
    steps: &mut Vec<Step<'a>>,
    found: &mut impl FnMut(&[Step<'a>], &Value),
) {
    for (name, field) in schema::properties(new) {
        if old["additionalProperties"] == false && old["properties"].get(name).is_none() {
            found(&[&steps[..], &[Step::Property(name)]].concat(), field);
        }
    }
    for pair in matcher.inside(old, new) {
        steps.push(pair.step);
        new_fields(matcher, (pair.old, pair.new), steps, found);
        steps.pop();
    }
}

/// A copy of `value` without the properties whose schemas are at `fields`.
fn without(value: &Value, fields: &HashSet<*const Value>) -> Value {
    let is_kept = |field: &Value| !fields.contains(&std::ptr::from_ref(field));
    match value {
        Value::Array(list) => list.iter().map(|item| without(item, fields)).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter(|(_, member)| is_kept(member));
            let mut copy: Value = kept.map(|(key, member)| (key, without(member, fields))).collect();
            if let Some(Value::Array(required)) = copy.get_mut("required") {
                required.retain(|name| {
                    name.as_str().and_then(|name| value["properties"].get(name)).is_none_or(is_kept)
                });
            }
            copy
        }
        other => other.clone(),
    }
}

struct Comparison<'a> {
    side: Side,
    matcher: Matcher<'a>,
    /// What references mean in a schema with one edit, which is not to blame for changes in their targets.
    unedited: Value,
    examples: Examples<'a>,
    steps: Vec<Step<'a>>,
    changes: Vec<Change>,
}

/// One difference at one place.
struct Edit<'a> {
    /// The property that it is about, if not the place itself.
    property: Option<&'a str>,
    what: String,
    /// Whether it changes what the model reads.
    is_prose: bool,
    /// The old schema with only this difference, unless it is known to refuse nothing.
    applied: Option<Value>,
}

impl<'a> Comparison<'a> {
    /// `is_safe` says that a schema around this one is proven compatible. `is_lone_branch` says that the two
    /// come from [`pairs::lone_union`].
    fn compare(&mut self, old: &'a Value, new: &'a Value, is_safe: bool, is_lone_branch: bool) {
        let has_reference = |schema| walk::any(schema, |inner| inner.get("$ref").is_some());
        if old == new && !has_reference(old) {
            return;
        }
        let verdict = if is_safe || wording::same_but_for_prose(old, new) && !has_reference(old) {
            Ok(true)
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
            self.report(
                old,
                &Edit { property: None, what: what.to_owned(), is_prose: false, applied: Some(new.clone()) },
                verdict,
            );
        }
    }

    fn holds(&self, old: &Value, new: Subschema<'_>) -> Result<bool, String> {
        let old = Subschema { schema: old, root: self.matcher.old_root };
        if self.side == Side::Arguments { new.covers(old) } else { old.covers(new) }
    }

    fn report(&mut self, old: &'a Value, edit: &Edit<'a>, verdict: Result<bool, String>) {
        let example = edit.applied.as_ref().filter(|_| self.side == Side::Arguments && verdict != Ok(true));
        let example =
            example.and_then(|applied| self.examples.find(&self.steps, edit.property, old, applied));
        let steps = [&self.steps[..], edit.property.map(Step::Property).as_slice()].concat();
        let change = match verdict {
            Ok(true) => self.side.change(
                if edit.is_prose { Severity::Review } else { Severity::Compatible },
                &steps,
                &edit.what,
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
            return vec![Edit {
                property: None,
                what: wording::change("schema", Some(old), Some(new)),
                is_prose: false,
                applied: Some(new.clone()),
            }];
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
        for keyword in pairs::keys(old, new).filter(differs).filter(belongs_here) {
            let paired = || pairs.iter().filter(|pair| pair.keyword == keyword);
            match keyword {
                "properties" | "required" | "$defs" | "definitions" => {}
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
                    edits.push(Edit {
                        property: None,
                        what: wording::change(keyword, before, after),
                        is_prose: wording::changes_prose(keyword, before, after),
                        applied: (!ANNOTATIONS.contains(&keyword)).then_some(applied),
                    });
                }
            }
        }
        edits
    }

    fn property_edits(&self, old: &'a Value, new: &'a Value) -> Vec<Edit<'a>> {
        let noun = if self.side == Side::Arguments && self.steps.is_empty() { "argument" } else { "field" };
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
                (false, true, _, true) if self.side == Side::Arguments => format!("required {noun} added"),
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
            Some(Edit { property: Some(name), what, is_prose: false, applied: Some(applied) })
        });
        edits.collect()
    }
}

/// The branches that a union lost or gained. `base` is the old schema, which holds them under `keyword`.
fn branch_edits<'a>(
    base: &Value,
    keyword: &str,
    (old, new): (&[Value], &[Value]),
    pairs: &[Pair<'_>],
) -> Vec<Edit<'a>> {
    let is_unpaired = |branch: &&Value| {
        !pairs.iter().any(|pair| std::ptr::eq(pair.old, *branch) || std::ptr::eq(pair.new, *branch))
    };
    let edit = |branch, verb, branches: Vec<&Value>| {
        let mut applied = base.clone();
        applied[keyword] = if branches.is_empty() { json!([false]) } else { json!(branches) };
        Edit {
            property: None,
            what: format!("{} {verb}", wording::branch(branch)),
            is_prose: false,
            applied: Some(applied),
        }
    };
    let removed = old.iter().filter(is_unpaired).map(|branch| {
        edit(branch, "removed", old.iter().filter(|other| !std::ptr::eq(*other, branch)).collect())
    });
    let added = new
        .iter()
        .filter(is_unpaired)
        .map(|branch| edit(branch, "added", old.iter().chain([branch]).collect()));
    removed.chain(added).collect()
}
