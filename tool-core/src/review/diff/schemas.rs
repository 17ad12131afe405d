//! Brings the schemas of two tools into one form, sets aside what breaks nobody, and has the rest compared.

use serde_json::Value;

use super::compare::{self, Side};
use super::exact::{self, Forms};
use super::reader::{Reader, Readers};
use super::{Change, Severity, complexity, repairs, results, spelling};
use crate::json::text::{clip, code};
use crate::schema::validator;
use crate::{Definition, Returns};

pub(super) struct Compared {
    pub(super) changes: Vec<Change>,
    /// Whether an object that was silent on unknown keys now refuses them. That is not among the changes.
    pub(super) closes_an_object: bool,
}

pub(super) fn arguments(old: &Definition, new: &Definition) -> Compared {
    let [before, after] = exact::comparable(
        Forms { published: old.parameters(), exact: old.exact_parameters() },
        Forms { published: new.parameters(), exact: new.exact_parameters() },
    );
    schemas(Side::Arguments, &before, &after, Readers { old: Reader::new(old), new: Reader::new(new) })
}

pub(super) fn results(old: &Definition, new: &Definition) -> Vec<Change> {
    // Another program's tool can be compared only with what a client is told, and blocks are listed with no schema.
    let is_unlisted = old.result_kind() == Returns::Foreign && new.returns_content();
    match (old.success_schema(), new.success_schema().filter(|_| !is_unlisted)) {
        (Some(before), Some(after)) => {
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
    spelling::close(&mut old_root);
    spelling::close(&mut new_root);
    if let Some(excess) = complexity::excess(&old_root).or_else(|| complexity::excess(&new_root)) {
        let what =
            format!("changed, and undecided because {excess}; check by hand whether it breaks a caller");
        let undecided = (old_root != new_root).then(|| side.change(Severity::Review, &[], &what));
        return Compared { changes: undecided.into_iter().collect(), closes_an_object };
    }
    let mut changes = match side {
        Side::Result => results::take_new_fields(&old_root, &mut new_root),
        Side::Arguments if is_read_here => repairs::apply(&mut old_root, &new_root, &readers),
        Side::Arguments => Vec::new(),
    };
    changes.extend(compare::changes(side, &old_root, &new_root, &readers));
    Compared { changes, closes_an_object }
}
