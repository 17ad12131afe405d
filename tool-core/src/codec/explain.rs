//! The words of argument errors: what is expected, and what came. None names a Rust type.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use jiter::{JiterError, JiterErrorType, JsonErrorType};

use super::rules::names::Names;
use super::rules::number::Bound;
use super::rules::{Kinds, ObjectRule, Rules, ValueRule, Violation};
pub(super) use crate::json::text::but_got;
use crate::json::text::{ECHO, clip, counted, listed, nearest, quoted};
use crate::{ToolError, codes};

/// "an integer", "one of "a" or "b"", "a string or a list".
pub(super) fn expected(rules: &Rules, rule: &ValueRule) -> String {
    if let Some(union) = rule.union.as_ref().filter(|_| rule.kinds != Kinds::NONE) {
        let mut seen = foldhash::HashSet::default();
        let possible = union.branches.iter().map(|id| &rules[*id]).filter(|rule| rule.kinds != Kinds::NONE);
        let phrases = possible
            .map(|branch| expected_branch(rules, branch))
            .filter(|phrase| seen.insert(phrase.clone()));
        return listed(phrases, "or");
    }
    let names = [
        (Kinds::STRING, rule.choices.as_ref().map_or("a string".to_owned(), one_of)),
        (Kinds::NUMBER, if rule.kinds.admits(Kinds::FLOAT) { "a number" } else { "an integer" }.to_owned()),
        (Kinds::BOOLEAN, "a boolean".to_owned()),
        (Kinds::LIST, "an array".to_owned()),
        (Kinds::OBJECT, "an object".to_owned()),
        (Kinds::NULL, "null".to_owned()),
    ];
    match rule.kinds {
        Kinds::ALL => "any value".to_owned(),
        Kinds::NONE => "left out".to_owned(),
        kinds => {
            listed(names.into_iter().filter(|(kind, _)| kinds.admits(*kind)).map(|(_, name)| name), "or")
        }
    }
}

/// One branch of a union. An object is known by the keys it requires, and by its tag.
fn expected_branch(rules: &Rules, rule: &ValueRule) -> String {
    let object = &rule.object;
    let required = object.names.iter().zip(&object.properties).filter(|(_, property)| property.required);
    let keys = required.map(|(name, property)| {
        let choices: Vec<&str> = rules[property.rule].choices.iter().flat_map(Names::iter).take(2).collect();
        if let [tag] = choices[..] { format!("{}: {}", quoted(name), quoted(tag)) } else { quoted(name) }
    });
    match listed(keys, "and") {
        keys if keys.is_empty() => expected(rules, rule),
        keys => format!("an object with {keys}"),
    }
}

pub(super) fn one_of(choices: &Names) -> String {
    let names = listed(choices.iter().map(quoted_if_shown), "or");
    if choices.iter().count() == 1 { names } else { format!("one of {names}") }
}

/// A list shows only its first few names, so the others are never written out.
fn quoted_if_shown(name: &str) -> impl Display {
    fmt::from_fn(move |f| f.write_str(&quoted(name)))
}

pub(super) fn violation(rules: &Rules, rule: &ValueRule, violation: Violation<'_>, written: &str) -> String {
    let requirement = match violation {
        Violation::Kind | Violation::Choice => format!("must be {}", expected(rules, rule)),
        Violation::Infinite => "must be a number of ordinary size".to_owned(),
        Violation::Limit(limit) => {
            let relation = match limit.bound {
                Bound::ExclusiveMaximum => "less than",
                Bound::Maximum => "at most",
                Bound::ExclusiveMinimum => "greater than",
                Bound::Minimum => "at least",
            };
            format!("must be {relation} {}", limit.written)
        }
        Violation::Characters(range) => {
            let count = serde_json::from_str::<String>(written).map_or(0, |text| text.chars().count());
            return format!("{}: {}", length(range, count, "character"), clip(written, ECHO));
        }
        Violation::Delegated(validator) => {
            validator.requirements(&serde_json::from_str(written).unwrap_or_default())
        }
    };
    but_got(&requirement, written)
}

pub(super) fn length(range: &RangeInclusive<usize>, count: usize, noun: &str) -> String {
    let (relation, limit) = match (range.start(), range.end()) {
        (min, max) if min == max => ("exactly", min),
        (min, _) if count < *min => ("at least", min),
        (_, max) => ("at most", max),
    };
    format!("must have {relation} {}, got {count}", counted(*limit, noun))
}

pub(super) fn unknown_key(object: &ObjectRule, key: &str) -> String {
    if let Some(patterned) = &object.patterned {
        return format!("is not an allowed key: keys must match the pattern {}", patterned.pattern);
    }
    let hint =
        nearest(key, object.names.iter()).first().map(|name| format!(" Did you mean {}?", quoted(name)));
    match listed(object.names.iter().map(quoted_if_shown), "and") {
        allowed if allowed.is_empty() => "is not a known key: none are allowed here".to_owned(),
        allowed => format!("is not a known key.{} Allowed: {allowed}", hint.unwrap_or_default()),
    }
}

pub(super) fn malformed(error: &JiterError, text: &str) -> ToolError {
    use JsonErrorType as Syntax;
    let rest = text.get(error.index..).unwrap_or_default();
    let message = match &error.error_type {
        JiterErrorType::JsonError(
            Syntax::EofWhileParsingList
            | Syntax::EofWhileParsingObject
            | Syntax::EofWhileParsingString
            | Syntax::EofWhileParsingValue,
        ) => "The arguments were cut off before the end of the JSON. Send them again, and make them smaller if they are long.".to_owned(),
        JiterErrorType::JsonError(Syntax::TrailingCharacters) if rest.starts_with('{') => {
            "The arguments hold more than one JSON object. Send one object per call.".to_owned()
        }
        JiterErrorType::JsonError(Syntax::TrailingCharacters) => {
            format!("The arguments are followed by the text {}. Send the JSON object alone.", quoted(rest))
        }
        cause => format!("The arguments are not valid JSON: {cause} at byte {}, before {}.", error.index, quoted(rest)),
    };
    ToolError::new(codes::MALFORMED_ARGUMENTS, format!("{message} The tool did not run."))
}
