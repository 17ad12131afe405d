//! Finds the fields that serde drops when it reads one untagged variant's value as another variant.

use std::cell::RefCell;

use serde_json::Value;

use super::hidden::{FieldPath, Step, UNKNOWN};
use super::parameters::is_patch;
use super::trial::has_one_meaning;
use crate::json::{items, strings};
use crate::schema::normalise::alternatives;
use crate::schema::{has_type, is_required, may_overlap, properties, says_only, unfold, walk};

/// How many references in a row are followed. Recursive types never run out of levels to compare.
const REFERENCES: usize = 3;

/// What serde does when it reads one variant's values as another variant.
enum Reading {
    /// It refuses them all.
    Refused,
    /// It may take one, and drop these fields.
    Taken(Vec<FieldPath>),
}

impl Reading {
    const WHOLE: Self = Self::Taken(Vec::new());

    /// The fields that are dropped, as seen from the value that `step` starts at.
    fn dropped_behind(self, step: &Step) -> Vec<FieldPath> {
        let mut dropped = self.dropped();
        dropped.iter_mut().for_each(|path| path.steps.insert(0, step.clone()));
        dropped
    }

    fn dropped(self) -> Vec<FieldPath> {
        if let Self::Taken(dropped) = self { dropped } else { Vec::new() }
    }
}

/// A field that some union in `schema` accepts and then loses, since an earlier variant takes the value. It reads the
/// inlined form, since the exact one no longer shows which structs deny unknown fields.
pub(crate) fn shadowed_field(schema: &Value, root: &Value) -> Option<String> {
    let comparison = Comparison::new(root, Sought::Shadowed);
    let mut found = None;
    walk::visit(schema, &mut |union| {
        let variants = items(&union["anyOf"]);
        for (position, later) in variants.iter().enumerate() {
            for earlier in &variants[..position] {
                if found.is_none() {
                    let dropped = comparison.read_as(earlier, later, REFERENCES).dropped();
                    found = dropped.into_iter().map(|path| path.name).find(|name| name != UNKNOWN);
                }
            }
        }
    });
    found
}

/// The fields of `variant` that may be dropped if it refuses a value, and `later` takes that. All three schemas are in
/// the exact form.
pub(super) fn fields_lost_to_later(later: &Value, variant: &Value, root: &Value) -> Vec<FieldPath> {
    Comparison::new(root, Sought::LostToLater).read_branch(later, variant, REFERENCES).dropped()
}

/// The fields of `variant` that may be dropped if an `earlier` one takes its value, though that does not fit the earlier
/// one's schema. All schemas are in the exact form. A recursive type has a list of its own, so no depth is too great.
pub(super) fn fields_lost_to_earlier<'v>(
    earlier: impl Iterator<Item = &'v Value>,
    variant: &Value,
    root: &Value,
) -> Vec<Vec<FieldPath>> {
    let comparison = Comparison::new(root, Sought::LostToEarlier);
    let mut lists: Vec<Vec<FieldPath>> =
        vec![earlier.flat_map(|earlier| comparison.read_branch(earlier, variant, 0).dropped()).collect()];
    let postponed = |position: usize| comparison.postponed.borrow().get(position).cloned();
    while let Some([reader, sent]) = postponed(lists.len() - 1) {
        lists.push(comparison.read_as(&reader, &sent, 1).dropped());
    }
    lists.iter_mut().for_each(Vec::dedup);
    lists
}

struct Comparison<'a> {
    root: &'a Value,
    sought: Sought,
    /// Each reader and what it is sent, where a reference was not followed.
    postponed: RefCell<Vec<[Value; 2]>>,
}

/// Which fields a comparison looks for.
#[derive(Clone, Copy, PartialEq)]
enum Sought {
    /// Those that the schemas show to be lost, which fail the build.
    Shadowed,
    /// Those that each call is checked for. Finding too many only costs time.
    LostToLater,
    LostToEarlier,
}

impl<'a> Comparison<'a> {
    fn new(root: &'a Value, sought: Sought) -> Self {
        Self { root, sought, postponed: RefCell::default() }
    }

    /// Leads on to the list that these two will have. A type that reads its own values has probes of its own.
    fn postpone(&self, reader: &Value, sent: &Value) -> Reading {
        if self.sought != Sought::LostToEarlier || reader == sent {
            return Reading::WHOLE;
        }
        let (mut postponed, pair) = (self.postponed.borrow_mut(), [reader.clone(), sent.clone()]);
        let position = postponed.iter().position(|known| *known == pair).unwrap_or_else(|| {
            postponed.push(pair);
            postponed.len() - 1
        });
        Reading::Taken(vec![FieldPath { goes_on_in: Some(position + 1), ..field(UNKNOWN) }])
    }

    /// All that any branch of `reader` does with any branch of `sent`.
    fn read_as(&self, reader: &Value, sent: &Value, references: usize) -> Reading {
        let unfolded = |schema| alternatives(unfold(schema, self.root));
        let (readers, sents) = (unfolded(reader), unfolded(sent));
        let refers =
            [reader, sent].into_iter().chain(&readers).chain(&sents).any(|one| one["$ref"].is_string());
        let Some(references) = references.checked_sub(usize::from(refers)) else {
            return self.postpone(reader, sent);
        };
        let branch = |one: &Value| with_optional_patches(unfold(one, self.root));
        let sents: Vec<Value> = sents.iter().map(branch).collect();
        let mut all = Reading::Refused;
        for reader in readers.iter().map(branch) {
            for sent in &sents {
                if let Reading::Taken(dropped) = self.read_branch(&reader, sent, references) {
                    all = Reading::Taken([all.dropped(), dropped].concat());
                }
            }
        }
        all
    }

