//! The other names that a field or a variant answers to. The repairer writes the main name in their place.

use std::fmt;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use crate::codec::Trace;
use crate::json::Lookup;
use crate::schema::derive::hidden::{self, FieldProbe};

/// Gives a text to the type of the parameter in a slot.
pub(crate) struct Types(pub(crate) Box<Read>);

type Read = dyn Fn(usize, &str) -> Trace + Send + Sync;

impl fmt::Debug for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Types").finish_non_exhaustive()
    }
}

/// The aliases of an object's keys, or of a string's values.
#[derive(Debug, Default)]
pub(crate) struct Aliases {
    /// The main name of each alias that is known beforehand.
    pub(super) listed: HashMap<String, String>,
    /// What any unknown name is read as.
    pub(super) fallback: Option<String>,
    probes: Vec<FieldProbe>,
}

impl Aliases {
    /// Those that `schema` has notes of.
    pub(super) fn of(schema: &Value) -> Option<Box<Self>> {
        if ![hidden::PROBES, hidden::ALIASES, hidden::FALLBACK].iter().any(|note| schema.has(note)) {
            return None;
        }
        let probes: Vec<FieldProbe> = Deserialize::deserialize(&schema[hidden::PROBES]).unwrap_or_default();
        let aliases = Self {
            listed: schema
                .lookup(hidden::ALIASES)
                .and_then(|listed| Deserialize::deserialize(listed).ok())
                .unwrap_or_default(),
            fallback: schema[hidden::FALLBACK].as_str().map(str::to_owned),
            probes,
        };
        let is_empty = aliases.listed.is_empty() && aliases.fallback.is_none() && aliases.probes.is_empty();
        (!is_empty).then(|| Box::new(aliases))
    }

    /// The main name for `name`, which is not one itself, without asking the Rust types.
    pub(in crate::codec) fn known(&self, name: &str) -> Option<&str> {
        self.listed.get(name).or(self.fallback.as_ref()).map(String::as_str)
    }

    /// The main name for `key`, which is not one itself. `value` gives the text that was sent with it.
    pub(in crate::codec) fn of_key<'t>(
        &self,
        key: &str,
        value: impl Fn() -> Option<&'t str>,
        types: Option<&Types>,
    ) -> Option<&str> {
        if let Some(main) = self.known(key) {
            return Some(main);
        }
        let (Types(read), key) = (types?, Value::from(key).to_string());
        self.probes.iter().find_map(|FieldProbe { slot, before, fields, after, lacks_fields }| {
            let repeated =
                |members: String| read(*slot, &format!("{before}{members}{after}")).repeated_field();
            repeated(format!("{fields}{key}:null")).or_else(|| {
                let value = lacks_fields.then(&value)??;
                repeated(format!("{fields}{key}:{value},{key}:null"))
            })
        })
    }
}
