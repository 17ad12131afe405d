//! What a trial asks of an enum: which other names its variants have, and whether one takes every unknown name.
//!
//! When serde refuses a variant it lists all the names that it knows. Each variant's names are together, and sorted.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::unseen::end_alike;
use super::{Edit, Spot, Trial, UNKNOWN, has_tag, indexed, member, object};
use crate::codec::{Refusal, Trace};
use crate::json;
use crate::json::text::{code, listed};
use crate::schema::derive::hidden::{self, Exempt, UNKNOWN_INDEX};
use crate::schema::{self, Keywords};

/// A variant that the schema lists.
pub(super) struct Variant<'a> {
    pub(super) name: &'a str,
    /// The place of its name. The pointer leads to the schema that lists that name.
    pub(super) spot: Spot,
    /// The text after the name that serde needs before it gives the variant.
    ending: String,
    is_unit: bool,
    /// The properties beside its tag.
    fields: Vec<&'a str>,
}

impl<'a> Variant<'a> {
    fn new(name: &'a str, spot: Spot, is_unit: bool) -> Self {
        Self { name, spot, ending: String::new(), is_unit, fields: Vec::new() }
    }

    /// The one whose name is the first key of the object at `spot`. `ending` is the rest of that object.
    pub(super) fn of_key(name: &'a str, spot: &Spot, ending: String) -> Self {
        let spot = Spot { pointer: spot.pointer.clone(), ..spot.inner("", "{", &ending) };
        Self { ending, ..Self::new(name, spot, false) }
    }

    /// Whether its name is an object's key, which a value follows.
    pub(super) fn is_key(&self) -> bool {
        !self.ending.is_empty()
    }

    /// The place of its name in a text that is cut off after the variant.
    pub(super) fn cut_off(&self) -> Spot {
        Spot { after: self.ending.clone(), ..self.spot.clone() }
    }
}

/// The two ways to name a variant by its index.
fn as_key(index: u64) -> String {
    indexed(index, "null")
}

fn as_tag(index: u64) -> String {
    index.to_string()
}

/// Whether one untagged variant took the values of both reads, or both got as far as the same refusal of another part.
/// An earlier variant's refusal names the value, so those are only counted.
fn reach_one_variant(first: &Trace, second: &Trace) -> bool {
    match first.is_read && second.is_read {
        true => first.refusals_of_values().count() == second.refusals_of_values().count(),
        false => end_alike(first, second),
    }
}

impl<'a> Trial<'a> {
    /// Tries the enum whose schema is `own`, if it is one.
    pub(super) fn try_variants(&mut self, spot: &Spot, own: &'a Value) {
        // A branch is tried with the others of its union.
        if spot.pointer.rsplit('/').nth(1) == Some("anyOf") && own.get("anyOf").is_none() {
            return;
        }
        let branches: Vec<(Spot, &Value)> = match json::items(&own["anyOf"]) {
            [] => vec![(spot.clone(), own)],
            all => {
                (0..).zip(all).map(|(at, one)| (spot.inner(&format!("anyOf/{at}"), "", ""), one)).collect()
            }
        };
        let (mut external, mut tagged) = (Vec::new(), Vec::new());
        for (spot, branch) in branches {
            let names = json::strings(&branch["enum"]);
            external.extend(names.map(|name| Variant::new(name, spot.clone(), true)));
            let required = |except: &str| -> Vec<String> {
                let names = json::strings(&branch["required"]).filter(|name| *name != except);
                names.map(|name| member(name, &self.sample(&branch["properties"][name]))).collect()
            };
            let tag = schema::tags(branch).find(|(key, _)| schema::is_required(branch, key));
            if let Some((key, Value::String(name))) = tag {
                let others = required(key);
                let spot = spot.property(key, others.iter().map(String::as_str));
                let fields =
                    schema::properties(branch).map(|(field, _)| &**field).filter(|field| field != key);
                tagged.push(Variant {
                    fields: fields.collect(),
                    ..Variant::new(name, spot, others.is_empty())
                });
            } else if branch["additionalProperties"] == false
                && (json::items(&branch["required"]).is_empty() || schema::properties(branch).count() == 1)
            {
                // A variant with content, or else the keys of a map.
                for (name, content) in schema::properties(branch) {
                    external.push(Variant::of_key(name, &spot, format!(":{}}}", self.sample(content))));
                }
            }
        }
        self.try_names(&external, false);
        self.try_names(&tagged, true);
    }

