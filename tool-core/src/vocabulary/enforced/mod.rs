//! What a tool of this crate enforces beyond its published schemas and its options.

mod aliases;
mod variants;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::{self, Lookup};
use crate::schema::derive::hidden;
use crate::schema::{self, walk};
use crate::{Definition, Timeout};
pub(crate) use aliases::{ArgumentTypes, LiveTypes};
use variants::VARIANTS;

/// The start of a pointer into [`Definition::parameters`].
pub(crate) const PARAMETERS: &str = "/parameters";
/// The start of a pointer into [`Definition::success_schema`].
pub(crate) const RESULT: &str = "/result";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Enforced {
    pub(crate) unpublished: Unpublished,
    /// Where the tool has a limit of its own, this holds the default, so that the registry's leaves no trace.
    pub(crate) registry: Limits,
    pub(crate) types: LiveTypes,
}

/// What a [registry's builder](crate::RegistryBuilder) sets for a tool's calls. [`Definition::limits`] gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// The deadline of one attempt.
    pub timeout: Timeout,
    /// The longest arguments, in bytes.
    pub max_input: usize,
    /// How deeply arguments may nest.
    pub max_depth: usize,
    /// The longest result, in bytes.
    pub max_output: usize,
    /// The most bytes of media in one result.
    pub max_media: usize,
    /// The unknown keys that are dropped, not refused.
    pub ignored_keys: Vec<String>,
}

/// Snapshots leave these out, so changing one needs a new version of their format.
impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(60).into(),
            max_input: 4 << 20,
            max_depth: 128,
            max_output: 256 << 10,
            max_media: 16 << 20,
            ignored_keys: Vec::new(),
        }
    }
}

/// The keywords that publishing left out. Each has its values, by the pointer to the schema that held them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unpublished(BTreeMap<String, BTreeMap<String, Value>>);

