//! Finds the defaults that can be trusted to give the same value when they are evaluated again.

use std::collections::HashSet;

use super::{FunctionDefaults, is_writable, outline};
use crate::tool::generated::Parameter;
use crate::{json, schema};

/// How often a default is evaluated before it is trusted not to be random, or to go round a list.
const SAMPLES: usize = 24;

/// The name of each default that may lose a part when it is written, and one evaluation of it as JSON.
type Sample = Vec<(String, String)>;

/// The names of the defaults that had one value in every sample.
pub(super) struct Steady {
    parameters: HashSet<String>,
    /// Fields of one name go together, since a call's text does not tell whose a member is.
    fields: HashSet<String>,
}

fn steady_names(take_sample: impl Fn() -> Sample) -> HashSet<String> {
    let first = take_sample();
    let mut names: HashSet<String> = first.iter().map(|(name, _)| name.clone()).collect();
    for _ in 1..SAMPLES {
        if names.is_empty() {
            break;
        }
        let next = take_sample();
        for (position, (name, then)) in first.iter().enumerate() {
            if !next.get(position).is_some_and(|(same, now)| same == name && json::same(then, now)) {
                names.remove(name);
            }
        }
    }
    names
}

impl FunctionDefaults {
    /// The outline of the steady defaults among those members of `fixed` that were not `sent`.
    pub(super) fn restorable(&self, sent: &str, fixed: &str) -> Option<String> {
        if sent == fixed || self.own_typed.is_empty() && !self.in_fields {
            return None;
        }
        let Steady { parameters, fields } = self.steady.get_or_init(|| Steady {
            parameters: steady_names(|| self.parameter_sample()),
            fields: steady_names(|| self.field_sample()),
        });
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
