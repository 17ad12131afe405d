//! Leaves a field's value to its Rust type, where that [takes more](crate::codec::rules::leniency) than its schema shows.

use std::mem::replace;

use super::{Log, Repairer, Source};
use crate::ToolError;
use crate::codec::rules::ValueRule;
use crate::json::Path;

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
        if self.settings.is_lenient && rule.may_take_other_types() {
            let (mut ahead, out, repairs) = (source.clone(), self.out.len(), self.repairs.total);
            let issues = replace(&mut self.issues, Log::listing(0));
            self.unwraps_strings = false;
            self.value_or_taken(&mut ahead, rule, path, &type_takes)?;
            self.unwraps_strings = true;
            if replace(&mut self.issues, issues).total == 0 {
                *source = ahead;
                return Ok(());
            }
            self.out.truncate(out);
            self.repairs.truncate(repairs);
        }
        self.value_or_taken(source, rule, path, &type_takes)
    }

    /// Repairs a value, and forgets its issues if they are all doubtful and the type takes it.
    fn value_or_taken(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        path: &Path<'_>,
        type_takes: &impl Fn(&str) -> bool,
    ) -> Result<(), ToolError> {
        let (out, issues, doubtful) = (self.out.len(), self.issues.total, self.doubtful);
        self.value(source, rule, path)?;
        let doubtful = replace(&mut self.doubtful, doubtful) - doubtful;
        if doubtful > 0 && doubtful == self.issues.total - issues && type_takes(&self.out[out..]) {
            self.issues.truncate(issues);
        }
        Ok(())
    }
}
