//! Repairs strings, numbers, booleans and null.

use std::borrow::Cow;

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
        rule: &'a ValueRule,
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
                        self.note_rewrite(rule, written, self.out.len() - digits.len());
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
        let (start, id) = (source.position(), source.id);
        let text = source.read(Jiter::known_str)?;
        let checked = rule.check_string(text, self.rules, &mut self.scratch);
        match (checked, &rule.choices) {
            (Err(Violation::Choice), _) if let Some(main) = rule.main_value(text, self.rules) => {
                self.repair(path, RepairKind::Alias);
                self.out.push_str(&Value::from(main).to_string());
            }
            (Err(Violation::Choice), Some(choices))
                if let Some(choice) =
                    choices.find_in_any_case(text).map(|position| choices.get(position))
                    && rule.check_string(choice, self.rules, &mut self.scratch).is_ok() =>
            {
                self.repair(path, RepairKind::EnumCase);
                let out = self.out.len();
                self.out.push_str(&Value::from(choice).to_string());
                self.note_rewrite(rule, source.since(start), out);
            }
            (Err(Violation::Kind), _)
                if self.unwraps_strings
                    && let Some(repair) = unwrapping(text, rule) =>
            {
                self.repair(path, repair);
                let out = self.out.len();
                if repair == RepairKind::Decoded {
                    let id = self.choices.id_of_text_at(id, start);
                    let text = self.escaped(text, path);
                    self.value(&mut Source { id, ..Source::new(&text) }, rule, path)?;
                } else {
                    self.value(&mut Source::new(boolean(text).unwrap_or(text)), rule, path)?;
                }
                self.note_rewrite(rule, source.since(start), out);
            }
            _ => self.write(rule, checked, source.since(start), path),
        }
        Ok(())
    }
}

/// The boolean that `text` spells in any letter case.
fn boolean(text: &str) -> Option<&'static str> {
    ["true", "false"].into_iter().find(|word| word.eq_ignore_ascii_case(text))
}

/// JSON allows no raw line break or tab inside a string, where one can only stand for itself.
pub(super) fn escape_blanks(text: &str) -> Cow<'_, str> {
    let (mut escaped, mut copied) = (String::new(), 0);
    let (mut is_in_string, mut follows_backslash) = (false, false);
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            _ if follows_backslash => follows_backslash = false,
            b'\\' => follows_backslash = true,
            b'"' => is_in_string = !is_in_string,
            b'\n' | b'\r' | b'\t' if is_in_string => {
                escaped.push_str(&text[copied..position]);
                escaped.extend(char::from(byte).escape_default());
                copied = position + 1;
            }
            _ => {}
        }
    }
    if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
}

/// The repair that applies if `text` is exactly one JSON value of a kind that `rule` takes.
pub(super) fn unwrapping(text: &str, rule: &ValueRule) -> Option<RepairKind> {
    let text = escape_blanks(boolean(text).unwrap_or(text));
    let mut json = Jiter::new(text.as_bytes());
    let peek = json.peek().ok().filter(|peek| rule.kinds.admits(Kinds::of(*peek)))?;
    json.next_skip().and_then(|()| json.finish()).ok()?;
    match peek {
        Peek::Array | Peek::Object => Some(RepairKind::Decoded),
        Peek::Null | Peek::String => None,
        _ => (text.trim() == text).then_some(RepairKind::Unquoted),
    }
}
