//! Random JSON, schemas and mistakes, all drawn from a run of bytes.
//!
//! Values come from a small pool, so that a random value often fits a random schema.

use arbitrary::{Result, Unstructured};
use serde_json::{Map, Value, json};

const KEYS: &[&str] = &["a", "b", "c", "type"];
const WORDS: &[&str] = &["", "x", "X", "yy", "2", "2.5", "true", "null", "[1]", "é\"\n", "{\"a\":1}"];

pub fn finite(source: &mut Unstructured) -> Result<f64> {
    Ok(Some(source.arbitrary::<f64>()?).filter(|float| float.is_finite()).unwrap_or(0.5))
}

pub fn value(source: &mut Unstructured) -> Result<Value> {
    value_within(source, 3)
}

fn value_within(source: &mut Unstructured, depth: u8) -> Result<Value> {
    Ok(match source.int_in_range(0..=if depth == 0 { 4 } else { 6 })? {
        0 => Value::Null,
        1 => json!(source.arbitrary::<bool>()?),
        2 => json!(source.int_in_range(-2..=6)?),
        3 => json!(f64::from(source.int_in_range(-2..=6)?) + 0.5),
        4 => json!(source.choose(WORDS)?),
        5 => (0..source.int_in_range(0..=3)?)
            .map(|_| value_within(source, depth - 1))
            .collect::<Result<_>>()?,
        _ => some_keys(source, |source| value_within(source, depth - 1))?.into(),
    })
}

fn some_keys(
    source: &mut Unstructured,
    mut value: impl FnMut(&mut Unstructured) -> Result<Value>,
) -> Result<Map<String, Value>> {
    let mut object = Map::new();
    for _ in 0..source.int_in_range(0..=3)? {
        object.insert((*source.choose(KEYS)?).to_owned(), value(source)?);
    }
    Ok(object)
}

/// A schema for a tool's arguments.
pub fn parameters(source: &mut Unstructured) -> Result<Value> {
    object_schema(source, 3)
}

fn object_schema(source: &mut Unstructured, depth: u8) -> Result<Value> {
    let properties = some_keys(source, |source| schema(source, depth))?;
    let required: Vec<&String> = properties.keys().filter(|_| source.arbitrary().unwrap_or(false)).collect();
    let others = match source.int_in_range(0..=3)? {
        0 => schema(source, 0)?,
        1 => json!(true),
        _ => json!(false),
    };
    Ok(
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": others}),
    )
}

pub fn schema(source: &mut Unstructured, depth: u8) -> Result<Value> {
    let inner = |source: &mut Unstructured| schema(source, depth - 1);
    let (mut schema, bounds): (Value, &[&str]) =
        match source.int_in_range(0..=if depth == 0 { 7 } else { 13 })? {
            0 => (json!({"type": "integer"}), &["minimum", "maximum", "exclusiveMaximum", "multipleOf"]),
            1 => (json!({"type": "number"}), &["minimum", "maximum", "exclusiveMinimum"]),
            2 => (json!({"type": "string"}), &["minLength", "maxLength"]),
            3 => (json!({"type": ["boolean", "null"]}), &[]),
            4 => (json!({"type": "string", "enum": [source.choose(&["x", "X"])?, "yy"]}), &[]),
            5 => (json!({"enum": [value_within(source, 1)?]}), &[]),
            6 => (json!({"type": "string", "pattern": "^[xy]"}), &[]),
            7 => (json!({}), &["maxProperties"]),
            8 => (
                json!({"type": "array", "items": inner(source)?, "uniqueItems": source.arbitrary::<bool>()?}),
                &["minItems", "maxItems"],
            ),
            9 | 10 => (object_schema(source, depth - 1)?, &[]),
            11 => (json!({"anyOf": [inner(source)?, inner(source)?]}), &[]),
            12 => (json!({*source.choose(&["oneOf", "allOf"])?: [inner(source)?, inner(source)?]}), &[]),
            _ => (json!({"not": inner(source)?}), &[]),
        };
    for keyword in bounds {
        if source.ratio(1, 3)? {
            schema[keyword] = json!(source.int_in_range(1..=4)?);
        }
    }
    Ok(schema)
}

