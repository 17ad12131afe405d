//! The notes in an exact schema about what the Rust types take beyond the published one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{encoded, take};
use crate::schema::refuse_null;

pub(crate) use crate::schema::{ALIASES, FALLBACK, KEYS, UNLISTED_ALIASES, UNRESOLVED_ALIASES};
/// On a field with [`UNLISTED_NULL`]: serde does not show whether `null` means the same as leaving it out.
pub(crate) const OWN_NULL: &str = "x-tool-core-null";
/// The notes that a snapshot holds.
pub(crate) const SAVED: [&str; 6] = [ALIASES, FALLBACK, KEYS, UNLISTED_ALIASES, UNRESOLVED_ALIASES, OWN_NULL];
/// On an object: a [`FieldProbe`] for each struct that reads it.
pub(crate) const PROBES: &str = "x-tool-core-probes";
/// On an argument that is not flattened: the slot of its parameter.
pub(crate) const PARAMETER: &str = "x-tool-core-parameter";
/// On an adjacently tagged unit variant: the key of the other variants' content, for which it takes `null`.
pub(crate) const CONTENT_KEY: &str = "x-tool-core-content-key";
/// On an object or a list: a [`LossProbe`] for each type that may drop a part of it.
pub(crate) const LOSS_PROBES: &str = "x-tool-core-loss-probes";
/// On a string: an [`Exempt`] keyword.
pub(crate) const EXEMPT: &str = "x-tool-core-exempt";
/// On a tag beside `#[serde(other)]`, where serde lists no names: a [`StringProbe`] that only its aliases pass.
pub(crate) const ALIAS_PROBE: &str = "x-tool-core-alias-probe";
/// On a union in a definition: its [`NestingProbe`].
pub(crate) const NESTING_PROBE: &str = "x-tool-core-nesting-probe";
/// On a field: `null` reaches the type, though the model is only told that it can leave the field out.
pub(crate) const UNLISTED_NULL: &str = "x-tool-core-unlisted-null";
/// On a field: leaving it out may give a default that the schema does not show.
pub(crate) const UNSHOWN_DEFAULT: &str = "x-tool-core-unshown-default";
/// On a field with [`UNSHOWN_DEFAULT`]: it does have a `#[serde(default)]`.
pub(crate) const HAS_DEFAULT: &str = "x-tool-core-has-default";
/// On a field: its `default` can be written into a call, since it is read back as the same value.
pub(crate) const WRITABLE_DEFAULT: &str = "x-tool-core-writable-default";
/// On a string: the `enum` to publish, where the type takes more values than that.
pub(crate) const SHOWN_VALUES: &str = "x-tool-core-shown-values";

/// A value in which to try a key, to see whether it is the alias of a field, or whether its field takes a value.
///
/// serde lists a struct's aliases to no one if the struct is in a tagged, untagged or flattened type. But it
/// refuses a field that comes twice, by its main name. So a call's unknown key is given to it after every field.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct FieldProbe {
    /// The parameter that reads the value.
    pub(crate) slot: usize,
    /// The text up to and with the object's opening brace and its tags. Before its tag, an adjacently tagged enum
    /// refuses a repeat without reading the value.
    pub(crate) before: String,
    /// The other members that the struct takes, each with a comma after it.
    pub(crate) fields: String,
    /// The text from the object's closing brace on.
    pub(crate) after: String,
    /// The fields that took no made-up value, and so are not among `fields`.
    pub(crate) lacking: Vec<String>,
    /// Whether an untagged variant may read one of these fields under another schema.
    pub(crate) is_contested: bool,
    /// Whether one may read one of them at all, and so answer a probe in this struct's place.
    pub(crate) is_shared: bool,
    /// Whether the object is an externally tagged variant, which never gets to a repeat of its key.
    pub(crate) has_one_key: bool,
}

impl FieldProbe {
    /// The value with `key` after every field. If that is an alias, the type refuses its field as a repeat.
    pub(crate) fn with_key(&self, key: &str) -> String {
        [&self.before, &self.fields, &encoded(key), ":null", &self.after].concat()
    }
}

/// A value in which to try a call's string, to see whether the type treats it as it treats another.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct StringProbe {
    /// The parameter that reads the value.
    pub(crate) slot: usize,
    /// The text on each side of the string.
    pub(crate) before: String,
    pub(crate) after: String,
    /// The other string.
    pub(crate) like: String,
}

impl StringProbe {
    pub(crate) fn with_string(&self, text: &str) -> String {
        [&*self.before, &encoded(text), &self.after].concat()
    }
}

/// A keyword that does not hold for the strings which pass a probe. They reach the type as they were sent.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Exempt {
    pub(crate) keyword: String,
    pub(crate) probe: StringProbe,
}

