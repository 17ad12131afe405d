//! Asks `jsonschema` whether one schema accepts all that another does.

use std::cell::RefCell;
use std::collections::HashMap;

use jsonschema::canonical::{self, CanonicalSchema, Containment};
use serde_json::{Number, Value};

use super::wording;
use crate::schema::{DEFINITION_KEYWORDS, has_reference, walk};

/// A schema, and the document that its references point into.
#[derive(Clone, Copy)]
pub(super) struct Subschema<'a> {
    pub(super) schema: &'a Value,
    pub(super) root: &'a Value,
}

/// Remembers what was found for schemas with references. Each takes all the definitions along, and a recursive type
/// may stand in thousands of places.
#[derive(Default)]
pub(super) struct Verdicts(RefCell<HashMap<[Key; 2], Result<bool, String>>>);

/// A schema's text without its prose, and the document for its references if it has any.
type Key = (String, Option<*const Value>);

impl Verdicts {
    /// Whether `own` accepts every value that `other` does, or why that is not known.
    pub(super) fn covers(&self, own: Subschema<'_>, other: Subschema<'_>) -> Result<bool, String> {
        if !has_reference(own.schema) && !has_reference(other.schema) {
            return own.covers(other);
        }
        let key = [own, other].map(|Subschema { schema, root }| {
            (
                wording::without_prose(schema).to_string(),
                has_reference(schema).then_some(std::ptr::from_ref(root)),
            )
        });
        self.0.borrow_mut().entry(key).or_insert_with(|| own.covers(other)).clone()
    }
}

impl Subschema<'_> {
    fn covers(self, other: Subschema<'_>) -> Result<bool, String> {
        let (own, other) = self.canonical_with(other)?;
        match own.covers(&other).map_err(|error| error.to_string())? {
            Containment::Yes => Ok(true),
            Containment::No => Ok(false),
            Containment::Unknown(reason) => Err(reason.as_str().replace('_', " ")),
        }
    }

    /// A schema for the values that this accepts and `other` refuses. Its numbers are exact only up to [`HUGE`].
    pub(super) fn without(self, other: Subschema<'_>) -> Option<Value> {
        let (own, other) = self.canonical_with(other).ok()?;
        Some(own.subtract(&other).ok()?.to_json_schema())
    }

    fn canonical_with(self, other: Subschema<'_>) -> Result<(CanonicalSchema, CanonicalSchema), String> {
        let mut documents = [self.document(), other.document()];
        shrink_huge_numbers(&mut documents);
        let [own, other] = documents.map(|document| {
            let options = canonical::options()
                .offline()
                .should_validate_formats(true)
                .should_ignore_unknown_formats(true);
            options.canonicalize(&document).map_err(|error| error.to_string())
        });
        Ok((own?, other?))
    }

    fn document(self) -> Value {
        let mut document = self.schema.clone();
        let mut shared = vec!["$schema"];
        if has_reference(self.schema) {
            shared.extend(DEFINITION_KEYWORDS);
        }
        for keyword in shared {
            if let (Some(value), true) = (self.root.get(keyword), document.is_object()) {
                document[keyword] = value.clone();
            }
        }
        document
    }
}

const HUGE: i64 = 1 << 52;

/// `jsonschema` cannot reason about an integer beyond `i64`, such as the maximum of a `u64`. Containment depends on
/// the order of the limits, so each huge one is replaced by a smaller one of the same rank.
fn shrink_huge_numbers(documents: &mut [Value; 2]) {
    /// Leaves room between two ranks for a multiple of any usual `multipleOf`.
    const GAP: i64 = 1 << 40;
    let mut sizes = Vec::new();
    for_huge_numbers(documents, &mut |number| sizes.push(size(number)));
    sizes.sort_unstable();
    sizes.dedup();
    for_huge_numbers(documents, &mut |number| {
        let rank = sizes.partition_point(|smaller| *smaller < size(number)) as i64;
        let sign = if number.as_f64() < Some(0.0) { -1 } else { 1 };
        *number = (sign * (HUGE + (rank + 1) * GAP)).into();
    });
}

/// Orders numbers by their distance from zero: by the bits of the nearest float, and then exactly.
fn size(number: &Number) -> (u64, u128) {
    let nearest = number.as_f64().unwrap_or(f64::MAX).abs();
    (nearest.to_bits(), number.as_i128().map_or(nearest as u128, i128::unsigned_abs))
}

fn for_huge_numbers(documents: &mut [Value; 2], visit: &mut impl FnMut(&mut Number)) {
    const KEYWORDS: [&str; 6] =
        ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "const", "enum"];
    for document in documents {
        walk::rewrite(document, &mut |schema| {
            for keyword in KEYWORDS {
                let values = match schema.get_mut(keyword) {
                    Some(Value::Array(list)) => list.as_mut_slice(),
                    Some(one) => std::slice::from_mut(one),
                    None => continue,
                };
                for value in values {
                    if let Value::Number(number) = value
                        && number.as_f64().is_some_and(|number| number.abs() > HUGE as f64)
                    {
                        visit(number);
                    }
                }
            }
        });
    }
}
