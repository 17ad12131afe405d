//! Finds, as a tool is built, the defaults that an approval could not show truly.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{DefaultSource, FunctionDefaults, is_writable, placed, stable_default};
use crate::codec::{Layout, Place};
use crate::{json, schema};

impl DefaultSource {
    /// The defaults that nobody could approve: those that cannot be shown, and those that can be neither written nor
    /// evaluated to the same value again.
    pub(in crate::tool) fn approval_problems(&self, layout: &Layout) -> Vec<String> {
        let Self::Function(function) = self else { return Vec::new() };
        let samples = function.unwritten_sample(layout).into_iter().zip(function.unwritten_sample(layout));
        let changing = samples.filter(|(first, second)| first != second).map(|((name, _), _)| {
            format!(
                "the default of `{name}` differs each time, and could be read back from an approval as another value; \
                 make it an `Option`, and fill it in the function"
            )
        });
        let Some(root) = function.field_defaults() else { return changing.collect() };
        let unshown = function.unshown().certain.iter().map(|name| {
            format!(
                "an approval cannot show the `#[serde(default)]` of `{name}`; derive `Serialize` for the field's type, \
                 or make the field an `Option` with no default"
            )
        });
        let ambiguous = ambiguous_defaults(&root).into_iter().map(|name| {
            format!(
                "an approval cannot tell which default of `{name}` applies, as one value may fit two untagged variants; \
                 give them the same defaults, or add `#[serde(tag = \"..\")]`"
            )
        });
        unshown.chain(changing).chain(ambiguous).collect()
    }
}

impl FunctionDefaults {
    /// The name and present value of each default that is not written into a call.
    fn unwritten_sample(&self, layout: &Layout) -> Vec<(String, Option<String>)> {
        let mut values = Vec::new();
        for parameter in placed(self.spec, layout, |place| *place == Place::ComputedUnwritten) {
            let text = parameter.default().and_then(|given| given.text().ok());
            values.push((parameter.ident.to_owned(), text));
        }
        if let Some(root) = self.field_defaults() {
            schema::walk::visit(&root, &mut |object| {
                let fields = schema::properties(object).filter(|(_, field)| !is_writable(field));
                values.extend(fields.map(|(name, field)| (name.clone(), Some(stable_default(field)))));
            });
        }
        values
    }
}

/// The fields whose defaults differ between two variants that only serde can tell apart.
fn ambiguous_defaults(root: &Value) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for union in schema::follow(root, root, |_, _| true) {
        let variants = json::items(&union["anyOf"]);
        for (position, later) in variants.iter().enumerate() {
            for earlier in variants[..position].iter().filter(|earlier| share_an_object(earlier, later, root))
            {
                let (ours, theirs) = (defaults_in(earlier, root), defaults_in(later, root));
                names.extend(ours.symmetric_difference(&theirs).map(|(name, _)| *name));
            }
        }
    }
    names
}

/// Whether one object may fit both, or one list of objects.
fn share_an_object(first: &Value, second: &Value, root: &Value) -> bool {
    if first["items"].is_object() && second["items"].is_object() {
        return share_an_object(&first["items"], &second["items"], root);
    }
    let [first, second] = [first, second].map(|own| schema::target(own, root).unwrap_or(own));
    // A variant that takes any value has no defaults to mistake.
    let has_parts = |own: &Value| own["properties"].is_object() || own["additionalProperties"].is_object();
    has_parts(first)
        && has_parts(second)
        && schema::may_overlap(first, second)
        && schema::may_overlap(second, first)
}

/// The name and default of each field in `variant`, at any depth.
fn defaults_in<'s>(variant: &'s Value, root: &'s Value) -> BTreeSet<(&'s str, String)> {
    let fields = schema::follow(variant, root, |_, _| true).flat_map(schema::properties);
    let defaulted = fields.filter(|(_, field)| !field["default"].is_null());
    defaulted.map(|(name, field)| (name.as_str(), stable_default(field))).collect()
}
