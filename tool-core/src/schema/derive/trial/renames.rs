//! Finds the names that a schema publishes and serde does not read, as after a `#[schemars(rename)]`.
//!
//! Such a name fares just as an unknown one. So does any name that a trial cannot get to, or that a map reads, which is
//! why a problem takes more evidence than that. Without it, the calls are checked.

use serde_json::{Value, json};

use super::fields::{Field, others};
use super::retrial::UnreadName;
use super::variants::Variant;
use super::{Edit, Spot, Trial, UNKNOWN, member, object};
use crate::codec::{Event, Refusal, Trace};
use crate::json::text::{code, listed};
use crate::json::{self, Lookup};
use crate::schema::derive::hidden::{self, LossProbe, UNREADABLE};
use crate::schema::walk;

impl<'a> Trial<'a> {
    /// Leaves the names at `spot` to a [retrial](super::retrial).
    pub(super) fn leave_untried(&mut self, spot: &Spot) {
        self.findings.names.untried.push(spot.clone());
    }

    /// Reports a `problem` with `names`. Each has the place of the schema that lists it.
    pub(super) fn report_names<'n>(
        &mut self,
        names: impl IntoIterator<Item = (&'n Spot, &'n str)>,
        problem: String,
    ) {
        self.findings.names.unread.extend(names.into_iter().map(|(spot, name)| UnreadName {
            pointer: spot.pointer.clone(),
            name: name.to_owned(),
            problem: problem.clone(),
        }));
        self.findings.problems.push(problem);
    }

    /// `whole` is the read of all the `fields` that are sent.
    pub(super) fn find_unread_field(
        &mut self,
        spot: &Spot,
        own: &Value,
        fields: &[Field<'a>],
        whole: &Trace,
    ) {
        let (read, unread): (Vec<_>, Vec<_>) = fields
            .iter()
            .filter(|field| !field.is_tag())
            .partition(|field| self.notices(spot, fields, field));
        let Some(first) = unread.first() else { return };
        let report = |trial: &mut Self| {
            trial.report_names(unread.iter().map(|field| (spot, field.name)), is_not_read(first.name));
        };
        if self.has_unlisted_field(spot, fields, first) {
            return report(self);
        }
        let with = |trial: &mut Self, members: &str| {
            trial.read(spot, &object([members].into_iter().chain(others(fields, UNKNOWN, Field::is_sent))))
        };
        let unnamed = with(self, &hidden::unnamed_member());
        // A map refuses that key at once, and a `Value` need not be an object. A struct that flattens a map reads on.
        let members =
            |trace: &Trace| trace.events.iter().filter(|one| matches!(one, Event::Member(_))).count();
        let reads_on = members(&unnamed) > members(whole) && !self.read(spot, "true").is_read;
        let is_open_struct = own["additionalProperties"] != false && (!read.is_empty() || reads_on);
        let is_struct = is_open_struct || unnamed.went_like(whole);
        // Spoiling a field makes one more refusal only if its struct was read to the end before.
        let refusals = whole.refusals().count();
        let is_finished = whole.is_read
            && (refusals == 0 || !read.is_empty())
            && read.iter().all(|field| {
                let spoilt = with(self, &hidden::spoilt_members(field.name));
                !spoilt.is_read || spoilt.refusals().count() > refusals
            });
        let misses_unlisted =
            whole.refusals().any(|why| matches!(why, Refusal::MissingField(name) if self.is_unlisted(name)));
        if !is_struct && unnamed.has(&Refusal::UnnamedVariant) {
            return self.find_falling_key(spot, fields, &unread);
        }
        if !is_struct || !self.is_reached(spot) {
            return;
        }
        if is_finished || misses_unlisted && first.is_required {
            return report(self);
        }
        self.leave_untried(spot);
        // A required one that serde does not know fails every call by itself.
        let optional = unread.iter().filter(|field| !field.is_required);
        let unconfirmed_fields: Vec<String> = optional.map(|field| field.name.to_owned()).collect();
        if !unconfirmed_fields.is_empty() {
            let probe = LossProbe { unconfirmed_fields, ..self.probe(spot, own) };
            self.edit(spot, Edit::Add(hidden::LOSS_PROBES, json!(probe)));
        }
    }

    /// Whether anything tells `field` from an unknown one.
    pub(super) fn notices(&mut self, spot: &Spot, fields: &[Field<'a>], field: &Field<'a>) -> bool {
        // With its tag alone, the object is no earlier variant's.
        let companies: [fn(&Field<'a>) -> bool; 2] =
            [|other| other.is_taken || other.is_tag(), Field::is_tag];
        let value = &*field.value;
        companies.into_iter().any(|is_sent| {
            [&[value, "null"][..], &[value], &[UNREADABLE]].into_iter().any(|values| {
                let mut read_as = |name: &str| {
                    let own: Vec<String> = values.iter().map(|value| member(name, value)).collect();
                    self.read(
                        spot,
                        &object(own.iter().map(|own| &**own).chain(others(fields, field.name, is_sent))),
                    )
                };
                let named = read_as(field.name);
                named.repeated_field().is_some() || {
                    let unknown = read_as(UNKNOWN);
                    named.is_read != unknown.is_read || named.refusals().ne(unknown.refusals())
                }
            })
        })
    }

    /// Whether serde has a field that could be `field` under a name which no schema lists. It gives the name as it
    /// refuses the field's index a second time.
    fn has_unlisted_field(&mut self, spot: &Spot, fields: &[Field<'a>], field: &Field<'a>) -> bool {
        (0..fields.len()).any(|index| {
            [&*field.value, "null"].into_iter().any(|value| {
                let own = format!("{}:{value}", hidden::index_key(index as u64));
                let repeating =
                    object([&*own, &own].into_iter().chain(others(fields, UNKNOWN, Field::is_tag)));
                self.read(spot, &repeating).repeated_field().is_some_and(|name| self.is_unlisted(name))
            })
        })
    }

    fn is_unlisted(&self, field: &str) -> bool {
        !walk::any(self.root, |inner| inner.at("properties").has(field))
    }

    /// Looks among the `keys` of a map in serde's buffer for one that is read as a `#[serde(other)]`.
    fn find_falling_key(&mut self, spot: &Spot, fields: &[Field<'a>], keys: &[&Field<'a>]) {
        let required = others(fields, UNKNOWN, |field| field.is_required);
        let beside: String = required.flat_map(|member| [",", member]).collect();
        let ending = |key: &Field<'a>| format!(":{}{beside}}}", key.value);
        let keys: Vec<_> = keys.iter().map(|key| Variant::of_key(key.name, spot, ending(key))).collect();
        if !self.is_seen(&keys[0]) {
            self.find_falling_variant(&keys.iter().collect::<Vec<_>>(), &keys[0], false, None);
        }
    }

    /// Looks among `variants` for one that serde reads as the `#[serde(other)]`, which `last` stands for. `by_index`
    /// gives the text that names a variant by its index, if there is one.
    pub(super) fn find_falling_variant(
        &mut self,
        variants: &[&Variant<'a>],
        last: &Variant<'a>,
        is_seen: bool,
        by_index: Option<fn(u64) -> String>,
    ) {
        let (unknown, printer) = (json::encoded(UNKNOWN), self.printer);
        // In serde's buffer, only the value shows which variant was chosen. There is none if a made-up part is refused.
        if !is_seen && !self.read(&last.spot, &unknown).is_read {
            return self.report_blocked("a listed name could fall to the `#[serde(other)]` variant");
        }
        let mut falls = |variant: &Variant<'a>, value: &str| {
            if is_seen {
                let [sent, unknown] = [value, &unknown].map(|value| self.read(&variant.cut_off(), value));
                return sent.variants().eq(unknown.variants());
            }
            printer.compare(&variant.spot.around(&unknown), [&variant.spot.around(value)]) == [Some(true)]
        };
        let mut falling = variants.to_vec();
        falling.retain(|variant| falls(variant, &json::encoded(variant.name)));
        // The fallback's own name and index fall. So do both of a variant that a `From` merges with it.
        let rightful = match by_index {
            Some(text) => (0..variants.len() as u64).filter(|index| falls(last, &text(*index))).count(),
            None => {
                falling.iter().filter(|key| printer.shows(&key.spot.around(&unknown), [key.name])).count()
            }
        };
        let is_hidden = !falls(last, &unknown) || rightful > 1 && rightful == variants.len();
        let (unread, problem) = match falling[..] {
            _ if is_hidden && !is_seen => {
                let problem = format!(
                    "nothing shows whether serde reads {} by that name, or as the `#[serde(other)]` variant; \
                     derive `Debug` for the argument's type",
                    code(variants[0].name)
                );
                (variants, problem)
            }
            _ if falling.len() <= rightful => return,
            [only] => {
                let problem = format!(
                    "serde reads {} as the `#[serde(other)]` variant, and has a variant that the schema lacks; \
                     rename and skip with `#[serde(..)]`, not `#[schemars(..)]`",
                    code(only.name)
                );
                (&falling[..], problem)
            }
            // A map's keys are sorted by name, so nothing shows which of them is the fallback's own.
            _ if last.is_key() => {
                let problem = format!(
                    "serde reads {} as the `#[serde(other)]` variant; rename with `#[serde(..)]`, not `#[schemars(..)]`",
                    listed(falling.iter().map(|key| code(key.name)), "and")
                );
                (&falling[..], problem)
            }
            _ => (&falling[..falling.len() - rightful.min(1)], is_not_read(falling[0].name)),
        };
        self.report_names(unread.iter().map(|variant| (&variant.spot, variant.name)), problem);
    }

    /// Looks among `variants`, which no list of serde's was found for.
    pub(super) fn find_unread_variant(&mut self, variants: &[&Variant<'a>]) {
        let is_unlisted = |name: &&str| variants.iter().all(|variant| variant.name != *name);
        let unread = variants.iter().find(|variant| {
            let named = self.read_string(&variant.spot, variant.name);
            !named.is_read
                && named.variants_in_place_of(variant.name).any(|names| names.iter().any(is_unlisted))
                && {
                    let unknown = self.read_string(&variant.spot, UNKNOWN);
                    !unknown.is_read && unknown.refusals().count() == named.refusals().count()
                }
        });
        // The list may be that of another untagged variant's enum, if this one's refused a made-up value first.
        if let Some(variant) = unread.filter(|variant| !self.may_miss(&variant.spot)) {
            self.report_names([(&variant.spot, variant.name)], is_not_read(variant.name));
        }
    }
}

fn is_not_read(name: &str) -> String {
    format!(
        "serde does not read {}, which its schema lists; rename with `#[serde(..)]`, not `#[schemars(..)]`",
        code(name)
    )
}
