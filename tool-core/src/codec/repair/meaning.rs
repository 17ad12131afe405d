//! Refuses a repair that changes a value's meaning, as where a type reads `"25"` as dollars and `25` as cents.
//!
//! Such a value cannot arrive as it was sent either, since it would get round its schema. So what was sent is put
//! back, and the parameter's type reads the call again. It must refuse that, or give the same value.

use std::borrow::Cow;
use std::cell::{Cell, LazyCell};
use std::collections::BTreeMap;
use std::hash::Hash;
use std::ptr;

use foldhash::{HashMap, HashSet};

use super::Repaired;
use super::rewrites::Rewrite;
use crate::codec::print::Printed;
use crate::codec::rules::Violation;
use crate::codec::{Layout, Refusal, Rules, Trace, Types, explain};
use crate::schema::derive::hidden;
use crate::{ToolError, json};

/// A call may be read this many times, and a short one until this many bytes have been read.
const MOST_READS: usize = 256;
const MOST_BYTES: usize = 16 << 20;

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
        let reads_left = Cell::new(MOST_READS.max(MOST_BYTES / text.len()));
        for (slot, rewrites) in self.rewrites_by_slot(rules, layout) {
            let reading = Reading { text: &text, rules, layout, slot, reads_left: &reads_left };
            // A type that refuses a stand-in would seem to refuse what was sent.
            let is_blocked = stand_ins.iter().any(|(name, _)| layout.slot_named(name, rules) == Some(slot))
                && !reading.trace(&[], as_sent).is_some_and(|trace| trace.is_read);
            let changed = if is_blocked { Some(rewrites[0]) } else { reading.first_changed(&rewrites) };
            if let Some(changed) = changed {
                let (path, _) = json::locate(&self.text, changed.written.start + 1);
                let message = explain::violation(self.rules, changed.rule, Violation::Kind, &changed.sent);
                return Err(ToolError::invalid_at(path, message));
            }
        }
        Ok(())
    }

    fn rewrites_by_slot(&self, rules: &Rules, layout: &Layout) -> BTreeMap<usize, Vec<&Rewrite<'_>>> {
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

/// Has one parameter's type read a repaired call, with other values in some places.
struct Reading<'a> {
    text: &'a str,
    rules: &'a Rules,
    layout: &'a Layout,
    slot: usize,
    reads_left: &'a Cell<usize>,
}

