//! Random schemas of the costly kinds, and random calls that go deep into them.

use std::cell::Cell;

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use tool_core_tests::random;

use crate::support::check;
use crate::{Bounded, alone};

const DEFINITIONS: usize = 3;
const OPERATORS: [&str; 3] = ["and", "or", "not"];

fn reference(source: &mut Unstructured) -> Result<Value> {
    Ok(json!({"$ref": format!("#/$defs/d{}", source.choose_index(DEFINITIONS)?)}))
}

fn object(source: &mut Unstructured, operator: &str) -> Result<Value> {
    let mut object = json!({"type": "object", "properties": {
        "args": {"type": "array", "items": reference(source)?},
        "next": reference(source)?,
        "n": {"type": "integer", "maximum": source.int_in_range(1..=5)?, "default": 1},
        "words": {"type": "array", "items": {"$ref": "#/$defs/word"}},
    }});
    if source.arbitrary()? {
        object["properties"]["op"] = json!({"const": operator});
        object["required"] = json!(["op"]);
    }
    if source.ratio(1, 4)? {
        object["properties"]["a"] = random::schema(source, 2)?;
    }
    if source.arbitrary()? {
        object[*source.choose(&["additionalProperties", "unevaluatedProperties"])?] = json!(false);
    }
    Ok(object)
}

fn definition(source: &mut Unstructured, position: usize) -> Result<Value> {
    let mut branches =
        OPERATORS.iter().map(|operator| object(source, operator)).collect::<Result<Vec<_>>>()?;
    // Only to a later one, since JSON Schema gives no meaning to a loop that stays on one value.
    if position + 1 < DEFINITIONS && source.ratio(1, 3)? {
        branches.push(json!({"$ref": format!("#/$defs/d{}", position + 1)}));
    }
    let mut definition = match *source.choose(&["anyOf", "anyOf", "oneOf", "allOf", "if", "plain"])? {
        "plain" => branches.swap_remove(0),
        "if" => json!({"if": branches[0], "then": branches[1], "else": branches[2]}),
        keyword => json!({keyword: branches}),
    };
    if source.ratio(1, 3)? {
        definition["type"] = json!("object");
    }
    Ok(definition)
}

fn schema(source: &mut Unstructured) -> Result<Value> {
    let mut definitions = json!({});
    for position in 0..DEFINITIONS {
        definitions[format!("d{position}")] = definition(source, position)?;
    }
    let words = (0..*source.choose(&[3, 20, 300])?).map(|word| format!("word{word}"));
    definitions["word"] = match *source.choose(&["enum", "anyOf", "oneOf"])? {
        "enum" => json!({"enum": words.collect::<Value>()}),
        keyword => json!({keyword: words.map(|word| json!({"const": word})).collect::<Value>()}),
    };
    let links = *source.choose(&[0, 0, 0, 2, 30, 120, 1000])?;
    let form = source.choose_index(5)?;
    for link in 0..links {
        let next = json!({"$ref": format!("#/$defs/c{}", link + 1)});
        definitions[format!("c{link}")] = match form {
            0 => next,
            1 => json!({"anyOf": [next, next]}),
            2 => json!({"allOf": [next, next]}),
            3 => json!({"type": "object", "properties": {"next": next}, "required": ["next"]}),
            _ => json!({"properties": {"next": next, "args": {"items": next}}}),
        };
    }
    definitions[format!("c{links}")] = reference(source)?;
    Ok(json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/c0"}}, "$defs": definitions}))
}

fn call(source: &mut Unstructured) -> Result<Value> {
    let mut value = json!({"op": source.choose(&OPERATORS)?, "n": 1});
    match source.choose_index(6)? {
        0 => value["n"] = source.choose(&[json!("1"), json!(3), json!(9), json!(null)])?.clone(),
        1 => value["wrods"] = json!([]),
        2 => {
            value["words"] =
                json!(vec![source.choose(&["word2", "WORD2", "wrod2"])?; source.int_in_range(1..=500)?])
        }
        3 => value["a"] = random::value(source)?,
        _ => {}
    }
    let (operator, is_in_list) = (source.choose(&OPERATORS)?, source.arbitrary()?);
    for _ in 0..*source.choose(&[0, 1, 3, 12, 60])? {
        value = if is_in_list {
            json!({"args": [value], "op": operator})
        } else {
            json!({"next": value, "op": operator})
        };
    }
    let mut arguments = json!({"next": value});
    if source.ratio(1, 4)? {
        random::mutate(source, &mut arguments["next"])?;
    }
    Ok(arguments)
}

#[test]
fn any_call_gets_the_verdict_of_jsonschema_for_linear_work() {
    alone(|| {
        let (valid, refused) = (Cell::new(0), Cell::new(0));
        check(60, |source| {
            let schema = schema(source)?;
            let tool = match Bounded::build(&schema) {
                Ok(tool) => tool,
                Err(problem) => {
                    assert!(
                        problem.contains("too deep") && schema["$defs"].get("c1000").is_some(),
                        "{problem}"
                    );
                    return Ok(());
                }
            };
            let oracle = on_large_stack(|| jsonschema::validator_for(&schema).unwrap());
            for _ in 0..6 {
                let arguments = call(source)?;
                let outcome = tool.call(&arguments.to_string());
                if let Some(error) = outcome.error() {
                    assert!(
                        !on_large_stack(|| oracle.is_valid(&arguments)),
                        "{schema} {arguments}: {outcome}"
                    );
                    assert!(!error.issues().is_empty(), "{schema} {arguments}: {outcome}");
                    refused.update(|count| count + 1);
                } else {
                    let arrived = &tool_core::json::parse(outcome.json()).unwrap()["result"];
                    let was_valid = on_large_stack(|| oracle.is_valid(&arguments));
                    assert!(on_large_stack(|| oracle.is_valid(arrived)), "{schema} ran on {arguments}");
                    assert_eq!(was_valid, *arrived == arguments, "{schema} {arguments}");
                    valid.update(|count| count + 1);
                }
            }
            Ok(())
        });
        assert!(valid.get() > 30 && refused.get() > 30, "a kind of call is too rare");
    });
}

#[test]
fn any_schema_is_exported_linted_and_compared_for_linear_work() {
    alone(|| {
        check(4, |source| {
            if let Ok(tool) = Bounded::build(&schema(source)?) {
                tool.export_and_lint();
                let name = format!("d{}", source.choose_index(DEFINITIONS)?);
                let diff = tool.diff(|schema| {
                    schema["$defs"][name]["maxProperties"] = json!(2);
                    schema["properties"]["added"] = json!({"type": "string"});
                });
                assert!(!diff.changes.is_empty());
            }
            Ok(())
        });
    });
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = std::thread::Builder::new().stack_size(128 << 20);
    std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}
