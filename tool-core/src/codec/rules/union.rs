//! Picks the branch of a union that a value is meant for, without trying each.

use foldhash::{HashMap, HashMapExt};
use jiter::Peek;
use serde_json::Value;

use super::names::Names;
use super::{Kinds, RuleId, Rules, ValueRule};
use crate::codec::scan::Scanner;
use crate::json;

/// A value must fit one of these rules, none of which is a union.
#[derive(Debug)]
pub(crate) struct Union {
    pub(crate) branches: Vec<RuleId>,
    pub(crate) tag: Option<Tag>,
    /// Keys that only one branch allows.
    telling_keys: Names,
    /// In the order of `telling_keys`.
    told_branches: Vec<RuleId>,
    /// The keys that any branch allows, if all are closed.
    known_keys: Names,
}

/// What may tell the branch of an object that has a tag.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Clue {
    /// The tag alone, so that a key of another variant is reported as the mistake.
    Tag,
    /// Also a key before the tag that only one branch allows. That branch then checks the tag.
    Any,
}

/// A property that every object branch requires, each with values of its own.
#[derive(Debug)]
pub(crate) struct Tag {
    pub(crate) key: Box<str>,
    pub(crate) values: Names,
    /// The main value of each alias that is known beforehand.
    aliases: HashMap<String, String>,
    /// The tag's rule in each branch that may take other values still, by the position of the branch's own value.
    open: Vec<(usize, RuleId)>,
    /// In the order of `values`.
    pub(crate) branches: Vec<RuleId>,
}

impl Union {
    pub(crate) fn new(branches: Vec<RuleId>, rules: &[ValueRule]) -> Self {
        let objects: Vec<RuleId> =
            branches.iter().copied().filter(|id| rules[*id].kinds.admits(Kinds::OBJECT)).collect();
        let mut owners: HashMap<&str, Option<RuleId>> = HashMap::new();
        if objects.iter().all(|id| rules[*id].object.is_closed()) {
            for id in &objects {
                for name in rules[*id].object.names.iter() {
                    owners.entry(name).and_modify(|owner| *owner = None).or_insert(Some(*id));
                }
            }
        }
        let known_keys = owners.keys().copied().collect();
        let (telling_keys, told_branches): (Vec<&str>, _) =
            owners.into_iter().filter_map(|(name, owner)| Some((name, owner?))).unzip();
        let first = objects.first().filter(|_| objects.len() > 1);
        Self {
            tag: first
                .and_then(|id| rules[*id].object.names.iter().find_map(|key| Tag::new(key, &objects, rules))),
            telling_keys: telling_keys.into_iter().collect(),
            told_branches,
            known_keys,
            branches,
        }
    }

    /// The branches that accept the JSON type of the value at `peek`.
    pub(crate) fn candidates(&self, rules: &Rules, peek: Peek) -> impl Iterator<Item = RuleId> {
        self.branches.iter().copied().filter(move |id| rules[*id].kinds.admits(Kinds::of(peek)))
    }

    /// The only branch that the value at `json` can fit, if a glance tells.
    pub(crate) fn select(&self, rules: &Rules, mut json: Scanner<'_>, clue: Clue) -> Option<RuleId> {
        let peek = json.peek();
        let told = |key: &str| self.telling_keys.find(key).map(|position| self.told_branches[position]);
        if let (Peek::Object, Some(tag)) = (peek, &self.tag) {
            let told_early = find_key(&mut json, |key| match clue {
                _ if *key == *tag.key => Some(None),
                Clue::Any => told(key).map(Some),
                Clue::Tag => None,
            })?;
            return told_early.or_else(|| tag.branch_at(json));
        }
        let mut candidates = self.candidates(rules, peek);
        let first = candidates.next()?;
        if candidates.next().is_none() {
            return Some(first);
        }
        if peek == Peek::Object && !self.told_branches.is_empty() { find_key(&mut json, told) } else { None }
    }

    /// The key by which `object` was selected for `branch`, and one that only other branches allow.
    pub(crate) fn clashing_keys(&self, object: &str, branch: &ValueRule) -> Option<[&str; 2]> {
        let keys = || json::members(object).map(|member| member.name);
        let mut foreign = keys().filter(|key| branch.object.names.find(key).is_none());
        let foreign = self.known_keys.get(foreign.find_map(|key| self.known_keys.find(&key))?);
        Some([self.telling_keys.get(keys().find_map(|key| self.telling_keys.find(&key))?), foreign])
    }
}

impl Tag {
    fn new(key: &str, objects: &[RuleId], rules: &[ValueRule]) -> Option<Self> {
        let (mut aliases, mut open) = (HashMap::new(), Vec::new());
        let mut tagged: Vec<(&str, RuleId)> = Vec::new();
        for id in objects {
            let object = &rules[*id].object;
            let property = &object.properties[object.names.find(key)?];
            let rule = &rules[property.rule];
            let values =
                rule.choices.as_ref().filter(|_| property.required && rule.kinds == Kinds::STRING)?;
            let own = rule.choice_aliases.as_ref();
            aliases.extend(own.into_iter().flat_map(|own| own.listed.clone()));
            if rule.exemption.is_some() || own.is_some_and(|own| own.has_unlisted_values()) {
                open.push((tagged.len(), property.rule));
            }
            tagged.extend(values.iter().map(|value| (value, *id)));
        }
        let values: Names = tagged.iter().map(|(value, _)| *value).collect();
        let distinct =
            values.iter().enumerate().all(|(position, value)| values.find(value) == Some(position));
        distinct.then(|| Self {
            key: key.into(),
            values,
            aliases,
            open,
            branches: tagged.iter().map(|(_, id)| *id).collect(),
        })
    }

    /// The branch that `sent` is meant for, though it is not among the tag's values.
    pub(crate) fn branch_for(&self, sent: &str, rules: &Rules) -> Option<RuleId> {
        let takes = |rule: &ValueRule| {
            rule.check_string(sent, rules, &mut Value::Null).is_ok() || rule.main_value(sent, rules).is_some()
        };
        let position = match self.aliases.get(sent) {
            Some(main) => self.values.find(main),
            None => self.open.iter().find(|(_, rule)| takes(&rules[*rule])).map(|(position, _)| *position),
        };
        Some(self.branches[position.or_else(|| self.values.find_in_any_case(sent))?])
    }

    /// The text from the tag's value on, in the object that `text` starts with.
    pub(crate) fn value_in<'t>(&self, text: &'t str) -> Option<&'t str> {
        let mut json = Scanner::new(text);
        find_key(&mut json, |key| (*key == *self.key).then_some(()))?;
        Some(json.rest())
    }

    /// The branch for the tag's value, which comes next.
    fn branch_at(&self, mut json: Scanner<'_>) -> Option<RuleId> {
        if json.peek() != Peek::String {
            return None;
        }
        Some(self.branches[self.values.find(&json.string().ok()?)?])
    }
}

/// Moves into the object at `json`, to the value of the first key that `recognise` knows.
fn find_key<T>(json: &mut Scanner<'_>, recognise: impl Fn(&str) -> Option<T>) -> Option<T> {
    let mut has_member = json.first_entry(b'}');
    while has_member {
        if let Some(found) = recognise(&json.key().ok()?) {
            return Some(found);
        }
        json.skip_value().ok()?;
        has_member = json.next_entry(b'}').ok()?;
    }
    None
}
