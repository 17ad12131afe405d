//! Runs the Berkeley Function Calling Leaderboard's schemas and right calls.

mod data;

use serde_json::{Map, Value};

pub use self::data::{read_lines, tool};
use crate::support::{call_now, registry};

/// An answer lists the allowed values of each key, and `""` among them means that it may be left out.
fn first_answer(answer: &Value) -> Value {
    match answer {
        Value::Object(keys) => {
            let chosen = keys.iter().filter_map(|(key, allowed)| {
                let value = allowed
                    .as_array()
                    .map_or(Some(allowed), |allowed| allowed.iter().find(|value| *value != ""));
                Some((key.clone(), first_answer(value?)))
            });
            chosen.collect::<Map<_, _>>().into()
        }
        Value::Array(items) => items.iter().map(first_answer).collect(),
        other => other.clone(),
    }
}

#[test]
#[ignore = "needs the data set, in BFCL_DIR"]
fn bfcl_calls_arrive_unchanged_and_are_refused_without_a_required_argument() {
    let (mut cases, mut unchanged, mut misfits, mut refused) = (0, 0, 0, 0);
    for set in ["simple_python", "multiple", "parallel", "parallel_multiple"] {
        let file = format!("BFCL_v4_{set}.json");
        for (case, answers) in read_lines(&file).iter().zip(read_lines(&format!("possible_answer/{file}"))) {
            assert_eq!(case["id"], answers["id"]);
            let registry = registry(case["function"].as_array().unwrap().iter().map(tool));
            cases += 1;
            for (name, answer) in
                answers["ground_truth"].as_array().unwrap().iter().flat_map(|call| call.as_object().unwrap())
            {
                let (name, arguments) = (name.replace('.', "_"), first_answer(answer));
                let schema = registry.definition(&name).unwrap().parameters();
                if !jsonschema::options()
                    .should_validate_formats(true)
                    .build(schema)
                    .unwrap()
                    .is_valid(&arguments)
                {
                    misfits += 1;
                    continue;
                }
                let outcome = call_now(&registry, &name, &arguments.to_string());
                assert_eq!(outcome.to_value()["result"], arguments, "{}: {outcome}", case["id"]);
                unchanged += 1;
                for required in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
                {
                    let mut without = arguments.clone();
                    without.as_object_mut().unwrap().shift_remove(required);
                    let outcome = call_now(&registry, &name, &without.to_string());
                    let paths: Vec<&str> =
                        outcome.error().unwrap().issues().iter().map(|issue| &*issue.path).collect();
                    assert_eq!(paths, [required], "{}", case["id"]);
                    refused += 1;
                }
            }
        }
    }
    println!(
        "{cases} cases: {unchanged} calls unchanged, {misfits} break their own schema, {refused} removals refused"
    );
    assert!(cases == 1000 && unchanged > 50 * misfits);
}
