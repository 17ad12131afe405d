//! Which of a function's parameters each argument belongs to.

use std::fmt;

use super::read::{Mismatch, Reader};
use super::{Printer, Rules};
use crate::json;

/// Where one slot's value comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Place {
    /// One argument, or what the type makes of its absence.
    Named,
    /// One argument, or this JSON.
    Defaulted(&'static str),
    /// One argument, or an expression that the generated code evaluates.
    Computed,
    /// The same, for a `Patch`. Both `Absent` and `Null` serialise as null, so only the expression can tell.
    ComputedPatch,
    /// The same, for a type that may read its default back as another value. So that is never written into a call.
    ComputedUnwritten,
    /// Several arguments, as the fields of a struct.
    Flattened,
}

/// How a tool's arguments map to its slots.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) places: Vec<Place>,
    /// For each slot of a function.
    pub(crate) printers: Vec<Printer>,
    /// For each of the schema's properties, its slot.
    pub(crate) slot_of: Vec<usize>,
    /// The slots that read `null` as `Some(None)`.
    pub(crate) double_options: Vec<usize>,
    /// Set if a flattened enum or map takes every key that is not another slot's.
    pub(crate) rest: Option<Rest>,
    /// The arguments that, when left out, may get a default which the schema does not show.
    pub(crate) unshown_defaults: Vec<String>,
}

/// A flattened slot whose keys are not fixed. So a key's position does not tell its slot, and its name must.
#[derive(Clone, Debug)]
pub(crate) struct Rest {
    pub(crate) slot: usize,
    /// The slot of each key that is not this one's.
    pub(crate) others: foldhash::HashMap<String, usize>,
}

impl Layout {
    #[inline]
    pub(super) fn is_flattened(&self, slot: usize) -> bool {
        matches!(self.places[slot], Place::Flattened)
    }

    /// The slot of the argument `key`, which has this `position` among the schema's properties.
    #[inline]
    pub(super) fn slot_for(&self, key: &str, position: Option<usize>) -> Option<usize> {
        match &self.rest {
            None => Some(self.slot_of[position?]),
            Some(rest) => Some(rest.others.get(key).copied().unwrap_or(rest.slot)),
        }
    }

    pub(super) fn slot_named(&self, key: &str, rules: &Rules) -> Option<usize> {
        self.slot_for(key, rules.position_of(key))
    }

    /// The part of `arguments` that the type in `slot` reads. It is empty if that is left out.
    #[cold]
    pub(crate) fn text_of(&self, slot: usize, arguments: &str, rules: &Rules) -> String {
        let is_own = |key: &str| self.slot_named(key, rules) == Some(slot);
        if self.is_flattened(slot) {
            return json::with_members(arguments, is_own);
        }
        json::members(arguments)
            .find(|member| is_own(&member.name))
            .map(|member| member.text.to_owned())
            .unwrap_or_default()
    }
}

/// The arguments that belong to one flattened slot.
///
/// serde lets a struct drive the reading of its fields. So the slot's type reads the whole call, which looks to it like
/// an object of its fields alone, and the reader hands each other argument over on the way.
pub(super) struct Share<'a> {
    pub(super) layout: &'a Layout,
    pub(super) slot: usize,
    pub(super) read_other: &'a ReadOther<'a>,
}

/// Moves past the value for another slot, whose index it gets.
type ReadOther<'a> = dyn Fn(usize, &mut Reader<'_>) -> Result<(), Mismatch> + 'a;

impl fmt::Debug for Share<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Share").field("slot", &self.slot).finish_non_exhaustive()
    }
}

impl Share<'_> {
    /// `arguments` without the other members.
    pub(super) fn of_text(&self, arguments: &str, rules: &Rules) -> String {
        self.layout.text_of(self.slot, arguments, rules)
    }
}
