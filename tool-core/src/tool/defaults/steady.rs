//! Finds the defaults that can be trusted to give the same value when they are evaluated again.

use std::collections::HashSet;

use super::{FunctionDefaults, is_writable, outline};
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

/// Fields of one name go together, since a call's text does not tell whose a member is.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Name {
    Parameter(String),
    Field(String),
}

/// One evaluation of each default that may lose a part when it is written, as JSON.
type Sample = Vec<(Name, String)>;

pub(super) struct Steady {
    first: Sample,
    /// Those that had one value in every sample.
    names: HashSet<Name>,
}

impl FunctionDefaults {
    /// The outline of the steady defaults among those members of `fixed` that were not `sent`.
    pub(super) fn restorable(&self, sent: &str, fixed: &str, since: Since) -> Option<String> {
        if sent == fixed || self.own_typed.is_empty() && !self.in_fields {
            return None;
        }
        let steady = self.steady.get_or_init(|| {
            let first = self.sample();
            let mut names = first.iter().map(|(name, _)| name.clone()).collect();
            (1..SAMPLES).for_each(|_| self.remove_changed(&first, &mut names));
            Steady { first, names }
        });
        let mut names = steady.names.clone();
        if since == Since::FirstCall {
            self.remove_changed(&steady.first, &mut names);
        }
        let is_field = |key: &str| names.contains(&Name::Field(key.to_owned()));
        let is_argument = |key: &str| {
            if self.spec.parameters.iter().any(|parameter| parameter.name == Some(key)) {
                names.contains(&Name::Parameter(key.to_owned()))
            } else {
                is_field(key)
            }
        };
        outline::added(sent, fixed, &is_argument, &is_field)
    }

    fn remove_changed(&self, first: &Sample, names: &mut HashSet<Name>) {
        if names.is_empty() {
            return;
        }
        let present = self.sample();
        for (position, (name, then)) in first.iter().enumerate() {
            if !present.get(position).is_some_and(|(same, now)| same == name && json::same(then, now)) {
                names.remove(name);
            }
        }
    }

    fn sample(&self) -> Sample {
        let mut sample = Vec::new();
        for parameter in self.spec.parameters {
            if let Some(name) = parameter.name.filter(|name| self.own_typed.contains(name))
                && let Some(Ok(text)) = parameter.default().map(|default| default.text())
            {
                sample.push((Name::Parameter(name.to_owned()), text));
            }
        }
        if let Some(root) = self.field_defaults() {
            schema::walk::visit(&root, &mut |object| {
                let writable = schema::properties(object).filter(|(_, field)| is_writable(field));
                sample.extend(
                    writable.map(|(name, field)| (Name::Field(name.clone()), field["default"].to_string())),
                );
            });
        }
        sample
    }
}
