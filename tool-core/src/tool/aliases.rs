//! Asks a function's argument types whether a name is an alias, where serde lists none.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::generated::Spec;
use crate::codec::{Fill, Trace};
use crate::schema::derive::hidden::{self, FieldProbe, StringProbe};
use crate::schema::derive::parameters::{self, Parameters};
use crate::schema::{self, walk};
use crate::vocabulary::enforced::{ArgumentTypes, Unpublished};

impl ArgumentTypes for Spec {
    fn unpublished(&'static self, names: &BTreeSet<&str>) -> Unpublished {
        self.describe(|slots, _| {
            let Parameters { mut merged, mut union, .. } =
                parameters::describe(self.parameters, slots, &[], &mut Vec::new());
            for root in union.iter_mut().chain([&mut merged]) {
                walk::rewrite(root, &mut |inner| {
                    if inner.get(hidden::UNLISTED_ALIASES).is_some() {
                        add_field_aliases(inner, names, slots);
                        add_tag_aliases(inner, names, slots);
                    }
                });
            }
            Unpublished::of_arguments(&merged, union.as_ref(), &schema::publish(&merged))
        })
    }
}

fn add_field_aliases(object: &mut Value, names: &BTreeSet<&str>, slots: &mut [&mut dyn Fill]) {
    let probes: Vec<FieldProbe> = Deserialize::deserialize(&object[hidden::PROBES]).unwrap_or_default();
    for probe in probes {
        for &name in names {
            let is_field = |name: &str| object["properties"].get(name).is_some();
            if is_field(name) {
                continue;
            }
            let trace = Trace::of(slots[probe.slot], &probe.with_key(name));
            if let Some(main) = trace.repeated_field().filter(|main| is_field(main)) {
                object[hidden::ALIASES][name] = main.into();
            }
        }
    }
}

fn add_tag_aliases(tag: &mut Value, names: &BTreeSet<&str>, slots: &mut [&mut dyn Fill]) {
    let Ok(probe) = StringProbe::deserialize(&tag[hidden::ALIAS_PROBE]) else { return };
    let mut read = |name: &str| Trace::of(slots[probe.slot], &probe.with_string(name));
    let own = read(&probe.like);
    // Every unknown name is read as the fallback.
    if read(hidden::UNKNOWN) == own {
        return;
    }
    for &name in names.iter().filter(|name| **name != probe.like && read(name) == own) {
        tag[hidden::ALIASES][name] = probe.like.as_str().into();
    }
}
