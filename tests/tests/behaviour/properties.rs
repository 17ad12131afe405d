use std::cell::Cell;
use std::collections::HashMap;

use jsonschema::Validator;
use serde_json::{Value, json};
use tool_core::{Registry, RepairKind};
use tool_core_tests::{random, zoo};

use crate::support::{call_now, check, echo, registry};

fn validator(schema: &Value) -> Validator {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap()
}

fn validators(
    registry: &Registry,
    schema: fn(&tool_core::Definition) -> &Value,
) -> HashMap<String, Validator> {
    registry.definitions().iter().map(|tool| (tool.name().to_owned(), validator(schema(tool)))).collect()
}

#[test]
fn whatever_a_type_serialises_to_arrives_equal_and_matches_returns() {
    let registry = registry(zoo::tools());
    let returns = validators(&registry, |tool| tool.returns());
    check(200, |source| {
        for (name, sample) in zoo::SAMPLERS {
            let value = sample(&mut arbitrary::Unstructured::new(source.peek_bytes(source.len()).unwrap()))?;
            let outcome = call_now(&registry, name, &json!({"value": value}).to_string());
            assert!(outcome.is_ok(), "{name} refused {value}: {outcome}");
            assert!(outcome.repairs().iter().all(|repair| repair.kind == RepairKind::NullDropped));
            assert_eq!(
                zoo::echoed(&outcome.to_value(), registry.definition(name).unwrap().returns()),
                value,
                "{name}"
            );
            assert!(returns[*name].is_valid(&outcome.to_value()), "{name}: {outcome}");
        }
        Ok(())
    });
}

#[test]
fn typed_tools_run_unrepaired_only_on_what_the_published_schema_accepts() {
    let registry = registry(zoo::tools());
    let parameters = validators(&registry, |tool| tool.parameters());
    let returns = validators(&registry, |tool| tool.returns());
    check(4000, |source| {
        let (name, sample) = source.choose(zoo::SAMPLERS)?;
        let mut arguments = json!({"value": sample(source)?});
        random::mutate(source, &mut arguments)?;
        let outcome = call_now(&registry, name, &arguments.to_string());
        if parameters[*name].is_valid(&arguments) {
            // Only what a schema cannot say may still be refused: a tuple's order, an address's form.
            assert!(outcome.is_ok() || ["tuples", "stamps"].contains(name), "{name} {arguments}: {outcome}");
            assert!(
                !outcome.is_ok() || outcome.repairs().is_empty() || *name == "tuples",
                "{name} {arguments}"
            );
        } else {
            assert!(!outcome.is_ok() || !outcome.repairs().is_empty(), "{name} accepted {arguments}");
        }
        assert!(returns[*name].is_valid(&outcome.to_value()), "{name}: {outcome}");
        Ok(())
    });
}

#[test]
fn any_schema_gives_the_verdict_of_jsonschema_and_valid_input_is_never_changed() {
    let (valid, repaired, refused) = (Cell::new(0), Cell::new(0), Cell::new(0));
    check(1500, |source| {
        let schema = random::parameters(source)?;
        let (oracle, registry) = (validator(&schema), registry([echo("echo", schema.clone())]));
        for _ in 0..8 {
            let mut arguments = random::instance(source, &schema, &schema)?;
            if source.arbitrary()? {
                random::mutate(source, &mut arguments)?;
            }
            let outcome = call_now(&registry, "echo", &arguments.to_string());
            let arrived = &outcome.to_value()["result"];
            if oracle.is_valid(&arguments) {
                assert_eq!((arrived, outcome.repairs()), (&arguments, &[][..]), "{schema}: {outcome}");
                valid.update(|count| count + 1);
            } else if outcome.is_ok() {
                assert!(
                    oracle.is_valid(arrived) && !outcome.repairs().is_empty(),
                    "{schema} ran on {arguments}"
                );
                repaired.update(|count| count + 1);
            } else {
                assert!(!outcome.error().unwrap().issues().is_empty(), "{schema} {arguments}: {outcome}");
                refused.update(|count| count + 1);
            }
        }
        Ok(())
    });
    assert!([valid, repaired, refused].iter().all(|count| count.get() > 200), "a kind of input is too rare");
}

/// An ignored key makes the one-pass reader give up, so the same call goes the long way round.
#[test]
fn the_one_pass_reader_and_the_mender_give_the_same_verdict_and_value() {
    let registry = Registry::builder().tools(zoo::tools()).ignore_keys(["_"]).build().unwrap();
    check(3000, |source| {
        let (name, sample) = source.choose(zoo::SAMPLERS)?;
        let mut value = sample(source)?;
        if source.arbitrary()? {
            random::mutate(source, &mut value)?;
        }
        let direct = call_now(&registry, name, &json!({"value": value}).to_string());
        let mended = call_now(&registry, name, &json!({"_": 0, "value": value}).to_string());
        assert_eq!(direct.json(), mended.json());
        assert!(!direct.is_ok() || direct.repairs() == &mended.repairs()[1..], "{name} {value}");
        Ok(())
    });
}

#[test]
fn no_text_panics_the_dispatcher_or_runs_unless_it_is_json() {
    let registry = registry(zoo::tools());
    check(6000, |source| {
        let (name, sample) = source.choose(zoo::SAMPLERS)?;
        let mut text = json!({"value": sample(source)?}).to_string();
        for _ in 0..source.int_in_range(1..=3)? {
            text = random::garble(source, &text)?;
        }
        let outcome = call_now(&registry, name, &text);
        // A caught panic would show as an internal error.
        assert_ne!(outcome.code(), Some("INTERNAL_ERROR"), "{name} {text}");
        // A `Value` stops one level short of the 128 that a call may have.
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() || text.trim().is_empty();
        assert!(is_json || !outcome.is_ok(), "{name} ran on {text}");
        Ok(())
    });
}
