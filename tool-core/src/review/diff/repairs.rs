//! Sets aside the differences that this crate's reader repairs, since they break no call.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::compare::Side;
use super::containment::{Subschema, Verdicts};
use super::example::{embed, sampler};
use super::pairs::{self, Matcher, Pair, Step};
use super::reader::Readers;
use super::{Change, Severity, wording};
use crate::json;
use crate::json::text::{code, listed};
use crate::schema::{self, ALIASES, FALLBACK, UNLISTED_ALIASES, UNRESOLVED_ALIASES, has_reference};

/// Ends the search where the aliases in a saved file lead in a circle.
const MOST_ROUNDS: usize = 32;

/// Rewrites `old_root` to describe its calls as they are once the new tool has repaired them. The changes are
/// those repairs that a reviewer should know of.
pub(super) fn apply(old_root: &mut Value, new_root: &Value, readers: &Readers<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    // A union that has lost its null can match the new one, and show further places.
    for _ in 0..MOST_ROUNDS {
        let mut search = Search {
            matcher: Matcher::new(old_root, new_root),
            readers,
            verdicts: Verdicts::default(),
            steps: Vec::new(),
            without_null: HashSet::new(),
            respelt: HashMap::new(),
            changes: &mut changes,
        };
        search.visit(old_root, new_root);
        let repaired = search.rewritten(old_root);
        if repaired == *old_root {
            break;
        }
        *old_root = repaired;
    }
    changes
}

/// The branches of two unions that are in none of `pairs`, since the old one's tag or key is now an alias.
fn renamed_branches<'a>(old: &'a Value, new: &'a Value, pairs: &[Pair<'a>]) -> Vec<Pair<'a>> {
    let is_renamed = |before: &Value, after: &Value| {
        let tags = pairs::tag(before);
        let is_alias = |(name, value): &(&String, &Value)| {
            value.as_str().is_some_and(|value| after["properties"][name][ALIASES].get(value).is_some())
        };
        tags.iter().any(is_alias)
            || tags == pairs::tag(after)
                && schema::properties(before).any(|(name, _)| after[ALIASES].get(name).is_some())
    };
    let (before, after) =
        pairs::lone_union(old, new).unwrap_or((json::items(&old["anyOf"]), json::items(&new["anyOf"])));
    let renamed = pairs::unpaired(before, pairs).into_iter().filter_map(|old| {
        let new = after.iter().find(|new| is_renamed(old, new))?;
        Some(Pair { keyword: "anyOf", step: Step::Branch(old), old, new })
    });
    renamed.collect()
}

struct Search<'a> {
    matcher: Matcher<'a>,
    readers: &'a Readers<'a>,
    verdicts: Verdicts,
    /// The way to the current place in the new schema.
    steps: Vec<Step<'a>>,
    /// The old properties whose null is now dropped.
    without_null: HashSet<*const Value>,
    /// The old schemas whose names or listed values are now repaired, with the keywords that say to what.
    respelt: HashMap<*const Value, Value>,
    changes: &'a mut Vec<Change>,
}

impl<'a> Search<'a> {
    fn visit(&mut self, old: &'a Value, new: &'a Value) {
        self.follow_aliases(old, new);
        self.compare_fallbacks(old, new);
        self.respell(old, new);
        let mut pairs = self.matcher.inside(old, new);
        pairs.extend(renamed_branches(old, new, &pairs));
        for pair in pairs {
            if let Step::Property(name) = pair.step
                && !schema::is_required(new, name)
            {
                self.compare_nulls(old, new, name);
            }
            self.steps.push(if let Step::Branch(_) = pair.step { Step::Branch(pair.new) } else { pair.step });
            self.visit(pair.old, pair.new);
            self.steps.pop();
        }
    }