/// A value that is likely to fit `schema`, whose references are into `root`.
pub fn instance(source: &mut Unstructured, schema: &Value, root: &Value) -> Result<Value> {
    let list = |keyword: &str| schema[keyword].as_array().filter(|list| !list.is_empty());
    if let Some(target) = schema["$ref"].as_str().and_then(|reference| root.pointer(&reference[1..])) {
        // An exhausted source always picks the first choice, which may recurse.
        return if source.is_empty() { Ok(Value::Null) } else { instance(source, target, root) };
    }
    if let Some(branches) = list("anyOf").or(list("oneOf")).or(list("allOf")) {
        let branch = source.choose(branches)?;
        return instance(source, branch, root);
    }
    if let Some(values) = list("enum") {
        return source.choose(values).cloned();
    }
    let kind = match list("type") {
        Some(kinds) => source.choose(kinds)?,
        None => &schema["type"],
    };
    Ok(match (kind.as_str(), schema["format"].as_str()) {
        (Some("null"), _) => Value::Null,
        (Some("boolean"), _) => json!(source.arbitrary::<bool>()?),
        (Some("integer"), _) => json!(source.int_in_range(0..=5)?),
        (Some("number"), _) => json!(f64::from(source.int_in_range(0..=10)?) / 2.0 + 0.25),
        (Some("string"), Some("uuid")) => json!(source.arbitrary::<uuid::Uuid>()?),
        (Some("string"), Some("date")) => json!("2030-12-31"),
        (Some("string"), Some("date-time")) => json!("2030-12-31T23:59:00Z"),
        (Some("string"), _) => json!(source.choose(WORDS)?),
        (Some("array"), _) => {
            let length = schema["minItems"].as_u64().map_or_else(|| source.int_in_range(0..=3), Ok)?;
            (0..length).map(|_| instance(source, &schema["items"], root)).collect::<Result<_>>()?
        }
        (Some("object"), _) => {
            let mut object = Map::new();
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if list("required").is_some_and(|required| required.contains(&json!(name)))
                    || source.arbitrary()?
                {
                    object.insert(name.clone(), instance(source, property, root)?);
                }
            }
            if schema["additionalProperties"] != false && source.ratio(1, 3)? {
                object.entry("d").or_insert(instance(source, &schema["additionalProperties"], root)?);
            }
            object.into()
        }
        _ => value_within(source, 1)?,
    })
}

/// Replaces, quotes, adds or removes one value somewhere in `document`.
pub fn mutate(source: &mut Unstructured, document: &mut Value) -> Result<()> {
    let children: Vec<&mut Value> = match document {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && source.ratio(3, 4)? {
        let child = source.choose_iter(children)?;
        return mutate(source, child);
    }
    match (source.int_in_range(0..=3)?, &mut *document) {
        (0, _) => *document = json!(document.to_string()),
        (1, Value::Object(members)) => {
            drop(members.insert((*source.choose(KEYS)?).to_owned(), value(source)?))
        }
        (2, Value::Object(members)) => members.retain(|_, _| source.arbitrary().unwrap_or(true)),
        _ => *document = value(source)?,
    }
    Ok(())
}

/// Cuts, repeats or inserts a piece of `text`.
pub fn garble(source: &mut Unstructured, text: &str) -> Result<String> {
    const PIECES: &[&str] = &[
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "\"",
        "\\",
        "\\u",
        "\\ud800",
        "é",
        "\u{0}",
        "1e999",
        "-",
        ".0",
        "null",
        "NaN",
        "99999999999999999999999999999999999999999",
        " ",
    ];
    let start = text.floor_char_boundary(source.int_in_range(0..=text.len())?);
    let end = text.floor_char_boundary(source.int_in_range(start..=text.len())?);
    Ok(match source.int_in_range(0..=2)? {
        0 => [&text[..start], &text[end..]].concat(),
        1 => [&text[..end], &text[start..]].concat(),
        _ => [&text[..start], source.choose(PIECES)?, &text[start..]].concat(),
    })
}
