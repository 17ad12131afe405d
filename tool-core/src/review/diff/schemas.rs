//! Brings the schemas of two tools into one form, sets aside what breaks nobody, and has the rest compared.

use std::collections::HashSet;

use serde_json::Value;

use super::compare::{self, Side};
use super::exact::{self, Forms};
use super::reader::{Reader, Readers};
use super::{Change, Severity, aside, repairs, results, spelling};
use crate::json::text::{clip, code};
use crate::schema::{self, UNLISTED_ALIASES, validator, walk};
use crate::{Definition, Returns, json};

pub(super) struct Compared {
    pub(super) changes: Vec<Change>,
    /// Whether an object that was silent on unknown keys now refuses them. That is not among the changes.
    pub(super) closes_an_object: bool,
}

pub(super) fn arguments(old: &Definition, new: &Definition) -> Compared {
    let (asked_old, asked_new) = (old.with_unlisted_aliases(None), new.with_unlisted_aliases(Some(old)));
    let (old, new) = (asked_old.as_ref().unwrap_or(old), asked_new.as_ref().unwrap_or(new));
    let [mut before, mut after] = exact::comparable(
        Forms { published: old.parameters(), exact: exact::parameters(old) },
        Forms { published: new.parameters(), exact: exact::parameters(new) },
    );
    // The new types have now said which of the old names they take.
    if asked_new.is_some() {
        for root in [&mut before, &mut after] {
            walk::rewrite(root, &mut |object| {
                if object[UNLISTED_ALIASES] == "testable" {
                    json::take(object, UNLISTED_ALIASES);
                }
            });
        }
    }
    let readers = Readers { old: Reader::new(old), new: Reader::new(new) };
    let mut compared = schemas(Side::Arguments, &before, &after, readers);
    if exact::is_flattened_enum(&after) {
        // Each variant has the arguments that stand beside the enum.
        let mut seen = HashSet::new();
        compared.changes.retain(|change| seen.insert((change.severity, change.message.clone())));
    }
    compared
}

pub(super) fn results(old: &Definition, new: &Definition) -> Vec<Change> {
    // Another program's tool can be compared only with what a client is told, and blocks are listed with no schema.
    let is_unlisted = old.result_kind() == Returns::Foreign && new.returns_content();
    match (old.success_schema(), new.success_schema().filter(|_| !is_unlisted)) {
        (Some(mut before), Some(after)) => {
            if old.result_kind() != Returns::Foreign && old.exact_success_schema().is_none() {
                walk::rewrite(&mut before, &mut describe_duration);
            }
            let [before, after] = exact::comparable(
                Forms { published: &before, exact: old.exact_success_schema() },
                Forms { published: &after, exact: new.exact_success_schema() },
            );
            schemas(Side::Result, &before, &after, Readers { old: Reader::new(old), new: Reader::new(new) })
                .changes
        }
        (Some(_), None) => {
            vec![Change::new(Severity::Breaking, "result schema removed, so a result may hold anything")]
        }
        (None, Some(_)) => vec![Change::new(Severity::Compatible, "result schema added")],
        (None, None) => Vec::new(),
    }
}

/// Version 1 gave a duration in a result a format that it did not always meet. The same type now has only words for it.
fn describe_duration(own: &mut Value) {
    if own.get("format").is_some_and(|format| format == "duration") {
        json::take(own, "format");
        schema::add_to_description(own, "Format: ISO 8601 duration.");
    }
}

fn schemas(side: Side, old: &Value, new: &Value, readers: Readers<'_>) -> Compared {
    let problem = |schema: &Value| match schema {
        Value::Object(_) => {
            validator::compile(schema).err().map(|problem| code(&clip(&problem.to_string(), 200)))
        }
        _ => Some("it is missing, or not an object".to_owned()),
    };
    if old == new {
        let invalid = problem(new)
            .map(|problem| side.change(Severity::Review, &[], &format!("the schema is invalid: {problem}")));
        return Compared { changes: invalid.into_iter().collect(), closes_an_object: false };
    }
    if let Some((which, problem)) =
        [("new", new), ("old", old)].into_iter().find_map(|(which, schema)| Some((which, problem(schema)?)))
    {
        let what =
            format!("undecided, so counted as breaking, because the {which} schema is invalid: {problem}");
        return Compared {
            changes: vec![side.change(Severity::Breaking, &[], &what)],
            closes_an_object: false,
        };
    }

    let is_port = !readers.old.is_ours() && readers.new.is_ours();
    let [mut old_root, mut new_root] = [old, new].map(|schema| spelling::plain(schema, is_port));
    let is_read_here = side == Side::Arguments && readers.new.is_ours();
    let closes_an_object = side == Side::Arguments && spelling::closes_an_object(&old_root, &new_root);
    if let Err(problem) = schema::close_objects(&mut old_root).and(schema::close_objects(&mut new_root)) {
        let what = format!("changed (undecided, so counted as breaking: {problem})");
        return Compared { changes: vec![side.change(Severity::Breaking, &[], &what)], closes_an_object };
    }
    let mut changes = aside::take_complex_parts(side, &mut old_root, &mut new_root);
    changes.extend(match side {
        Side::Result => results::take_new_fields(&old_root, &mut new_root),
        Side::Arguments if is_read_here => repairs::apply(&mut old_root, &new_root, &readers),
        Side::Arguments => Vec::new(),
    });
    changes.extend(compare::changes(side, &old_root, &new_root, &readers));
    Compared { changes, closes_an_object }
}
