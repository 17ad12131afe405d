//! Tries a type again inside a call's own value, at the places that no made-up value got to.
//!
//! A validated key or item, such as a `try_from = "String"` newtype, may refuse every made-up value. serde then stops
//! before the names behind it. A call that sends one of those names also has a value that gets past, so the trial goes
//! on from there. What it shows holds for all later calls.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::parts::{Part, each_part_at};
use super::{Findings, Spot, Trial};
use crate::ToolError;
use crate::codec::{Fill, Printer, Rules, Trace};
use crate::json::text::quoted;
use crate::json::{self, Lookup};
use crate::vocabulary::enforced;

/// An attempt shows nothing if another untagged variant takes the value. In one call, such attempts may have this many
/// bytes, and as many more as this many copies of the value.
const FRUITLESS_BYTES: usize = 16 << 10;
const FRUITLESS_COPIES: usize = 2;

/// What trials have found out about the names in a type's schema.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    /// The places whose names could not be tried.
    pub(super) untried: Vec<Spot>,
    pub(super) unread: Vec<UnreadName>,
}

/// A field, key or variant that serde does not read by the name that a schema lists.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct UnreadName {
    /// It leads to that schema.
    pub(super) pointer: String,
    pub(super) name: String,
    pub(super) problem: String,
}

/// One parameter whose type has untried names.
#[derive(Debug)]
pub(crate) struct Retrial {
    pub(crate) slot: usize,
    printer: Printer,
    /// The schema as the first trial had it.
    root: Value,
    suspects: HashSet<String>,
    names: Mutex<Names>,
}

impl Findings {
    /// What it takes to finish the trial that gave these findings, unless that got everywhere.
    pub(in crate::schema::derive) fn retrial(
        &self,
        printer: Printer,
        slot: usize,
        root: &Value,
        suspects: &HashSet<String>,
    ) -> Option<Retrial> {
        (!self.names.untried.is_empty()).then(|| {
            let (root, suspects, names) = (root.clone(), suspects.clone(), self.names.clone().into());
            Retrial { slot, printer, root, suspects, names }
        })
    }
}

impl Retrial {
    /// Whether serde is known to read every name, so that no call needs a [check](Self::check).
    pub(crate) fn is_passed(&self) -> bool {
        let names = self.names();
        names.untried.is_empty() && names.unread.is_empty()
    }

    /// Refuses the parameter's `value` if it has a name that serde does not read. The value fits its schema, and is
    /// that of the `argument` unless it is flattened. `rules` are the tool's, and `empty` is a slot of its type.
    pub(crate) fn check(
        &self,
        value: &str,
        argument: Option<&str>,
        rules: &Rules,
        empty: &mut dyn Fill,
    ) -> Result<(), ToolError> {
        self.try_places_in(value, rules, empty);
        let (unread, mut refusal) = (self.names().unread.clone(), None);
        let pointers: Vec<&str> = unread.iter().map(|one| &*one.pointer).collect();
        each_part_at(&pointers, &self.root, self.slot, value, &mut |position, part| {
            let UnreadName { name, problem, .. } = &unread[position];
            let is_name = |text| serde_json::from_str::<String>(text).is_ok_and(|sent| sent == *name);
            if refusal.is_none() && (is_name(part.text) || json::member(part.text, name).is_some()) {
                let message = format!("{} would be lost: {problem}", quoted(name));
                refusal = Some(ToolError::invalid_at(part.path(argument), message));
            }
        });
        refusal.map_or(Ok(()), Err)
    }

    fn names(&self) -> MutexGuard<'_, Names> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn try_places_in(&self, value: &str, rules: &Rules, empty: &mut dyn Fill) {
        let untried = self.names().untried.clone();
        let mut bytes_left = FRUITLESS_BYTES + FRUITLESS_COPIES * value.len();
        let pointers: Vec<&str> = untried.iter().map(|spot| &*spot.pointer).collect();
        each_part_at(&pointers, &self.root, self.slot, value, &mut |position, part| {
            let is_untried = || self.names().untried.iter().any(|spot| spot.pointer == pointers[position]);
            if bytes_left > 0 && is_untried() && (!untried[position].is_contested || part.has_listed_names())
            {
                let (before, after) = part.surroundings();
                let spot = Spot { before, after, may_be_blocked: false, ..untried[position].clone() };
                let text = spot.around(part.text);
                if rules.is_cheap_to_read(&text) && Trace::of(empty, &text).is_read {
                    self.try_place(&spot, part, empty);
                }
                bytes_left = bytes_left.saturating_sub(if is_untried() { text.len() } else { 0 });
            }
        });
    }

    /// Runs the trial from `spot`, if the type gets there. `part` is what the call has in that place.
    fn try_place(&self, spot: &Spot, part: &Part<'_>, empty: &mut dyn Fill) {
        let mut trial = Trial::new(empty, self.printer, self.slot, &self.root, &self.suspects);
        if trial.stops_before(spot) {
            return;
        }
        // A struct's own validated field also keeps serde from the flattened ones beside it.
        let sent = json::members(part.text);
        trial.sent =
            sent.filter_map(|one| Some((part.schema.at("properties").get(&*one.name)?, one.text))).collect();
        trial.visit(spot);

        let Trial { entered, findings: Findings { names: mut found, problems, .. }, .. } = trial;
        let mut names = self.names();
        if spot.is_contested && !found.unread.is_empty() {
            // Another variant may have read the value, and it need not know more of these names than were sent.
            found.unread.retain(|unread| part.text.contains(&json::encoded(&unread.name)));
        } else if found.untried.is_empty() && problems.is_empty() {
            let visited = || entered.iter().copied().chain([&*spot.pointer]);
            names
                .untried
                .retain(|other| visited().all(|outer| enforced::below(&other.pointer, outer).is_none()));
        } else {
            // The places further in wait for a call that has them.
            names.untried.retain(|other| other.pointer != spot.pointer);
        }
        found.unread.retain(|unread| !names.unread.contains(unread));
        names.unread.extend(found.unread);
    }
}
