//! Compares two schemas of any complexity keyword by keyword. That proves only the plainest changes harmless.

use std::collections::HashSet;
use std::ptr;

use serde_json::Value;

use super::compare::Side;
use super::{pairs, wording};
use crate::json::items;
use crate::schema::{self, ALIASES, ANNOTATIONS, UNLISTED_ALIASES, UNRESOLVED_ALIASES, walk};

/// How the schema that must take more differs from the one that it must cover, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Growth {
    Same,
    /// It has other prose, looser limits, or more values, forms or optional fields.
    Harmless,
    Unknown,
}

impl Growth {
    fn of(is_same: bool, is_harmless: bool) -> Self {
        match (is_same, is_harmless) {
            (true, _) => Self::Same,
            (false, true) => Self::Harmless,
            (false, false) => Self::Unknown,
        }
    }
}

/// One place in both schemas.
#[derive(Clone, Copy)]
struct Place<'a> {
    narrow: &'a Value,
    wide: &'a Value,
    /// Whether the whole takes more if this place does. Under `not` or `oneOf` it may take less.
    may_grow: bool,
}

/// Compares the parts of two documents. A definition that several parts refer to counts for the first alone.
pub(super) struct Structures<'a> {
    side: Side,
    narrow_root: &'a Value,
    wide_root: &'a Value,
    follows_references: bool,
    seen: HashSet<(*const Value, *const Value, bool)>,
    pending: Vec<Place<'a>>,
}

impl<'a> Structures<'a> {
    pub(super) fn new(side: Side, old_root: &'a Value, new_root: &'a Value) -> Self {
        let has_plain_references = |root: &Value| {
            let is_unresolved = |inner: &Value| {
                inner.get("$ref").is_some() && schema::target(inner, root).is_none()
                    || inner.get("$dynamicRef").or(inner.get("$recursiveRef")).is_some()
            };
            !schema::has_inner_id(root) && !walk::any(root, is_unresolved)
        };
        let [narrow_root, wide_root] = side.narrow_first(old_root, new_root);
        let follows_references = has_plain_references(old_root) && has_plain_references(new_root);
        Self { side, narrow_root, wide_root, follows_references, seen: HashSet::new(), pending: Vec::new() }
    }

    /// If not, only the whole documents can be compared.
    pub(super) fn follows_references(&self) -> bool {
        self.follows_references
    }

    pub(super) fn compare(&mut self, old: &'a Value, new: &'a Value) -> Growth {
        let [narrow, wide] = self.side.narrow_first(old, new);
        self.pending.push(Place { narrow, wide, may_grow: true });
        let mut worst = Growth::Same;
        while let Some(mut place) = self.pending.pop() {
            let Place { narrow, wide, may_grow } = place;
            if !narrow.is_object() || !wide.is_object() {
                worst = worst.max(Growth::of(narrow == wide, false));
            } else if self.seen.insert((ptr::from_ref(narrow), ptr::from_ref(wide), may_grow)) {
                place.may_grow &=
                    wide.get("unevaluatedProperties").or(wide.get("unevaluatedItems")).is_none();
                for keyword in pairs::keys(narrow, wide) {
                    worst = worst.max(self.compare_keyword(place, keyword));
                }
            }
        }
        worst
    }

    /// What `keyword` itself shows. The schemas inside it become pending.
    fn compare_keyword(&mut self, place: Place<'a>, keyword: &str) -> Growth {
        let Place { narrow, wide, may_grow } = place;
        let (ours, theirs) = (&narrow[keyword], &wide[keyword]);
        let is_in_both = narrow.get(keyword).is_some() && wide.get(keyword).is_some();
        let is_same = || is_in_both && wording::is_same(keyword, ours, theirs);
        let lacks = |set, other| !wording::missing(set, other).is_empty();
        let grown = |is_same, is_wider| Growth::of(is_same, may_grow && is_wider);
        let mut enter = |narrow, wide, may_grow| self.pending.push(Place { narrow, wide, may_grow });
        match keyword {
            "$schema" | "$comment" | UNLISTED_ALIASES | UNRESOLVED_ALIASES => Growth::Same,
            "$defs" | "definitions" if self.follows_references => Growth::Same,
            "$ref" if self.follows_references => {
                let targets =
                    schema::target(narrow, self.narrow_root).zip(schema::target(wide, self.wide_root));
                targets.inspect(|(ours, theirs)| enter(ours, theirs, may_grow));
                Growth::of(targets.is_some(), false)
            }
            _ if ANNOTATIONS.contains(&keyword) => Growth::of(is_same(), true),
            ALIASES => Growth::of(pairs::keys(ours, theirs).all(|alias| theirs.get(alias).is_some()), false),
            "required" => grown(!lacks(ours, theirs) && !lacks(theirs, ours), !lacks(theirs, ours)),
            "enum" | "type" => grown(is_same(), is_in_both && !lacks(ours, theirs)),
            "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
                grown(is_same(), theirs.as_f64() < ours.as_f64())
            }
            "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
                grown(is_same(), theirs.is_null() || is_in_both && theirs.as_f64() > ours.as_f64())
            }
            "anyOf" if is_in_both => {
                let (ours, theirs) = (items(ours), items(theirs));
                let matched = pairs::branches(ours, theirs);
                let taken: HashSet<*const Value> =
                    matched.iter().flat_map(|&(a, b)| [ptr::from_ref(a), ptr::from_ref(b)]).collect();
                // The branches that are not alike are tried in their order.
                let is_left = |branch: &&Value| !taken.contains(&ptr::from_ref(*branch));
                let rest = ours.iter().filter(is_left).zip(theirs.iter().filter(is_left));
                matched.into_iter().chain(rest).for_each(|(ours, theirs)| enter(ours, theirs, may_grow));
                grown(ours.len() == theirs.len(), ours.len() < theirs.len())
            }
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                let is_field = keyword == "properties";
                let mut worst = Growth::Same;
                for name in pairs::keys(ours, theirs) {
                    let is_harmless = match (ours.get(name), theirs.get(name)) {
                        (Some(ours), Some(theirs)) => {
                            enter(ours, theirs, may_grow && is_field);
                            continue;
                        }
                        (None, _) => {
                            narrow["additionalProperties"] == false
                                && narrow.get("patternProperties").is_none()
                        }
                        // The readers of a result ignore a new field.
                        (_, None) => self.side == Side::Result,
                    };
                    worst = worst.max(grown(false, is_field && is_harmless));
                }
                worst
            }
            _ => {
                let [ours, theirs] = [narrow, wide].map(|own| {
                    let children = walk::children(own).into_iter().filter(|child| child.keyword == keyword);
                    children.map(|child| child.schema).collect::<Vec<_>>()
                });
                let passes_growth =
                    matches!(keyword, "items" | "prefixItems" | "additionalProperties" | "allOf");
                ours.iter()
                    .zip(&theirs)
                    .for_each(|(ours, theirs)| enter(ours, theirs, may_grow && passes_growth));
                Growth::of(if ours.is_empty() { is_same() } else { ours.len() == theirs.len() }, false)
            }
        }
    }
}
