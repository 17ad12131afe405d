//! Picks the branch of a union that a value is meant for, without trying each.

use foldhash::{HashMap, HashMapExt};
use jiter::{Jiter, Peek};

use super::aliases::Aliases;
use super::names::Names;
use super::{Kinds, RuleId, Rules, ValueRule};

/// A value must fit one of these rules, none of which is a union.
#[derive(Debug)]
pub(crate) struct Union {
    pub(crate) branches: Vec<RuleId>,
    pub(crate) tag: Option<Tag>,
    /// Keys that only one branch allows.
    telling_keys: HashMap<Box<str>, RuleId>,
}

/// A property that every object branch requires, each with values of its own.
#[derive(Debug)]
pub(crate) struct Tag {
    pub(crate) key: Box<str>,
    pub(crate) values: Names,
    pub(crate) aliases: Aliases,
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
        let first = objects.first().filter(|_| objects.len() > 1);
        Self {
            tag: first
                .and_then(|id| rules[*id].object.names.iter().find_map(|key| Tag::new(key, &objects, rules))),
            telling_keys: owners
                .into_iter()
                .filter_map(|(name, owner)| Some((name.into(), owner?)))
                .collect(),
            branches,
        }
    }

    /// The branches that accept the JSON type of the value at `peek`.
    pub(crate) fn candidates(&self, rules: &Rules, peek: Peek) -> impl Iterator<Item = RuleId> {
        self.branches.iter().copied().filter(move |id| rules[*id].kinds.admits(Kinds::of(peek)))
    }

    /// The only branch that the value at `json` can fit, if a glance tells.
    pub(crate) fn select(&self, rules: &Rules, json: &Jiter<'_>, peek: Peek) -> Option<RuleId> {
        let mut candidates = self.candidates(rules, peek);
        let first = candidates.next()?;
        match &self.tag {
            _ if candidates.next().is_none() => Some(first),
            _ if peek != Peek::Object => None,
            Some(tag) => tag
                .value_in(json)?
                .next_str()
                .ok()
                .and_then(|value| tag.values.find(value))
                .map(|at| tag.branches[at]),
            None if self.telling_keys.is_empty() => None,
            None => find_key(json, |key| self.telling_keys.get(key).copied()).map(|(branch, _)| branch),
        }
    }
}

impl Tag {
    fn new(key: &str, objects: &[RuleId], rules: &[ValueRule]) -> Option<Self> {
        let mut aliases = Aliases::default();
        let mut tagged: Vec<(&str, RuleId)> = Vec::new();
        for id in objects {
            let object = &rules[*id].object;
            let property = &object.properties[object.names.find(key)?];
            let rule = &rules[property.rule];
            let values =
                rule.choices.as_ref().filter(|_| property.required && rule.kinds == Kinds::STRING)?;
            if let Some(own) = &rule.choice_aliases {
                aliases.listed.extend(own.listed.clone());
                aliases.fallback = aliases.fallback.or(own.fallback.clone());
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
            branches: tagged.iter().map(|(_, id)| *id).collect(),
        })
    }

    /// A cursor at the tag's value in the object at `json`.
    pub(crate) fn value_in<'j>(&self, json: &Jiter<'j>) -> Option<Jiter<'j>> {
        find_key(json, |key| (key == &*self.key).then_some(())).map(|((), value)| value)
    }
}

/// Looks ahead in the object at `json` for the first key that `recognise` knows, and stops at its value.
fn find_key<'j, T>(json: &Jiter<'j>, recognise: impl Fn(&str) -> Option<T>) -> Option<(T, Jiter<'j>)> {
    let mut ahead = json.clone();
    let mut key = ahead.known_object().ok()??;
    loop {
        if let Some(found) = recognise(key) {
            return Some((found, ahead));
        }
        ahead.next_skip().ok()?;
        key = ahead.next_key().ok()??;
    }
}
