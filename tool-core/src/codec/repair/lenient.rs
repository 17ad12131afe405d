//! Leaves a field's value to its Rust type, where that [takes more](crate::codec::rules::leniency) than its schema shows.

use std::mem::replace;

use super::{Log, Repairer, Source};
use crate::ToolError;
use crate::codec::rules::ValueRule;
use crate::json::Path;

/// A type that has refused this many values in a row, and all of [`QUOTED`], is a plain one. Asking it reads a value as
/// large as its schema, which a long list of quoted numbers must not repeat.
const MOST_REFUSALS: usize = 16;
/// One of each kind of string that a repair would unwrap.
const QUOTED: [&str; 5] = [r#""1""#, r#""true""#, r#""[]""#, r#"["1"]"#, r#"["true"]"#];

impl<'a> Repairer<'a> {
    /// Repairs the value of a field. `type_takes` says whether the field's Rust type reads a text.
    ///
    /// The type is asked before a string is unwrapped, as it may give `"[1]"` another meaning than `[1]`.
    pub(super) fn field(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        path: &Path<'_>,
        type_takes: impl Fn(&str) -> bool,
    ) -> Result<(), ToolError> {
        let key = std::ptr::from_ref(rule);
        if self.settings.is_lenient
            && rule.asks_type_first()
            && self.refusals.get(&key).is_none_or(|count| *count < MOST_REFUSALS)
        {
            if self.keep_as_sent(source, rule, path, &type_takes)? {
                return Ok(());
            }
            let count = self.refusals.entry(key).or_default();
            *count += 1;
            if *count == MOST_REFUSALS && QUOTED.into_iter().any(&type_takes) {
                *count = 0;
            }
        }
        self.value_or_taken(source, rule, path, &type_takes)
    }

    /// Copies a value if the schema or the type takes it with its strings as they are. Otherwise nothing changes.
    fn keep_as_sent(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        path: &Path<'_>,
        type_takes: &impl Fn(&str) -> bool,
    ) -> Result<bool, ToolError> {
        let (mut ahead, out, repairs) = (source.clone(), self.out.len(), self.repairs.total);
        let (issues, rewrites) = (replace(&mut self.issues, Log::listing(0)), self.rewrites.len());
        self.unwraps_strings = false;
        self.value_or_taken(&mut ahead, rule, path, type_takes)?;
        self.unwraps_strings = true;
        let is_kept = replace(&mut self.issues, issues).total == 0;
        if is_kept {
            *source = ahead;
        } else {
            self.out.truncate(out);
            self.repairs.truncate(repairs);
            self.rewrites.truncate(rewrites);
        }
        Ok(is_kept)
    }

    /// Repairs a value, and forgets its issues if they are all doubtful and the type takes it.
    fn value_or_taken(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        path: &Path<'_>,
        type_takes: &impl Fn(&str) -> bool,
    ) -> Result<(), ToolError> {
        let (out, issues, outer) = (self.out.len(), self.issues.total, replace(&mut self.doubtful, 0));
        self.value(source, rule, path)?;
        let doubtful = replace(&mut self.doubtful, outer);
        if doubtful > 0 && doubtful == self.issues.total - issues && type_takes(&self.out[out..]) {
            self.issues.truncate(issues);
            self.refusals.remove(&std::ptr::from_ref(rule));
        }
        Ok(())
    }
}
