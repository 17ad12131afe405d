//! Finds the defaults that can be trusted to give the same value when they are evaluated again.

use std::collections::HashSet;

use super::{FunctionDefaults, is_writable, outline};
use crate::tool::generated::Parameter;
use crate::{json, schema};

/// How often a default is evaluated before it is trusted not to be random, or to go round a list.
const SAMPLES: usize = 24;

/// Since when a default must have looked the same.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::tool) enum Since {
    /// It was written into this call.
    ThisCall,
    /// The tool's first call. This leaves out a clock, which may tick at any moment.
    FirstCall,
}

/// The name of each default that may lose a part when it is written, and one evaluation of it as JSON.
type Sample = Vec<(String, String)>;

/// What the samples of the parameters' defaults have shown, or those of the fields'.
pub(super) struct Steady {
    take_sample: fn(&FunctionDefaults) -> Sample,
    first: Sample,
    /// Those that had one value in every sample. Fields of one name go together, since a call's text does not tell
    /// whose a member is.
    names: HashSet<String>,
}

impl Steady {
    fn new(defaults: &FunctionDefaults, take_sample: fn(&FunctionDefaults) -> Sample) -> Self {
        let first = take_sample(defaults);
        let mut steady =
            Self { take_sample, names: first.iter().map(|(name, _)| name.clone()).collect(), first };
        for _ in 1..SAMPLES {
            steady.names = steady.names(defaults, Since::FirstCall);
        }
        steady
    }

    fn names(&self, defaults: &FunctionDefaults, since: Since) -> HashSet<String> {
        let mut names = self.names.clone();
        if since == Since::FirstCall && !names.is_empty() {
            let present = (self.take_sample)(defaults);
            for (position, (name, then)) in self.first.iter().enumerate() {
                if !present.get(position).is_some_and(|(same, now)| same == name && json::same(then, now)) {
                    names.remove(name);
                }
            }
        }
        names
    }
}

impl FunctionDefaults {
    /// The outline of the steady defaults among those members of `fixed` that were not `sent`.
    pub(super) fn restorable(&self, sent: &str, fixed: &str, since: Since) -> Option<String> {
        if sent == fixed || self.own_typed.is_empty() && !self.in_fields {
            return None;
        }
        let steady = self
            .steady
            .get_or_init(|| [Self::parameter_sample, Self::field_sample].map(|take| Steady::new(self, take)));
        let [parameters, fields] = steady.each_ref().map(|steady| steady.names(self, since));
        let is_argument = |key: &str| {
            let is_parameter = self.spec.parameters.iter().any(|parameter| parameter.name == Some(key));
            if is_parameter { parameters.contains(key) } else { fields.contains(key) }
        };
        outline::added(sent, fixed, &is_argument, &|key| fields.contains(key))
    }

    fn parameter_sample(&self) -> Sample {
        let evaluate = |parameter: &Parameter| {
            let name = parameter.name.filter(|name| self.own_typed.contains(name))?;
            Some((name.to_owned(), parameter.default()?.text().ok()?))
        };
        self.spec.parameters.iter().filter_map(evaluate).collect()
    }

    fn field_sample(&self) -> Sample {
        let mut sample = Vec::new();
        if let Some(root) = self.field_defaults() {
            schema::walk::visit(&root, &mut |object| {
                let writable = schema::properties(object).filter(|(_, field)| is_writable(field));
                sample.extend(writable.map(|(name, field)| (name.clone(), field["default"].to_string())));
            });
        }
        sample
    }
}
