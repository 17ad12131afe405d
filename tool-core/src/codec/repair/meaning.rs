//! Refuses a repair that changes a value's meaning, as where a type reads `"25"` as dollars and `25` as cents.
//!
//! Such a value cannot arrive as it was sent either, since it would get round its schema. So what was sent is put
//! back, and the parameter's type reads the call again. It must refuse that, or give the same value.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::ptr;

use foldhash::{HashMap, HashSet};

use super::Repaired;
use super::neighbours::{neighbours, parts};
use super::rewrites::Rewrite;
use super::versions::Versions;
use crate::codec::rules::{ValueRule, Violation};
use crate::codec::{Layout, Refusal, Rules, Trace, explain};
use crate::schema::derive::hidden;
use crate::{ToolError, json};

/// Each value that is looked for in a print costs some reads of the whole argument. So as many are looked for as
/// copies of the argument fit in this many bytes, and three at least.
const BYTES_TO_PRINT: usize = 4096;

/// Some of a call's rewrites, in the order of their places.
type Group<'a> = Vec<&'a Rewrite<'a>>;

impl Repaired<'_> {
    /// Checks that no parameter's type would have read what was sent as another value. `rules` are the whole tool's.
    /// `stand_ins` has a name and a made-up value for each argument that a person is yet to fill in.
    pub(crate) fn require_same_meaning(
        &self,
        rules: &Rules,
        layout: &Layout,
        stand_ins: &[(&str, &str)],
    ) -> Result<(), ToolError> {
        if self.rewrites.is_empty() {
            return Ok(());
        }
        let mut text = Cow::from(&self.text);
        stand_ins.iter().for_each(|(name, value)| json::append_member(text.to_mut(), name, value));
        let versions = &Versions::of(&text, rules, layout);
        for (slot, rewrites) in self.rewrites_by_slot(rules, layout) {
            let reading = Reading { versions, layout, slot, usual_reasons: OnceCell::new() };
            // A type that refuses a stand-in would seem to refuse what was sent.
            let is_blocked = stand_ins.iter().any(|(name, _)| layout.slot_named(name, rules) == Some(slot))
                && !reading.trace(&[], as_sent).is_some_and(|trace| trace.is_read);
            let changed = if is_blocked { Some(rewrites[0]) } else { reading.first_changed(&rewrites) };
            if let Some(changed) = changed {
                let (path, _) = json::locate(&self.text, changed.written.start + 1);
                let violation = if reading.is_name(changed) { Violation::Choice } else { Violation::Kind };
                let message = explain::violation(self.rules, changed.rule, violation, &changed.sent);
                return Err(ToolError::invalid_at(path, message));
            }
        }
        Ok(())
    }

    fn rewrites_by_slot(&self, rules: &Rules, layout: &Layout) -> BTreeMap<usize, Group<'_>> {
        let (mut by_slot, mut rest) = (BTreeMap::<_, Vec<_>>::new(), &self.rewrites[..]);
        for member in json::members(&self.text) {
            let end = member.text.as_ptr().addr() - self.text.as_ptr().addr() + member.text.len();
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|rewrite| rewrite.written.start < end));
            if let Some(slot) = layout.slot_named(&member.name, rules).filter(|_| !own.is_empty()) {
                by_slot.entry(slot).or_default().extend(own);
            }
        }
        by_slot
    }
}

/// Finds out how one parameter's type reads what was sent.
struct Reading<'a> {
    versions: &'a Versions<'a>,
    layout: &'a Layout,
    slot: usize,
    /// The reasons that the type also gives as it reads the repaired call.
    usual_reasons: OnceCell<HashSet<String>>,
}

