//! The notes in an exact schema about what the Rust types take beyond the published one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::take;
use crate::schema::refuse_null;

pub(crate) use crate::schema::{ALIASES, FALLBACK};
/// On an object: a [`FieldProbe`] for each struct that reads it.
pub(crate) const PROBES: &str = "x-tool-core-probes";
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

/// A value in which to try a key, to see whether it is the alias of a field.
///
/// serde lists a struct's aliases to no one if the struct is in a tagged, untagged or flattened type. But it
/// refuses a field that comes twice, by its main name. So a call's unknown key is given to it after every field.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct FieldProbe {
    /// The parameter that reads the value.
    pub(crate) slot: usize,
    /// The text up to and with the object's opening brace.
    pub(crate) before: String,
    /// Members that the struct takes, each with a comma after it.
    pub(crate) fields: String,
    /// The text from the object's closing brace on.
    pub(crate) after: String,
    /// Whether some field took no made-up value, and so is not among `fields`.
    pub(crate) lacks_fields: bool,
    /// The fields that serde drops if the struct refuses a value, by going on to a smaller untagged variant.
    pub(crate) droppable: Vec<Droppable>,
    /// The names of all its fields, if any is droppable.
    pub(crate) names: Vec<String>,
}

/// A field that an untagged variant has, and a later one ignores.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Droppable {
    pub(crate) name: String,
    /// What [`Trace::refusals_beyond`](crate::codec::Trace::refusals_beyond) gives for a value that the struct takes.
    pub(crate) usual_refusals: usize,
}

/// Takes the notes out of `schema` itself, with what they allow.
pub(crate) fn remove(schema: &mut Value) {
    remove_unsaved(schema);
    take(schema, ALIASES);
    take(schema, FALLBACK);
}

/// The same, but it leaves those that a snapshot holds.
pub(crate) fn remove_unsaved(schema: &mut Value) {
    if take(schema, UNLISTED_NULL).is_some() {
        refuse_null(schema);
    }
    if let Some(values) = take(schema, SHOWN_VALUES) {
        schema["enum"] = values;
    }
    for keyword in [PROBES, UNSHOWN_DEFAULT, HAS_DEFAULT, WRITABLE_DEFAULT] {
        take(schema, keyword);
    }
}
