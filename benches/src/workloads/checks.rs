//! The checks that tool-core makes and the peers skip, each by itself, on arguments that are read already.

use foldhash::{HashSet, HashSetExt};
use serde_json::Value;
use tool_core::json;
use tool_core::schema::validator::{self, Validator};

/// Says whether the arguments pass.
pub type Check = Box<dyn Fn() -> bool>;

/// That no key of a map, or item of a list of strings, comes twice.
pub fn distinct(container: &Value) -> Check {
    let names: Vec<String> = match container.as_object() {
        Some(members) => members.keys().cloned().collect(),
        None => json::strings(container).map(str::to_owned).collect(),
    };
    Box::new(move || {
        let mut seen = HashSet::with_capacity(names.len());
        names.iter().all(|name| seen.insert(name))
    })
}

/// That each field of each of `objects` fits its schema in `properties`.
pub fn fields(properties: &Value, objects: &[Value]) -> Check {
    let column = |(name, schema): (&String, &Value)| {
        (validator::compile(schema).unwrap(), objects.iter().map(|object| object[name].clone()).collect())
    };
    let columns: Vec<(Validator, Vec<Value>)> = properties.as_object().unwrap().iter().map(column).collect();
    assert!(!columns.is_empty(), "there is nothing to check");
    Box::new(move || {
        columns.iter().all(|(validator, values)| values.iter().all(|value| validator.is_valid(value)))
    })
}