impl Reading<'_> {
    /// One of `rewrites` that is not known to keep its meaning.
    fn first_changed<'r>(&self, rewrites: &[&'r Rewrite<'r>]) -> Option<&'r Rewrite<'r>> {
        let (names, values): (Group<'_>, Group<'_>) = rewrites.iter().partition(|one| self.is_name(one));
        let fields = grouped(&names, field);
        // A variant may take a name only beside other values as they were sent.
        let has_others = fields.first().is_some_and(|first| first.len() < rewrites.len());
        let together = has_others.then_some((&names[..], rewrites));
        let mut tries = fields.iter().map(|names| (&names[..], &names[..])).chain(together);
        let renamed = tries.find(|(names, some)| self.goes_another_way(names, some));
        renamed.map(|(names, _)| names[0]).or_else(|| values.first().and_then(|_| self.check(&values).err()))
    }

    /// Whether the repair was of the letter case of an enum's value.
    fn is_name(&self, rewrite: &Rewrite<'_>) -> bool {
        self.versions.written(rewrite).starts_with('"')
    }

    /// Whether the type takes the call with `some` put back, and the `names` among them lead it to another untagged
    /// variant or to a default. Each variant that it passes over makes a refusal.
    fn goes_another_way(&self, names: &[&Rewrite<'_>], some: &[&Rewrite<'_>]) -> bool {
        self.trace(some, as_sent).is_none_or(|sent| {
            sent.is_read
                && !self.trace(&without(some, names), as_sent).is_some_and(|trace| fares_alike(&trace, &sent))
                && !self.drops(some, names, &sent)
        })
    }

    /// Puts `some` back together, and then in smaller groups, since a type may take only all of them or only a few.
    /// It gives those that serde would drop, or fails with one that is not known to keep its meaning.
    fn check<'r>(&self, some: &[&'r Rewrite<'r>]) -> Result<Group<'r>, &'r Rewrite<'r>> {
        let sent = self.trace(some, as_sent).ok_or(some[0])?;
        let is_dropped = self.drops(some, some, &sent);
        let is_refused = is_dropped || !sent.is_read;
        let is_one_field = some.iter().all(|rewrite| field(rewrite) == field(&some[0]));
        let is_settled = is_one_field
            && if is_refused { self.is_for_json_type(&sent, some[0]) } else { self.reads_alike(some) };
        let mut dropped = Vec::new();
        if !is_settled {
            let groups = self.smaller_groups(some);
            if groups.len() > self.versions.left() {
                return Err(some[0]);
            }
            for group in groups {
                dropped.extend(self.check(&group)?);
            }
        }
        let is_kept = is_settled
            || is_refused
            || if dropped.is_empty() {
                !is_one_field && self.reads_alike(some)
            } else {
                let rest = without(some, &dropped);
                self.drops(some, &dropped, &sent) && (rest.is_empty() || self.reads_alike(&rest))
            };
        is_kept.then(|| if is_dropped { some.to_vec() } else { dropped }).ok_or(some[0])
    }

    /// `some` by their fields, or else by their spellings, or else by their values. There are none for one value.
    fn smaller_groups<'r>(&self, some: &[&'r Rewrite<'r>]) -> Vec<Group<'r>> {
        let several = |groups: Vec<Group<'r>>| (groups.len() > 1).then_some(groups);
        // What a scalar has besides digits, which tells `"1"` from `"-1"` and `"1.0"`.
        let spelling = |rewrite: &&Rewrite<'_>| {
            let is_scalar = !self.versions.written(rewrite).starts_with(['[', '{']);
            is_scalar.then(|| rewrite.sent.replace(char::is_numeric, ""))
        };
        several(grouped(some, field))
            .or_else(|| several(grouped(some, spelling)))
            .or_else(|| several(grouped(some, |rewrite| &*rewrite.sent)))
            .unwrap_or_default()
    }

    /// Whether serde swallows a refusal of each of `lost`, and goes on to a variant without the field, or to `None` for
    /// a flattened one. Then nonsense in their places makes no difference to `sent`, the read with `some` put back.
    fn drops(&self, some: &[&Rewrite<'_>], lost: &[&Rewrite<'_>], sent: &Trace) -> bool {
        if !sent.is_read || lost.is_empty() || !lost.iter().all(|rewrite| rewrite.may_be_dropped) {
            return false;
        }
        let lost: HashSet<_> = lost.iter().map(|rewrite| &rewrite.written).collect();
        let object = format!("{{{}}}", hidden::unnamed_member());
        let spoilt = self.version(some, |rewrite| match lost.contains(&rewrite.written) {
            true if self.versions.written(rewrite).starts_with('{') => "true",
            true => &object,
            false => &rewrite.sent,
        });
        let is_alike = |trace: Trace| fares_alike(&trace, sent);
        let Some(spoilt) =
            spoilt.filter(|spoilt| self.versions.read(self.slot, spoilt).is_some_and(is_alike))
        else {
            return false;
        };
        // A type may make an error that it does not return, as `ok_or` does. So the values have the last word.
        let (Some(as_sent), Some(repaired)) = (self.version(some, as_sent), self.version(&[], as_sent))
        else {
            return false;
        };
        match self.layout.printers[self.slot].compare(&spoilt, [&as_sent, &repaired]) {
            [Some(false), _] => false,
            [Some(true), Some(false)] => true,
            _ => sent.own_reasons().next().is_none(),
        }
    }

    /// Whether the refusal in `sent` is of the value's JSON type alone, as a plain field's is. So it holds for all
    /// such values.
    fn is_for_json_type(&self, sent: &Trace, rewrite: &Rewrite<'_>) -> bool {
        let usual_reasons =
            || self.trace(&[], as_sent).iter().flat_map(Trace::own_reasons).map(str::to_owned).collect();
        (!rewrite.sent.starts_with('"') || refuses_string(sent, rewrite))
            && sent.own_reasons().all(|reason| self.usual_reasons.get_or_init(usual_reasons).contains(reason))
    }

    /// Whether the type prints the same with `some` put back. A hand-written `Debug` may leave a value out, or cut a
    /// list short, so they must show in the print: all in a short argument, and evenly spaced ones in a long one.
    fn reads_alike(&self, some: &[&Rewrite<'_>]) -> bool {
        let (Some(repaired), Some(sent)) = (self.version(&[], as_sent), self.version(some, as_sent)) else {
            return false;
        };
        let count = (BYTES_TO_PRINT / repaired.len()).max(3).min(some.len());
        let mut spaced = (0..count).map(|step| some[step * (some.len() - 1) / (count - 1).max(1)]);
        self.layout.printers[self.slot].compare(&repaired, [&sent]) == [Some(true)]
            && spaced.all(|rewrite| self.is_printed(rewrite, &repaired))
    }

    /// Whether the print of the `repaired` text changes with a neighbour in the place of `rewrite`.
    fn is_printed(&self, rewrite: &Rewrite<'_>, repaired: &str) -> bool {
        let (printer, written) = (self.layout.printers[self.slot], self.versions.written(rewrite));
        let mut takes_a_neighbour = false;
        for neighbour in neighbours(written) {
            let Some(near) = self.version(&[rewrite], |_| &neighbour) else { return false };
            match printer.compare(repaired, [&near]) {
                [Some(false)] => return true,
                [near] => takes_a_neighbour |= near.is_some(),
            }
        }
        // An empty object has no neighbour, and one of enums alone none that it takes. Then the print must spell
        // out what the object holds.
        let scalars = parts(written).filter(|part| !part.starts_with(['[', '{']) && *part != "null");
        !takes_a_neighbour && written.starts_with(['[', '{']) && printer.shows(repaired, scalars)
    }

    fn trace<'r>(
        &self,
        some: &[&'r Rewrite<'_>],
        value: impl Fn(&'r Rewrite<'_>) -> &'r str,
    ) -> Option<Trace> {
        self.versions.read(self.slot, &self.version(some, value)?)
    }

    fn version<'r>(
        &self,
        some: &[&'r Rewrite<'_>],
        value: impl Fn(&'r Rewrite<'_>) -> &'r str,
    ) -> Option<String> {
        self.versions.make(self.slot, some, value)
    }
}

