//! What a trial asks of a string with a format: whether its type parses it, and so knows best what is valid.

use serde_json::{Value, json};

use super::{Edit, Spot, Trial};
use crate::codec::Trace;
use crate::json::Lookup;
use crate::schema::derive::hidden::{self, Exempt, NONSENSE};
use crate::schema::validator;

/// The pattern that schemars gives a decimal. Any other is taken to be a limit of the author's.
const DECIMAL: &str = r"^-?\d+(\.\d+)?([eE]\d+)?$";

/// The keyword by which `schema` may describe what a parser takes.
pub(super) fn parsed_keyword(schema: &Value) -> Option<&'static str> {
    if schema.at("format").as_str().is_some_and(validator::checks_format) {
        return Some("format");
    }
    (schema.at("pattern") == DECIMAL).then_some("pattern")
}

impl Trial<'_> {
    pub(super) fn try_format(&mut self, spot: &Spot, own: &Value) {
        let Some(keyword) = parsed_keyword(own) else { return };
        let Some(Value::String(valid)) = self.samples(own).into_iter().next() else { return };
        let taken = self.read_string(spot, &valid);
        let is_refused = |nonsense: Trace| {
            if taken.is_read {
                // An earlier untagged variant may refuse each string for another reason.
                !nonsense.is_read || nonsense.refusals().count() > taken.refusals().count()
            } else {
                nonsense != taken
            }
        };
        if NONSENSE.iter().all(|text| is_refused(self.read_string(spot, text))) {
            let exempt = Exempt { keyword: keyword.to_owned(), probe: self.string_probe(spot, &valid) };
            self.edit(spot, Edit::Set(hidden::EXEMPT, json!(exempt)));
        }
    }
}
