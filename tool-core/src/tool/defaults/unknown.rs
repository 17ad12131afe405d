//! Finds the options that a call leaves out, and that may have a default which nothing can show.

use std::collections::BTreeSet;

use serde_json::Value;

use super::filler::Filler;
use super::{DefaultSource, for_each_field};
use crate::codec::{Layout, Rules};
use crate::schema::Sampler;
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
        // Gives the call with `null` or a sample for each of `names` that it leaves out, and which those are.
        let filled = |names: &BTreeSet<String>, writes_nulls: bool| {
            let mut marked = Value::clone(&root);
            for_each_field(&mut marked, |name, field| {
                let is_wanted = field.get(hidden::UNSHOWN_DEFAULT).is_some() && names.contains(name);
                let samples = || Sampler::new(&root).samples(field).into_iter();
                let sample = || samples().find(|sample| !sample.is_null()).unwrap_or(true.into());
                field["default"] = if is_wanted { sample() } else { Value::Null };
            });
            let mut filler = Filler::of_function(function.spec, &marked, &|_| true);
            filler.writes_nulls = writes_nulls;
            let text = filler.run(fixed);
            (text, filler.used.iter().map(|(name, _)| (*name).to_owned()).collect::<BTreeSet<_>>())
        };
        // An option with no default prints as it does with `null`. Only a sample shows that the print has it at all.
        let may_have_default = |name: &String| {
            let [with_null, with_sample] = [true, false].map(|nulls| filled(&[name.clone()].into(), nulls).0);
            let compared = layout.printers.iter().enumerate().map(|(slot, printer)| {
                let [sent, null, sample] =
                    [fixed, &with_null, &with_sample].map(|call| layout.text_of(slot, call, rules));
                (sent != null).then(|| printer.compare(&sent, [&null, &sample]))
            });
            compared.flatten().any(|[null, sample]| null != Some(true) || sample != Some(false))
        };
        let (_, mut unknown) = filled(possible, true);
        unknown.extend(filled(unlikely, true).1.into_iter().filter(may_have_default));
        unknown.into_iter().collect()
    }
}
