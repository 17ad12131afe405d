//! Finds the options that a call leaves out, and that may have a default which nothing can show.

use std::collections::BTreeSet;

use serde_json::Value;

use super::filler::Filler;
use super::{DefaultSource, for_each_field};
use crate::codec::{Layout, Rules};
use crate::schema::derive::hidden;
use crate::schema::derive::unshown::Unshown;

impl DefaultSource {
    /// Their names, for the call `fixed`.
    pub(in crate::tool) fn unknown(&self, fixed: &str, rules: &Rules, layout: &Layout) -> Vec<String> {
        let Self::Function(function) = self else { return Vec::new() };
        if !function.in_fields {
            return Vec::new();
        }
        let Unshown { possible, unlikely, .. } = function.unshown();
        if possible.is_empty() && unlikely.is_empty() {
            return Vec::new();
        }
        let Some(root) = function.field_defaults() else { return Vec::new() };
        // Gives the call with `null` for each of `names` that it leaves out, and which those are.
        let with_nulls = |names: &BTreeSet<String>| {
            let mut root = Value::clone(&root);
            // With any default in its place, the filler finds where such a field is left out.
            for_each_field(&mut root, |name, field| {
                let is_wanted = field.get(hidden::UNSHOWN_DEFAULT).is_some() && names.contains(name);
                field["default"] = if is_wanted { true.into() } else { Value::Null };
            });
            let mut filler = Filler::of_function(function.spec, &root, &|_| true);
            filler.writes_nulls = true;
            let text = filler.run(fixed);
            (text, filler.used.iter().map(|(name, _)| (*name).to_owned()).collect::<BTreeSet<_>>())
        };
        let reads_alike = |other: &str| {
            layout.printers.iter().enumerate().all(|(slot, printer)| {
                let [sent, other] = [fixed, other].map(|call| layout.text_of(slot, call, rules));
                sent == other || printer.print(&sent).is_some_and(|sent| Some(sent) == printer.print(&other))
            })
        };
        let (_, mut unknown) = with_nulls(possible);
        let (all_null, left_out) = with_nulls(unlikely);
        // An option that reads as it does with `null` has no default.
        if !reads_alike(&all_null) {
            let has_default = |name: &String| !reads_alike(&with_nulls(&[name.clone()].into()).0);
            unknown.extend(left_out.into_iter().filter(has_default));
        }
        unknown.into_iter().collect()
    }
}