impl Unpublished {
    /// What a function's arguments enforce beyond `published`. `merged` is their exact schema as one object, and
    /// `union` what calls are checked against instead, if an enum is flattened among them.
    pub(crate) fn of_arguments(merged: &Value, union: Option<&Value>, published: &Value) -> Self {
        let mut unpublished = Self::default();
        unpublished.note(PARAMETERS, merged, published);
        if let Some(union) = union {
            let places = BTreeMap::from([(PARAMETERS.to_owned(), variants::saved(union, merged))]);
            unpublished.0.insert(VARIANTS.to_owned(), places);
        }
        unpublished
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes what `exact` says and `published`, which is at `pointer`, does not.
    pub(crate) fn note(&mut self, pointer: &str, exact: &Value, published: &Value) {
        self.note_below(&mut pointer.to_owned(), exact, published);
    }

    /// `pointer` grows on the way down, and is left as it was.
    fn note_below(&mut self, pointer: &mut String, exact: &Value, published: &Value) {
        let decides_what_fits =
            |key: &str| matches!(key, "format" | "prefixItems") || hidden::SAVED.contains(&key);
        let has_parts = |value: &Value| value.is_object() || value.is_array();
        let length = pointer.len();
        for (index, item) in json::items(exact).iter().enumerate() {
            if has_parts(item) {
                push_member(pointer, &index.to_string());
                self.note_below(pointer, item, &published[index]);
                pointer.truncate(length);
            }
        }
        for (key, value) in json::entries(exact) {
            match published.lookup(key) {
                Some(shown) if has_parts(value) => {
                    push_member(pointer, key);
                    self.note_below(pointer, value, shown);
                    pointer.truncate(length);
                }
                None if decides_what_fits(key) => {
                    let mut value = value.clone();
                    for position in value.as_array_mut().into_iter().flatten() {
                        walk::rewrite(position, &mut hidden::remove_unsaved);
                    }
                    self.0.entry(key.clone()).or_default().insert(pointer.clone(), value);
                }
                _ => {}
            }
        }
    }

    /// Forgets all that is at or under `pointer`.
    fn forget(&mut self, pointer: &str) {
        self.0.retain(|_, places| {
            places.retain(|place, _| below(pointer, place).is_none());
            !places.is_empty()
        });
    }

    /// `published`, which is at `pointer`, with its keywords put back.
    fn restore(&self, pointer: &str, mut published: Value) -> Value {
        for (keyword, places) in &self.0 {
            for (place, value) in places {
                let schema = below(pointer, place).and_then(|inner| published.pointer_mut(inner));
                if let Some(Value::Object(schema)) = schema {
                    if keyword == "prefixItems" {
                        // `items` only stood in for the positions.
                        schema.shift_remove("items");
                    }
                    schema.insert(keyword.clone(), value.clone());
                }
            }
        }
        if let Some(Value::Array(variants)) = self.0.get(VARIANTS).and_then(|places| places.get(pointer)) {
            published = variants::union(variants, &published);
        }
        walk::rewrite(&mut published, &mut |inner| {
            if json::take(inner, hidden::OWN_NULL).is_some() {
                schema::allow_null(inner);
            }
        });
        published
    }
}

/// The pointer to `key` in the object at `pointer`.
pub(crate) fn member(pointer: &str, key: &str) -> String {
    let mut pointer = pointer.to_owned();
    push_member(&mut pointer, key);
    pointer
}

fn push_member(pointer: &mut String, key: &str) {
    pointer.push('/');
    for c in key.chars() {
        match c {
            '~' => pointer.push_str("~0"),
            '/' => pointer.push_str("~1"),
            _ => pointer.push(c),
        }
    }
}

/// The way from `pointer` down to `place`, if there is one.
pub(crate) fn below<'a>(pointer: &str, place: &'a str) -> Option<&'a str> {
    place.strip_prefix(pointer).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Definition {
    /// [`parameters`](Self::parameters), with what is enforced and not shown to a model, such as a number's width
    /// and a tuple's order. With a flattened enum, it is an `anyOf` of one object for each variant. It is `None` wherever [`limits`](Self::limits) is.
    ///
    /// ```
    /// /// Waits.
    /// #[tool_core::agent_tool]
    /// async fn wait(seconds: u32) {}
    ///
    /// let tool = &tool_core::tools![wait].definitions()[0];
    /// assert_eq!(tool.parameters()["properties"]["seconds"].get("format"), None);
    /// assert_eq!(tool.exact_parameters().unwrap()["properties"]["seconds"]["format"], "uint32");
    /// ```
    pub fn exact_parameters(&self) -> Option<Value> {
        Some(self.enforced.as_ref()?.unpublished.restore(PARAMETERS, self.parameters.clone()))
    }

    /// As [`exact_parameters`](Self::exact_parameters), for [`success_schema`](Self::success_schema).
    pub fn exact_success_schema(&self) -> Option<Value> {
        Some(self.enforced.as_ref()?.unpublished.restore(RESULT, self.success_schema()?))
    }

    /// The limits that its calls run under: its own, or else its registry's. Outside a registry, those are the
    /// defaults. They are not known for another program's tool, or from a snapshot of version 1.
    pub fn limits(&self) -> Option<Limits> {
        let registry = self.enforced.as_ref()?.registry.clone();
        Some(Limits {
            timeout: self.options.timeout.unwrap_or(registry.timeout),
            max_output: self.options.max_output.unwrap_or(registry.max_output),
            ..registry
        })
    }

    /// Records the limits of the registry that the tool joins.
    pub(crate) fn set_registry_limits(&mut self, mut limits: Limits) {
        let defaults = Limits::default();
        if self.options.timeout.is_some() {
            limits.timeout = defaults.timeout;
        }
        if self.options.max_output.is_some() {
            limits.max_output = defaults.max_output;
        }
        self.enforced.get_or_insert_default().registry = limits;
    }

    /// Call this once the schema at `pointer` is replaced or gone.
    pub(crate) fn forget_unpublished(&mut self, pointer: &str) {
        if let Some(enforced) = &mut self.enforced {
            enforced.unpublished.forget(pointer);
            if pointer == PARAMETERS {
                enforced.types = LiveTypes(None);
            }
        }
    }
}