    /// Finds whether `variant`, one of `all`, is an adjacently tagged unit. Its schema lacks the key of the content.
    pub(super) fn try_content_key(&mut self, spot: &Spot, variant: &Value, all: &[Value]) {
        if !has_tag(variant) {
            return;
        }
        let has_one_more =
            |other: &&Value| schema::properties(other).count() == schema::properties(variant).count() + 1;
        let keys = all.iter().filter(has_one_more).flat_map(schema::properties).map(|(key, _)| key.as_str());
        let keys: BTreeSet<&str> = keys.filter(|key| variant["properties"].get(key).is_none()).collect();
        if keys.is_empty() {
            return;
        }
        let members: Vec<String> = json::strings(&variant["required"])
            .map(|name| member(name, &self.sample(&variant["properties"][name])))
            .collect();
        let members = || members.iter().map(String::as_str);
        let bare = self.read(spot, &object(members()));
        let content_key = keys.into_iter().find(|key| {
            let mut takes = |value| self.read(&spot.property(key, members()), value).went_like(&bare);
            !takes("true") && takes("null")
        });
        if let Some(key) = content_key {
            self.edit(spot, Edit::Set(hidden::CONTENT_KEY, key.into()));
        }
    }

    fn try_names(&mut self, variants: &[Variant<'a>], are_tags: bool) {
        let mut untried: Vec<&Variant<'a>> = variants.iter().collect();
        // An untagged enum may join several others.
        while let Some(first) = untried.first().copied() {
            let unknown = self.read_string(&first.spot, UNKNOWN);
            let of_identifier = unknown.known_fields().filter(|_| first.is_unit && !are_tags);
            let Some(names) = unknown
                .variants_in_place_of(UNKNOWN)
                .chain(of_identifier)
                .find(|names| names.contains(&first.name))
            else {
                self.find_unread_variant(&untried);
                if untried.iter().all(|variant| variant.is_key()) && unknown.variants().next().is_some() {
                    self.try_key_fallback(&untried);
                }
                return self.try_fallback(&untried, are_tags);
            };
            let own: Vec<&Variant<'a>>;
            (own, untried) = untried.into_iter().partition(|variant| names.contains(&variant.name));
            self.find_aliases(&own, names);
        }
    }

    /// Looks for a `#[serde(other)]`, which is always a unit variant, and the last.
    fn try_fallback(&mut self, variants: &[&Variant<'a>], are_tags: bool) {
        // It may be one that schemars skips. Any tag can stand in for it, since a unit variant ignores all fields.
        let last = variants.iter().rev().find(|variant| variant.is_unit);
        let Some(last) = last.or(variants.last().filter(|_| are_tags)) else { return };
        let known = self.read_string(&last.spot, last.name);
        let mut takes = |value: &str| reach_one_variant(&self.read(&last.spot, value), &known);
        // A string with a hand-written `enum` also takes any name, but no variant's index.
        let mut forms = [as_key, as_tag].into_iter().take(if are_tags { 2 } else { 1 });
        let Some(index_form) = forms.find(|form| takes(&form(UNKNOWN_INDEX))) else { return };
        if !takes(&json!(UNKNOWN).to_string()) || takes("true") {
            return;
        }
        let is_seen = self.is_seen(last);
        // A tag's own schema lists one name of the union's, and was tried with the others.
        let is_lone_tag =
            !are_tags && variants.len() == 1 && last.spot.pointer.rsplit('/').nth(3) == Some("anyOf");
        if !is_lone_tag {
            self.find_falling_variant(variants, last, is_seen, Some(index_form));
        }
        if are_tags {
            self.allow_unknown_tags(variants);
            for variant in variants.iter().filter(|_| is_seen) {
                let probe = self.string_probe(&variant.cut_off(), variant.name);
                self.edit(&variant.spot, Edit::Set(hidden::ALIAS_PROBE, json!(probe)));
                self.edit(&variant.spot, Edit::Set(hidden::UNLISTED_ALIASES, "testable".into()));
            }
            return;
        }
        // The keys of a map are tried as variants too, and have no `enum`.
        if self.root.pointer(&last.spot.pointer).is_some_and(|own| own["enum"].is_array()) {
            self.edit(&last.spot, Edit::Widen(Vec::new()));
            self.edit(&last.spot, Edit::Set(hidden::FALLBACK, last.name.into()));
        }
    }

    /// Looks for a `#[serde(other)]` in the enum that `keys` are of, if they are a map's and not a struct's.
    fn try_key_fallback(&mut self, keys: &[&Variant<'a>]) {
        if let Some(last) = keys.last().filter(|last| self.gives_a_variant(last, UNKNOWN)) {
            self.find_falling_variant(keys, last, true, Some(hidden::index_key));
        }
    }

    /// Has an unknown tag checked as a variant with no fields of its own. It is passed on as it came, since it may
    /// be an alias, and that variant may not be the fallback.
    fn allow_unknown_tags(&mut self, variants: &[&Variant<'a>]) {
        let is_shared = |field: &&str| variants.iter().all(|variant| variant.fields.contains(field));
        let Some(bare) = variants.iter().rev().find(|variant| variant.fields.iter().all(is_shared)) else {
            return;
        };
        let fields: BTreeSet<&str> = variants.iter().flat_map(|variant| &variant.fields).copied().collect();
        // With the variants' fields spoilt, the alias of a variant that has some does not pass for an unknown tag.
        let mut spot = bare.spot.clone();
        for field in fields {
            let after = format!(",{}{}", hidden::spoilt_members(field), spot.after);
            let spoilt = Spot { after, ..spot.clone() };
            if self.read_string(&spoilt, UNKNOWN).went_like(&self.read_string(&spot, UNKNOWN)) {
                spot = spoilt;
            }
        }
        let exempt = Exempt { keyword: "enum".to_owned(), probe: self.string_probe(&spot, UNKNOWN) };
        self.edit(&spot, Edit::Set(hidden::EXEMPT, json!(exempt)));
        self.edit(&spot, Edit::Set(hidden::FALLBACK, bare.name.into()));
    }

    /// Whether the reader sees which variant a name gives here, and not only those of other enums around it.
    pub(super) fn is_seen(&mut self, variant: &Variant<'a>) -> bool {
        self.gives_a_variant(variant, variant.name)
    }

    /// Whether the reader sees a variant being chosen for `name`, in the place of this one's.
    fn gives_a_variant(&mut self, variant: &Variant<'a>, name: &str) -> bool {
        let outer = Trace::of(self.slot, &variant.spot.before).variants().count();
        self.read_string(&variant.cut_off(), name).variants().count() > outer
    }

    fn find_aliases(&mut self, variants: &[&Variant<'a>], names: &'static [&'static str]) {
        let named = |name: &&str| variants.iter().copied().find(|variant| variant.name == *name);
        if names.len() == variants.len() {
            return;
        }
        // A name may also be that of a variant which `#[schemars(skip)]` keeps from the model.
        let (count, spot) = (variants.len() as u64, &variants[0].spot);
        let lists_all = [indexed(count, "null"), count.to_string(), hidden::index_key(count)]
            .iter()
            .any(|index| self.read(spot, index).has(&Refusal::Integer(count)));

        let mut found: Vec<(&Spot, Keywords, Vec<&'static str>)> = Vec::new();
        for (at, alias) in names.iter().enumerate().filter(|(_, name)| named(name).is_none()) {
            let earlier = (0..at).rev().take_while(|from| names[*from..=at].is_sorted());
            let later = (at + 1..names.len()).take_while(|to| names[at..=*to].is_sorted());
            let neighbours = [
                earlier.into_iter().find_map(|at| named(&names[at])),
                later.into_iter().find_map(|at| named(&names[at])),
            ];
            let mut owners: Vec<&Variant<'a>> = neighbours.into_iter().flatten().collect();
            let is_certain = lists_all && owners.len() == 1;
            owners.retain(|owner| is_certain || self.reads_alike(owner, alias, lists_all));
            let Some(owner) = owners.first() else { continue };
            if !found.iter().any(|(spot, ..)| spot.pointer == owner.spot.pointer) {
                found.push((&owner.spot, Keywords::new(), Vec::new()));
            }
            let entry = found.iter_mut().find(|(spot, ..)| spot.pointer == owner.spot.pointer);
            let Some((_, aliases, unresolved)) = entry else { continue };
            if owners.len() == 1 {
                aliases.insert((*alias).to_owned(), owner.name.into());
            } else if owners.iter().all(|owner| owner.is_unit) {
                // Either way it has no content to check, so serde can be left to decide.
                unresolved.push(alias);
            } else {
                self.findings.problems.push(format!(
                    "serde does not show whether the alias `{alias}` is of {}; remove it, or reorder the variants",
                    listed(owners.iter().map(|owner| code(owner.name)), "or"),
                ));
            }
        }
        for (spot, aliases, unresolved) in found {
            self.edit(spot, Edit::Set(hidden::ALIASES, aliases.into()));
            if !unresolved.is_empty() {
                self.edit(spot, Edit::Set(hidden::UNRESOLVED_ALIASES, json!(unresolved)));
                self.edit(spot, Edit::Widen(unresolved));
            }
        }
    }

    /// Whether nothing tells `alias` from the variant's own name. Unless the schema `lists_all` variants, the
    /// reader must have seen which one each gave.
    fn reads_alike(&mut self, variant: &Variant<'a>, alias: &str, lists_all: bool) -> bool {
        (lists_all || self.is_seen(variant))
            && self.read_string(&variant.spot, alias) == self.read_string(&variant.spot, variant.name)
    }

    /// schemars lets a map have any key if its keys are an enum with docs. Lists them, and gives the first.
    pub(super) fn try_enum_keys(&mut self, spot: &Spot, entry: &Value) -> Option<&'static str> {
        let with = |key: &str| object([&*member(key, &self.sample(entry))]);
        let unknown = with(UNKNOWN);
        let keys = self.read(spot, &unknown).variants_in_place_of(UNKNOWN).next()?;
        self.edit(spot, Edit::ListKeys(keys.to_vec()));
        keys.first().copied()
    }
}