    fn read_branch(&self, reader: &Value, sent: &Value, references: usize) -> Reading {
        // A `Uuid` does not read a date. A `String` with a format does, which only a call can show.
        let formats_differ = self.sought == Sought::Shadowed
            && has_one_meaning(reader)
            && has_one_meaning(sent)
            && reader["format"] != sent["format"];
        let may_be_list =
            has_type(sent, "array") || self.sought == Sought::LostToEarlier && says_only(sent, &[]);
        if formats_differ || !may_overlap(reader, sent) {
            Reading::Refused
        } else if has_type(reader, "array") && may_be_list {
            self.read_list(reader, sent, references)
        } else if !has_type(reader, "object") {
            Reading::WHOLE
        } else if self.sought == Sought::LostToEarlier {
            self.read_any_keys(reader, sent, references)
        } else if sent["properties"].is_object() {
            self.read_struct(reader, sent, references)
        } else {
            self.read_map(reader, sent, references)
        }
    }

    fn read_list(&self, reader: &Value, sent: &Value, references: usize) -> Reading {
        let [readers, sents] = [reader, sent].map(|list| items(&list["prefixItems"]));
        if readers.is_empty() && sents.is_empty() {
            // An empty list is read whatever the items are.
            let item = self.read_as(&reader["items"], &sent["items"], references);
            return Reading::Taken(item.dropped_behind(&Step::Each));
        }
        if !readers.is_empty() && !sents.is_empty() && readers.len() != sents.len() {
            return Reading::Refused;
        }
        let mut dropped = Vec::new();
        for position in 0..readers.len().max(sents.len()) {
            let reader = readers.get(position).unwrap_or(&reader["items"]);
            match self.read_as(reader, sents.get(position).unwrap_or(&sent["items"]), references) {
                Reading::Refused => return Reading::Refused,
                item => dropped.extend(item.dropped_behind(&Step::Position(position))),
            }
        }
        Reading::Taken(dropped)
    }

    fn read_map(&self, reader: &Value, sent: &Value, references: usize) -> Reading {
        let entry = &sent["additionalProperties"];
        // A map that takes any value has no way to refuse one.
        if says_only(entry, &[]) {
            return Reading::WHOLE;
        }
        match self.other_keys(reader) {
            Some(known) => Reading::Taken(self.read_as(known, entry, references).dropped_behind(&Step::Each)),
            None if reader["properties"].is_object() => Reading::Taken(vec![field(UNKNOWN)]),
            None => Reading::WHOLE,
        }
    }

    fn read_struct(&self, reader: &Value, sent: &Value, references: usize) -> Reading {
        if strings(&reader["required"]).any(|name| sent["properties"].get(name).is_none()) {
            return Reading::Refused;
        }
        let mut dropped = Vec::new();
        for (name, own) in properties(sent) {
            let reading = match reader["properties"].get(name).or(self.other_keys(reader)) {
                None => {
                    dropped.push(field(name));
                    continue;
                }
                Some(Value::Bool(false)) => Reading::Refused,
                Some(known) => self.read_as(known, own, references),
            };
            match reading {
                Reading::Refused if is_required(reader, name) || is_required(sent, name) => return reading,
                reading => dropped.extend(reading.dropped_behind(&Step::Field(name.clone()))),
            }
        }
        Reading::Taken(dropped)
    }

    /// As [`read_struct`](Self::read_struct), where `sent` may also have keys that it does not list, as a map has.
    fn read_any_keys(&self, reader: &Value, sent: &Value, references: usize) -> Reading {
        let entry = &sent["additionalProperties"];
        let mut dropped = Vec::new();
        for (name, known) in properties(reader) {
            let own = sent["properties"].get(name).unwrap_or(entry);
            if *own != false {
                dropped
                    .extend(self.read_as(known, own, references).dropped_behind(&Step::Field(name.clone())));
            }
        }
        let mut unlisted = properties(sent)
            .filter(|(name, _)| reader["properties"].get(name).is_none())
            .map(|(name, own)| (name.as_str(), own))
            .chain((*entry != false).then_some((UNKNOWN, entry)));
        if let Some(known) = self.other_keys(reader) {
            for (_, own) in unlisted {
                dropped.extend(self.read_as(known, own, references).dropped_behind(&Step::Each));
            }
        } else if let Some((name, _)) = unlisted.next() {
            let kept = properties(reader).map(|(name, _)| name.clone()).collect();
            dropped.push(FieldPath { kept, ..field(name) });
        }
        Reading::Taken(dropped)
    }

    /// What `object` makes of the keys that it does not list. It is `None` if it may ignore them.
    fn other_keys<'v>(&self, object: &'v Value) -> Option<&'v Value> {
        let others = object.get("additionalProperties").or(object.get("unevaluatedProperties"));
        // In the exact form every struct is closed, whether or not serde refuses unknown keys there.
        others.filter(|others| self.sought == Sought::Shadowed || **others != false)
    }
}

/// schemars lists a `Patch` as required, but serde reads a struct without it.
fn with_optional_patches(mut object: Value) -> Value {
    if properties(&object).any(|(_, field)| is_patch(field)) {
        let needed = strings(&object["required"]).filter(|name| !is_patch(&object["properties"][name]));
        object["required"] = needed.collect();
    }
    object
}

fn field(name: &str) -> FieldPath {
    FieldPath { steps: Vec::new(), name: name.to_owned(), kept: Vec::new(), goes_on_in: None }
}