impl Reading<'_> {
    /// The first of `rewrites` that is not known to keep its meaning.
    fn first_changed<'r, 'a>(&self, rewrites: &[&'r Rewrite<'a>]) -> Option<&'r Rewrite<'a>> {
        let repaired = LazyCell::new(|| self.print(&[]));
        let reads_alike = |some: &[&Rewrite<'_>]| {
            self.print(some).is_some_and(|sent| Some(sent) == *repaired && self.shows(some[0], &repaired))
        };
        let usual = LazyCell::new(|| {
            self.trace(&[], as_sent)
                .iter()
                .flat_map(Trace::own_reasons)
                .map(str::to_owned)
                .collect::<HashSet<_>>()
        });
        let is_usual = |reason: &str| usual.contains(reason);
        let is_string = |rewrite: &Rewrite<'_>| rewrite.sent.starts_with('"');
        for field in grouped(rewrites, |rewrite| (ptr::from_ref(rewrite.rule), is_string(rewrite))) {
            let first = self.refusal_of(&field[..1]);
            let is_plain = first.is_some_and(|trace| is_for_json_type(&trace, field[0], is_usual));
            if is_plain || reads_alike(&field) {
                continue;
            }
            for value in grouped(&field, |rewrite| &*rewrite.sent) {
                if self.refusal_of(&value).is_none() && !reads_alike(&value) {
                    return Some(value[0]);
                }
            }
        }
        None
    }

    /// How the type refuses the values that were sent, if it does.
    fn refusal_of(&self, some: &[&Rewrite<'_>]) -> Option<Trace> {
        let sent = self.trace(some, as_sent)?;
        if !sent.is_read {
            return Some(sent);
        }
        // serde swallows the refusal, and goes on to a variant without the field, or to `None` for a flattened one.
        let nonsense = match self.written(some[0]).starts_with('{') {
            true => "true".to_owned(),
            false => format!("{{{}}}", hidden::unnamed_member()),
        };
        let is_dropped = some.iter().all(|rewrite| rewrite.may_be_dropped)
            && self
                .trace(some, |_| &nonsense)
                .is_some_and(|spoilt| spoilt.is_read && spoilt.refusals().count() == sent.refusals().count());
        is_dropped.then_some(sent)
    }

    /// Whether the print depends on this value at all. A hand-written `Debug` may leave it out.
    fn shows(&self, rewrite: &Rewrite<'_>, repaired: &Option<Printed>) -> bool {
        let other = match self.written(rewrite) {
            "true" => "false",
            "false" => "true",
            number if number.parse() == Ok(0.0) => "1",
            "[]" => "[0]",
            list if list.starts_with('[') => "[]",
            _ => "0",
        };
        let printer = self.layout.printers[self.slot];
        self.argument_with(&[rewrite], |_| other).is_some_and(|text| printer.print(&text) != *repaired)
    }

    fn written(&self, rewrite: &Rewrite<'_>) -> &str {
        &self.text[rewrite.written.clone()]
    }

    fn trace<'r>(
        &self,
        some: &[&'r Rewrite<'_>],
        value: impl Fn(&'r Rewrite<'_>) -> &'r str,
    ) -> Option<Trace> {
        let Types(read) = self.rules.types.as_ref()?;
        Some(read(self.slot, &self.argument_with(some, value)?))
    }

    /// What the type makes of the call, with `some` of its values as they were sent.
    fn print(&self, some: &[&Rewrite<'_>]) -> Option<Printed> {
        self.layout.printers[self.slot].print(&self.argument_with(some, as_sent)?)
    }

    /// The parameter's text, with a `value` in the place of each of `some`. It is `None` if reading it costs too much.
    fn argument_with<'r>(
        &self,
        some: &[&'r Rewrite<'_>],
        value: impl Fn(&'r Rewrite<'_>) -> &'r str,
    ) -> Option<String> {
        self.reads_left.set(self.reads_left.get().checked_sub(1)?);
        let (mut call, mut copied) = (String::with_capacity(self.text.len()), 0);
        for &rewrite in some {
            // One that was inside a decoded string has gone with that.
            if let Some(between) = self.text.get(copied..rewrite.written.start) {
                call.extend([between, value(rewrite)]);
                copied = rewrite.written.end;
            }
        }
        call.push_str(&self.text[copied..]);
        self.rules.check_nesting(&call).ok()?;
        Some(self.layout.text_of(self.slot, &call, self.rules))
    }
}

fn as_sent<'r>(rewrite: &'r Rewrite<'_>) -> &'r str {
    &rewrite.sent
}

/// Whether a refusal is of the value's JSON type alone, as a plain field's is. So it holds for all such values.
/// `is_usual` says whether a reason is also given as the repaired call is read.
fn is_for_json_type(trace: &Trace, rewrite: &Rewrite<'_>, is_usual: impl Fn(&str) -> bool) -> bool {
    let is_refused = |text: String| {
        trace.refusals().any(
            |why| matches!(why, Refusal::Text(sent) | Refusal::UnknownVariant { sent, .. } if *sent == text),
        )
    };
    serde_json::from_str(&rewrite.sent).ok().is_none_or(is_refused) && trace.own_reasons().all(is_usual)
}

/// `items` by their keys, in the order in which those first come.
fn grouped<T: Copy, K: Eq + Hash>(items: &[T], key: impl Fn(T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), HashMap::default());
    for &item in items {
        let position = *positions.entry(key(item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}
