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
use crate::codec::{Fill, Printer, Rules, Trace};
use crate::json::text::quoted;
use crate::json::{self, Lookup};
use crate::vocabulary::enforced;
use crate::{ToolError, codes};

/// An attempt shows nothing if another untagged variant takes the value. In one call, such attempts may have this many
/// bytes, and as many more as this many copies of the value.
const FRUITLESS_BYTES: usize = 16 << 10;
const FRUITLESS_COPIES: usize = 2;
/// Of the text around the part, this much is not counted, since the work is then linear in the number of parts.
const FREE_BYTES: usize = 256;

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
        self.try_places_in(value, rules, empty)?;
        let (unread, mut refusal) = (self.names().unread.clone(), None);
        let pointers: Vec<&str> = unread.iter().map(|one| &*one.pointer).collect();
        each_part_at(&pointers, &self.root, self.slot, value, &mut |position, part| {
            let UnreadName { name, problem, .. } = &unread[position];
            if refusal.is_none() && has_name(part.text, name) {
                let message = format!("{} would be lost: {problem}", quoted(name));
                refusal = Some(ToolError::invalid_at(part.path(argument), message));
            }
        });
        refusal.map_or(Ok(()), Err)
    }

    fn names(&self) -> MutexGuard<'_, Names> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_untried(&self, place: &Spot) -> bool {
        self.names().untried.iter().any(|spot| spot.pointer == place.pointer)
    }

    /// Fails if `value` has a place that would cost too much to try.
    fn try_places_in(&self, value: &str, rules: &Rules, empty: &mut dyn Fill) -> Result<(), ToolError> {
        let untried = self.names().untried.clone();
        let mut bytes_left = FRUITLESS_BYTES + FRUITLESS_COPIES * value.len();
        let (mut is_valid, mut is_skipped) = (true, vec![false; untried.len()]);
        let pointers: Vec<&str> = untried.iter().map(|spot| &*spot.pointer).collect();
        each_part_at(&pointers, &self.root, self.slot, value, &mut |position, part| {
            let place = &untried[position];
            if !is_valid || !self.is_untried(place) || place.is_contested && !part.has_listed_names() {
                return;
            }
            // A validated list or map may refuse to be cut down to one entry.
            for surroundings in [Part::surroundings, Part::whole_surroundings] {
                let spot = (bytes_left > 0).then(|| {
                    let (before, after) = surroundings(part);
                    Spot { before, after, may_be_blocked: false, ..place.clone() }
                });
                let Some(spot) = spot else { return is_skipped[position] = true };
                let text = spot.around(part.text);
                let is_cheap = rules.is_cheap_to_read(&text);
                let is_read = is_cheap && Trace::of(empty, &text).is_read;
                if is_read {
                    self.try_place(&spot, part, empty);
                }
                if self.is_untried(place) {
                    let cost = (text.len() - part.text.len()).saturating_sub(FREE_BYTES);
                    bytes_left = bytes_left.saturating_sub(cost);
                }
                is_skipped[position] |= !is_cheap;
                if is_read || !is_cheap {
                    return;
                }
            }
            // The type refuses the whole value, and will say why.
            is_valid = false;
        });
        if is_valid
            && untried.iter().zip(is_skipped).any(|(place, skipped)| skipped && self.is_untried(place))
        {
            let message = "The arguments cannot be checked in good time, so the tool did not run. Send fewer at once. \
                The tool's author can lift this limit by giving its validated types an example.";
            return Err(ToolError::new(codes::INPUT_TOO_LARGE, message));
        }
        Ok(())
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
            let sent = || json::members(part.text).map(|member| member.text).chain([part.text]);
            found.unread.retain(|unread| sent().any(|value| has_name(value, &unread.name)));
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

/// Whether `value` is the string `name`, or has that key.
fn has_name(value: &str, name: &str) -> bool {
    json::member(value, name).is_some()
        || serde_json::from_str::<String>(value).is_ok_and(|sent| sent == name)
}