/// A value in which to try a part of a call as a recursive untagged enum, to see how much work that is.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct NestingProbe {
    /// The parameter that reads the value.
    pub(crate) slot: usize,
    /// The text on each side of the part.
    pub(crate) before: String,
    pub(crate) after: String,
    /// How many variants may read the same nested value.
    pub(crate) rivals: usize,
    /// How many refusals a value makes that is nothing like the enum.
    pub(crate) refusals_of_misfit: usize,
}

/// A value in which to try a part of a call, to see whether serde would drop some of it.
///
/// serde swallows the error of an untagged variant, and of a flattened `Option`. It then reads the value as a later
/// variant or as `None`, which may have fewer fields. It also reads a value as an earlier variant than the one whose
/// schema it fits, if that ignores the other keys.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct LossProbe {
    /// The parameter that reads the value.
    pub(crate) slot: usize,
    /// The text on each side of the part.
    pub(crate) before: String,
    pub(crate) after: String,
    /// The keys that are this parameter's, if it is flattened among others.
    pub(crate) own_keys: Option<Vec<String>>,
    /// Whether every key that no parameter lists is this one's too.
    pub(crate) is_open: bool,
    /// The fields that may be a `Patch`. One that is left out makes a refusal, which loses nothing.
    pub(crate) patches: Vec<String>,
    /// The fields that some later variants lack. In one group, either all are read or none.
    pub(crate) variant_fields: Vec<Vec<FieldPath>>,
    /// The fields that some earlier variants lack. Each stands for all the keys of its object that are not kept.
    /// The first list is for the value itself, and the others for the recursive types in it.
    pub(crate) shadowed_fields: Vec<Vec<FieldPath>>,
    /// The fields that may be in a flattened `Option`.
    pub(crate) optional_fields: Vec<String>,
    /// The fields that no made-up value got as far as, and that serde may not know by these names.
    pub(crate) unconfirmed_fields: Vec<String>,
}

/// The way to a field.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct FieldPath {
    /// They lead to the object that has the field.
    pub(crate) steps: Vec<Step>,
    pub(crate) name: String,
    /// For a field that an earlier variant lacks, those which that variant has in the same object.
    pub(crate) kept: Vec<String>,
    /// If set, the steps lead to no one field, but to a value that this list of shadowed fields is for.
    pub(crate) goes_on_in: Option<usize>,
}

/// The way from a value to one inside it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) enum Step {
    Field(String),
    Position(usize),
    /// Any item of a list, or any value of a map.
    Each,
}

/// A name that no field or variant has.
pub(crate) const UNKNOWN: &str = "?";
/// No parser takes one of these, and a mere check of length or alphabet takes some.
pub(crate) const NONSENSE: [&str; 4] = ["a", "nonsense", "not_one-of.these1", "None of these."];
/// The index of no field or variant.
pub(crate) const UNKNOWN_INDEX: u64 = 1 << 16;
/// A value that hardly a type reads. It is nested and uneven, since serde reads a plain list as a struct.
pub(crate) const UNREADABLE: &str = "[[{}],[[]],{}]";

/// Two members that no struct with the field `name` takes: it refuses either the value or the repeat.
pub(crate) fn spoilt_members(name: &str) -> String {
    format!("{key}:{UNREADABLE},{key}:{UNREADABLE}", key = Value::from(name))
}

/// A member that a struct ignores and a map or a `Value` refuses, as its key is an integer while a read is watched.
pub(crate) fn unnamed_member() -> String {
    format!("{}:{UNREADABLE}", index_key(UNKNOWN_INDEX))
}

/// An object whose one key is the integer `index`, while a read is watched.
pub(crate) fn indexed(index: u64, value: &str) -> String {
    format!("{{{}:{value}}}", index_key(index))
}

/// The key that stands for `index` while a read is watched, as JSON.
pub(crate) fn index_key(index: u64) -> String {
    encoded(&format!("{}{index}", crate::codec::INDEX_KEY))
}

/// Takes the notes out of `schema` itself, with what they allow.
pub(crate) fn remove(schema: &mut Value) {
    remove_unsaved(schema);
    for keyword in SAVED {
        take(schema, keyword);
    }
}

/// The same, but it leaves those that a snapshot holds.
pub(crate) fn remove_unsaved(schema: &mut Value) {
    if take(schema, UNLISTED_NULL).is_some() {
        refuse_null(schema);
    }
    if let Some(values) = take(schema, SHOWN_VALUES) {
        schema["enum"] = values;
    }
    for keyword in [PROBES, PARAMETER, CONTENT_KEY, LOSS_PROBES, EXEMPT, ALIAS_PROBE, NESTING_PROBE] {
        take(schema, keyword);
    }
    for keyword in [UNSHOWN_DEFAULT, HAS_DEFAULT, WRITABLE_DEFAULT] {
        take(schema, keyword);
    }
}
