//! The other names that a field or a variant answers to. The repairer writes the main name in their place.

use std::fmt;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;

use crate::codec::{Rules, Trace};
use crate::json::{self, Lookup};
use crate::schema::derive::hidden::{self, FieldProbe, StringProbe};

/// Gives a text to the type of the parameter in a slot.
pub(crate) struct Types(pub(crate) Box<Read>);

type Read = dyn Fn(usize, &str) -> Trace + Send + Sync;

impl Types {
    pub(super) fn read_alike(&self, probe: &StringProbe, text: &str) -> bool {
        let read = |text| self.0(probe.slot, &probe.with_string(text));
        read(text) == read(&probe.like)
    }

    /// Reads `value` under the key `name`. A field that takes it goes on to refuse the key's repeat.
    pub(super) fn read_field(&self, probe: &FieldProbe, name: &str, value: &str, beside: &str) -> Trace {
        let (FieldProbe { slot, before, fields, after, .. }, key) = (probe, json::encoded(name));
        let members = format!("{key}:{value},{key}:null,{fields}{beside}");
        self.0(*slot, &[before, members.trim_end_matches(','), after].concat())
    }

    /// Whether the field `name` of the probe's struct takes `value`.
    pub(super) fn field_takes(&self, probe: &FieldProbe, name: &str, value: &str, beside: &str) -> bool {
        if probe.has_one_key {
            let member = [&probe.before, &json::encoded(name), ":", value, &probe.after].concat();
            return self.0(probe.slot, &member).is_read;
        }
        self.read_field(probe, name, value, beside).repeated_field() == Some(name)
    }
}

impl fmt::Debug for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Types").finish_non_exhaustive()
    }
}

/// The aliases of an object's keys, or of a string's values.
#[derive(Debug)]
pub(crate) struct Aliases {
    /// The main name of each alias that is known beforehand.
    pub(super) listed: HashMap<String, String>,
    /// What any unknown name is read as, in a snapshot's schema. Where there is a type to ask, it gets the name.
    fallback: Option<String>,
    pub(super) probes: Vec<FieldProbe>,
    tag_probe: Option<StringProbe>,
}

impl Aliases {
    /// Those that `schema` has notes of.
    pub(super) fn of(schema: &Value) -> Option<Box<Self>> {
        if ![hidden::PROBES, hidden::ALIASES, hidden::FALLBACK, hidden::ALIAS_PROBE]
            .iter()
            .any(|note| schema.has(note))
        {
            return None;
        }
        let probes: Vec<FieldProbe> = Deserialize::deserialize(&schema[hidden::PROBES]).unwrap_or_default();
        let aliases = Self {
            listed: schema
                .lookup(hidden::ALIASES)
                .and_then(|listed| Deserialize::deserialize(listed).ok())
                .unwrap_or_default(),
            fallback: schema[hidden::FALLBACK]
                .as_str()
                .filter(|_| !schema.has(hidden::EXEMPT))
                .map(str::to_owned),
            probes,
            tag_probe: Deserialize::deserialize(&schema[hidden::ALIAS_PROBE]).ok(),
        };
        let is_empty =
            aliases.listed.is_empty() && aliases.probes.is_empty() && !aliases.has_unlisted_values();
        (!is_empty).then(|| Box::new(aliases))
    }

    pub(super) fn has_unlisted_values(&self) -> bool {
        self.fallback.is_some() || self.tag_probe.is_some()
    }

    /// The main name for the value `name`, which is not one itself.
    pub(in crate::codec) fn of_value(&self, name: &str, types: Option<&Types>) -> Option<&str> {
        let probed = || {
            self.tag_probe.as_ref().filter(|probe| types.is_some_and(|types| types.read_alike(probe, name)))
        };
        self.listed.get(name).or(self.fallback.as_ref()).or_else(|| Some(&probed()?.like)).map(String::as_str)
    }

    /// The main name for `key`, which is not one itself. `value` gives the text that was sent with it.
    pub(in crate::codec) fn of_key<'t>(
        &self,
        key: &str,
        value: impl Fn() -> Option<&'t str>,
        beside: impl Fn() -> &'t str,
        types: Option<&Types>,
    ) -> Option<&str> {
        if let Some(main) = self.listed.get(key) {
            return Some(main);
        }
        let types = types?;
        self.probes.iter().find_map(|probe| {
            types.0(probe.slot, &probe.with_key(key)).repeated_field().or_else(|| {
                let value = (!probe.lacking.is_empty()).then(&value)??;
                types.read_field(probe, key, value, beside()).repeated_field()
            })
        })
    }

    /// The members of `object` for the fields that took no made-up value, each with a comma after it. serde reads a
    /// flattened struct only once it has those around it.
    pub(in crate::codec) fn stand_ins(&self, object: &str, rules: &Rules) -> String {
        /// They are read again for each key that is tried.
        const MOST_BYTES: usize = 4096;
        let mut lacking: Vec<&String> = self.probes.iter().flat_map(|probe| &probe.lacking).collect();
        let (mut members, mut found) = (json::members(object), String::new());
        while !lacking.is_empty()
            && let Some(json::Member { name, text }) = members.next()
        {
            if let Some(position) = lacking.iter().position(|lacking| **lacking == name)
                && text.len() <= MOST_BYTES
                && rules.is_cheap_to_read(text)
            {
                lacking.swap_remove(position);
                found.push_str(&format!("{}:{text},", json::encoded(&name)));
            }
        }
        found
    }
}