fn as_sent<'r>(rewrite: &'r Rewrite<'_>) -> &'r str {
    &rewrite.sent
}

/// Values that have this in common are for one field, and were sent as one JSON type.
fn field(rewrite: &&Rewrite<'_>) -> (*const ValueRule, bool) {
    (ptr::from_ref(rewrite.rule), rewrite.sent.starts_with('"'))
}

/// Whether two reads ended alike, after as many refusals.
fn fares_alike(one: &Trace, other: &Trace) -> bool {
    one.is_read == other.is_read && one.refusals().count() == other.refusals().count()
}

/// Whether a type in `trace` takes no string where this one was sent, or no variant of that name.
fn refuses_string(trace: &Trace, rewrite: &Rewrite<'_>) -> bool {
    let text: Option<String> = serde_json::from_str(&rewrite.sent).ok();
    trace.refusals().any(|why| {
        matches!(why, Refusal::Text(sent) | Refusal::UnknownVariant { sent, .. } if Some(sent) == text.as_ref())
    })
}

fn without<'r>(some: &[&'r Rewrite<'r>], others: &[&Rewrite<'_>]) -> Group<'r> {
    let places: HashSet<_> = others.iter().map(|rewrite| &rewrite.written).collect();
    some.iter().copied().filter(|rewrite| !places.contains(&rewrite.written)).collect()
}

/// `items` by their keys, in the order in which those first come.
fn grouped<T: Copy, K: Eq + Hash>(items: &[T], key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), HashMap::default());
    for &item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}