    /// A key or a value whose old name is now an alias still works. An alias that is gone does not.
    fn follow_aliases(&mut self, old: &Value, new: &Value) {
        let has = |schema: &Value, name: &str| {
            schema["properties"].get(name).is_some()
                || json::strings(&schema["enum"]).any(|value| value == name)
        };
        for (alias, _) in old[ALIASES].as_object().into_iter().flatten() {
            if new[ALIASES].get(alias).is_some() || has(new, alias) {
                continue;
            }
            let removed = format!("the alias {} is removed", code(alias));
            let is_value = old.get("enum").is_some();
            let change = if new.get(UNLISTED_ALIASES).is_some() {
                let what = format!("the alias {} is not listed, {}", code(alias), wording::UNLESS_ALIAS);
                self.change(Severity::Breaking, None, &what)
            } else if is_value
                && self.call_with(json!(alias)).is_some_and(|call| self.readers.new.takes(&call))
            {
                self.change(Severity::Review, None, &format!("{removed}, but that value is still taken"))
            } else {
                self.change(Severity::Breaking, None, &removed)
            };
            self.report(change);
        }
        let Some(aliases) = new[ALIASES].as_object() else { return };
        let mut renamed = old.clone();
        for (alias, main) in aliases {
            // Two keys cannot become one, since a call may have both.
            let Some(main) =
                main.as_str().filter(|main| has(old, alias) && renamed["properties"].get(main).is_none())
            else {
                continue;
            };
            if let Some(property) = renamed.get_mut("properties").and_then(|all| json::take(all, alias)) {
                renamed["properties"][main] = property;
            }
            for keyword in ["required", "enum"] {
                let names = renamed.get_mut(keyword).and_then(Value::as_array_mut).into_iter().flatten();
                names.filter(|name| *name == alias).for_each(|name| *name = main.into());
            }
            let what = if json::strings(&new[UNRESOLVED_ALIASES]).any(|unresolved| unresolved == alias) {
                "is no longer listed".to_owned()
            } else {
                format!("is renamed to {}", code(main))
            };
            self.note(None, &format!("{} {what}, and still works as an alias", code(alias)));
        }
        if renamed != *old {
            self.respelt.insert(old, renamed);
        }
    }

    /// Under `#[serde(other)]`, calls with any unknown name work.
    fn compare_fallbacks(&mut self, old: &Value, new: &Value) {
        match (old[FALLBACK].as_str(), new[FALLBACK].as_str()) {
            (Some(before), None) if new.get("enum").is_some() => {
                let what = format!("an unknown value is now refused, where it counted as {}", code(before));
                self.report(self.change(Severity::Breaking, None, &what));
            }
            (Some(before), Some(after)) if before != after => {
                self.note(
                    None,
                    &format!("an unknown value now counts as {}, not {}", code(after), code(before)),
                );
            }
            _ => {}
        }
    }

