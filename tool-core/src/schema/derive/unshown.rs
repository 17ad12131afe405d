//! Finds the fields that have a `#[serde(default)]` whose value schemars cannot show, as without `Serialize`.

use std::collections::BTreeSet;

use schemars::generate::Contract;
use serde_json::{Value, json};

use super::{hidden, parameters};
use crate::codec::Fill;
use crate::schema::{self, walk};
use crate::tool::generated::Parameter;

// These mark the optional fields that show no default. They go under `$comment`, which the exact form keeps in place.
/// The field takes no `null`, so only a default lets it be left out.
const DEFAULTED: &str = "x-tool-core-defaulted";
/// The field may also be an `Option` with no default.
const NULLABLE: &str = "x-tool-core-nullable";
/// The same, and its type may lack `Serialize`.
const OPAQUE: &str = "x-tool-core-opaque";

/// This marks each type that has a name of its own. The others, such as numbers, strings and dates, have `Serialize`.
const NAMED: &str = "x-tool-core-named";

/// The names of such fields, anywhere in the parameters' types.
#[derive(Default)]
pub(crate) struct Unshown {
    /// These have a default.
    pub(crate) certain: BTreeSet<String>,
    /// These options may have one. serde does not tell in an untagged variant, nor in or around a flattened struct, nor
    /// beside a field that refuses every made-up value.
    pub(crate) possible: BTreeSet<String>,
    /// The same, for those that look like strings, numbers or lists. Their types have `Serialize`, unless they are
    /// `#[serde(transparent)]` or borrow that schema.
    pub(crate) unlikely: BTreeSet<String>,
}

impl Unshown {
    pub(crate) fn of(parameters: &[Parameter], slots: &mut [&mut dyn Fill]) -> Self {
        let mut generator = schema::generator(Contract::Deserialize);
        let raw: Vec<Value> = slots.iter().map(|slot| slot.schema(&mut generator)).collect();
        let definitions = generator.definitions_mut().values_mut();
        definitions.filter(|own| own.is_object()).for_each(|own| own[NAMED] = true.into());
        let read = schema::inlined(json!({"prefixItems": raw}), generator);
        let mut marked = read.clone();
        mark(&mut marked, &parameters::inlined(slots, Contract::Serialize), &read);
        let (exact, _) = parameters::agree_with_serde(marked, parameters, slots, &mut Vec::new());
        let mut found = Self::default();
        walk::visit(&exact, &mut |object| {
            for (name, field) in schema::properties(object) {
                let (mark, has) = (&field["$comment"], |note: &str| field.get(note).is_some());
                if mark == DEFAULTED || has(hidden::HAS_DEFAULT) && (mark == NULLABLE || mark == OPAQUE) {
                    found.certain.insert(name.clone());
                } else if mark == OPAQUE && has(hidden::UNSHOWN_DEFAULT) {
                    found.possible.insert(name.clone());
                } else if mark == NULLABLE && has(hidden::UNSHOWN_DEFAULT) {
                    found.unlikely.insert(name.clone());
                }
            }
        });
        found
    }
}

/// Marks the fields in `read`, a part of `root`. `written` is the same part of the schema for serialising.
fn mark(read: &mut Value, written: &Value, root: &Value) {
    // What is also optional when written has a `skip_serializing_if`, which hides its default only while that is
    // empty. Or it has no default at all, like a map's key.
    let names: Vec<String> = schema::properties(read)
        .filter(|(name, field)| {
            let may_be_skipped =
                written["properties"].get(name).is_some() && !schema::is_required(written, name);
            !schema::is_required(read, name)
                && field.is_object()
                && field.get("default").is_none()
                && !parameters::is_patch(field)
                && !may_be_skipped
        })
        .map(|(name, _)| name.clone())
        .collect();
    for name in names {
        let field = &mut read["properties"][name];
        let takes_null = schema::is_nullable(field, root) || schema::says_only(field, &[]);
        let is_named = walk::any(field, |inner| inner.get(NAMED).or(inner.get("$ref")).is_some());
        let optional = if is_named { OPAQUE } else { NULLABLE };
        field["$comment"] = if takes_null { optional } else { DEFAULTED }.into();
    }
    match read {
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(position, item)| mark(item, &written[position], root));
        }
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, member)| mark(member, &written[key], root))
        }
        _ => {}
    }
}
