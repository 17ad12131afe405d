//! Reads the data set in `BFCL_DIR`.

use serde_json::{Value, json};

use crate::support::{data_folder, echo};

pub fn read_lines(file: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(data_folder("BFCL_DIR").join(file)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn tool(function: &Value) -> tool_core::Tool {
    let mut parameters = function["parameters"].clone();
    to_json_schema(&mut parameters);
    echo(&function["name"].as_str().unwrap().replace('.', "_"), parameters)
        .description(function["description"].as_str().unwrap())
}

/// The data set has Python's names for types.
fn to_json_schema(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    match keywords.get("type").and_then(Value::as_str) {
        Some("dict") => keywords["type"] = json!("object"),
        Some("float") => keywords["type"] = json!("number"),
        Some("tuple") => keywords["type"] = json!("array"),
        Some("any") => drop(keywords.shift_remove("type")),
        _ => {}
    }
    keywords.get_mut("items").map(to_json_schema);
    keywords
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
        .for_each(|(_, inner)| to_json_schema(inner));
}