    /// Null for an optional property that does not take it counts as left out.
    fn compare_nulls(&mut self, old: &'a Value, new: &'a Value, name: &'a str) {
        let before = Subschema { schema: &old["properties"][name], root: self.matcher.old_root };
        let after = Subschema { schema: &new["properties"][name], root: self.matcher.new_root };
        let names_null = |side: Subschema<'_>| schema::is_nullable(side.schema, side.root);
        let null = json!({"type": "null"});
        let refuses_null = |side: Subschema<'_>| {
            self.verdicts.covers(side, Subschema { schema: &null, root: &null }) == Ok(false)
        };
        let was_dropped =
            || self.readers.old.is_ours() && !schema::is_required(old, name) && refuses_null(before);
        let may_differ = before.schema != after.schema || has_reference(after.schema);
        if names_null(before) && refuses_null(after) && self.refused_null(new, name).is_none() {
            self.without_null.insert(before.schema);
            // To other programs, null and a missing key are usually the same.
            if self.readers.old.is_ours()
                || !after.schema["default"].is_null()
                || schema::is_required(old, name)
            {
                self.note(Some(name), "null now counts as left out");
            }
        } else if may_differ && was_dropped() {
            if names_null(after) {
                self.note(Some(name), "null now reaches the tool, where it counted as left out");
            } else if let Some(call) =
                self.refused_null(new, name).filter(|call| self.readers.old.takes(call))
            {
                let change = self.change(Severity::Breaking, Some(name), "null no longer counts as left out");
                self.report(Change { example: Some(call), ..change });
            }
        }
    }

    /// A call that is refused only for its null at `name`. The reader cannot drop one under every keyword.
    fn refused_null(&self, new: &Value, name: &str) -> Option<Value> {
        let mut object = sampler(self.matcher.new_root).object(new)?;
        let plain = self.call_with(object.clone().into())?;
        object.insert(name.to_owned(), Value::Null);
        let call = self.call_with(object.into())?;
        (!self.readers.new.takes(&call) && self.readers.new.takes(&plain)).then_some(call)
    }

    /// The smallest call that has `value` at the current place.
    fn call_with(&self, value: Value) -> Option<Value> {
        let root = self.matcher.new_root;
        embed(&sampler(root), root, &self.steps, value)
    }

    /// A listed value still works in another case, and a quoted number or boolean works without its quotes.
    fn respell(&mut self, old: &Value, new: &Value) {
        let (Some(values), None) = (old["enum"].as_array(), old.get("const")) else { return };
        let allowed = schema::listed_values(new).unwrap_or_default();
        let names: HashSet<&str> = allowed.iter().filter_map(Value::as_str).collect();
        let by_lower_case: HashMap<String, &str> =
            names.iter().map(|name| (name.to_lowercase(), *name)).collect();
        let loses_strings = new.get("type").is_some() && !schema::has_type(new, "string");
        let repair = |value: &Value| {
            let text = value.as_str().filter(|text| !names.contains(text))?;
            let repaired = if loses_strings {
                json::parse(text).ok().filter(|parsed| parsed.is_number() || parsed.is_boolean())?
            } else {
                json!(by_lower_case.get(&text.to_lowercase())?)
            };
            self.readers.new.takes(&self.call_with(value.clone())?).then_some(repaired)
        };
        let (mut now, mut repaired) = (Vec::new(), Vec::new());
        for value in values {
            let spelling = repair(value);
            if spelling.is_some() {
                repaired.push(wording::shown(value));
            }
            now.push(spelling.unwrap_or_else(|| value.clone()));
        }
        // Any other keyword of the old schema could refuse the new spelling, and so hide a value.
        if repaired.is_empty()
            || !schema::says_only(old, &["type", "enum"])
            || loses_strings && repaired.len() < values.len()
        {
            return;
        }
        let mut keywords = json!({"enum": now});
        if loses_strings {
            keywords["type"] = new["type"].clone();
        }
        self.respelt.insert(old, keywords);
        self.note(
            None,
            &format!("spelt differently, but calls with {} are repaired", listed(repaired, "or")),
        );
    }

    fn change(&self, severity: Severity, property: Option<&str>, what: &str) -> Change {
        let steps = [&self.steps[..], property.map(Step::Property).as_slice()].concat();
        Side::Arguments.change(severity, &steps, what)
    }

    fn note(&mut self, property: Option<&str>, what: &str) {
        self.report(self.change(Severity::Review, property, what));
    }

    /// Each round of the search passes the same places.
    fn report(&mut self, change: Change) {
        if !self.changes.contains(&change) {
            self.changes.push(change);
        }
    }

    /// A copy of `old` with what the search found.
    fn rewritten(&self, old: &Value) -> Value {
        let mut copy = match old {
            Value::Array(list) => list.iter().map(|item| self.rewritten(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, member)| (key, self.rewritten(member))).collect()
            }
            other => other.clone(),
        };
        if let Some(Value::Object(keywords)) = self.respelt.get(&std::ptr::from_ref(old)) {
            keywords.iter().for_each(|(keyword, value)| copy[keyword] = value.clone());
        }
        if self.without_null.contains(&std::ptr::from_ref(old)) {
            schema::refuse_null(&mut copy);
        }
        copy
    }
}
