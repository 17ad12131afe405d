//! Repairs strings, numbers, booleans and null.

use jiter::{Jiter, Peek};
use serde_json::Value;

use super::{Repairer, Source};
use crate::codec::rules::number::{Number, whole_digits};
use crate::codec::rules::{Kinds, ValueRule, Violation};
use crate::json::Path;
use crate::{RepairKind, ToolError};

impl<'a> Repairer<'a> {
    pub(super) fn literal(
        &mut self,
        source: &mut Source<'_>,
        rule: &ValueRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        let start = source.position();
        let checked = match source.read(Jiter::peek)? {
            Peek::Null => source.read(Jiter::known_null).map(Ok)?,
            peek => rule.check_bool(source.read(|json| json.known_bool(peek))?),
        };
        self.write(rule, checked, source.since(start), path);
        Ok(())
    }

    pub(super) fn number(
        &mut self,
        source: &mut Source<'_>,
        rule: &ValueRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        let start = source.position();
        let number = source.read(|json| json.peek().and_then(|peek| Number::read(json, peek)))?;
        let written = source.since(start);
        let checked = match rule.check_number(number) {
            Err(Violation::Kind) => match whole_digits(written) {
                Some(digits) => match rule.check_number(Number::from_digits(&digits)) {
                    Ok(()) => {
                        self.repair(path, RepairKind::WholeNumber);
                        self.out.push_str(&digits);
                        return Ok(());
                    }
                    refused => refused,
                },
                None => rule.check_limits(number).and(Err(Violation::Kind)),
            },
            checked => checked,
        };
        self.write(rule, checked, written, path);
        Ok(())
    }

    pub(super) fn string(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        let start = source.position();
        let text = source.read(Jiter::known_str)?;
        let checked = rule.check_string(text, &mut self.scratch);
        match (checked, &rule.choices) {
            (Err(Violation::Choice), _)
                if let Some(main) = rule.choice_aliases.as_ref().and_then(|aliases| aliases.known(text)) =>
            {
                self.repair(path, RepairKind::Alias);
                self.out.push_str(&Value::from(main).to_string());
            }
            (Err(Violation::Choice), Some(choices))
                if let Some(choice) =
                    choices.find_in_any_case(text).map(|position| choices.get(position))
                    && rule.check_string(choice, &mut self.scratch).is_ok() =>
            {
                self.repair(path, RepairKind::EnumCase);
                self.out.push_str(&Value::from(choice).to_string());
            }
            (Err(Violation::Kind), _) if let Some(repair) = unwrapping(text, rule) => {
                self.repair(path, repair);
                self.value(&mut Source::new(text), rule, path)?;
            }
            _ => self.write(rule, checked, source.since(start), path),
        }
        Ok(())
    }
}

/// The repair that applies if `text` is exactly one JSON value of a kind that `rule` takes.
pub(super) fn unwrapping(text: &str, rule: &ValueRule) -> Option<RepairKind> {
    let mut json = Jiter::new(text.as_bytes());
    let peek = json.peek().ok().filter(|peek| rule.kinds.admits(Kinds::of(*peek)))?;
    json.next_skip().and_then(|()| json.finish()).ok()?;
    match peek {
        Peek::Array | Peek::Object => Some(RepairKind::Decoded),
        Peek::Null | Peek::String => None,
        _ => (text.trim() == text).then_some(RepairKind::Unquoted),
    }
}
