//! Promises that hold for any schema and any response.

use std::cell::Cell;

use arbitrary::{Result, Unstructured};
use jsonschema::Validator;
use serde_json::{Value, json};
use tool_core::Context;
use tool_core::provider::{Export, Provider, ToolChoice};
use tool_core_tests::{random, zoo};

use crate::foreign::definition;
use crate::rules::{assert_accepted, nodes};
use crate::script::{declared, exports, response, send, view};
use crate::support::{check, echo, registry};

pub fn validator(schema: &Value) -> Validator {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap()
}

/// Random parameters, in the spellings that other generators use.
fn parameters(source: &mut Unstructured) -> Result<Value> {
    let mut definitions = json!({});
    let mut object = |source: &mut Unstructured| -> Result<Value> {
        let mut object = random::parameters(source)?;
        if source.ratio(2, 3)? {
            object.as_object_mut().unwrap().remove("additionalProperties");
        }
        for property in object["properties"].as_object_mut().unwrap().values_mut() {
            *property = respelt(source, property.take(), &mut definitions)?;
        }
        Ok(object)
    };
    let mut root = object(source)?;
    match source.int_in_range(0..=5)? {
        1 => root = json!({*source.choose(&["anyOf", "oneOf", "allOf"])?: [root, object(source)?]}),
        2 => root[*source.choose(&["anyOf", "oneOf", "allOf"])?] = json!([object(source)?, object(source)?]),
        3 => root["properties"]["next"] = json!({"$ref": "#"}),
        _ => {}
    }
    root["$defs"] = definitions;
    Ok(root)
}

fn respelt(source: &mut Unstructured, mut schema: Value, definitions: &mut Value) -> Result<Value> {
    let name = format!("T{}", definitions.as_object().unwrap().len());
    Ok(match source.int_in_range(0..=14)? {
        1 => json!(source.arbitrary::<bool>()?),
        2 => json!({"type": "array", "prefixItems": [schema], "items": source.arbitrary::<bool>()?}),
        3 => json!({"type": "object", "patternProperties": {"^d": schema}, "additionalProperties": false}),
        4 => {
            schema["anyOf"] = json!([random::schema(source, 1)?, random::schema(source, 1)?]);
            schema
        }
        5 => {
            schema["$anchor"] = json!(name);
            definitions[&name] = schema;
            json!({"$ref": format!("#{name}")})
        }
        6 | 7 => {
            definitions[&name] = schema;
            let mut reference = if source.arbitrary()? { random::schema(source, 1)? } else { json!({}) };
            reference["$ref"] = json!(format!("#/$defs/{name}"));
            reference
        }
        _ => schema,
    })
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        scalar => scalar.clone(),
    }
}

#[test]
fn random_schemas_are_accepted_and_what_fits_their_export_dispatches() {
    let (unconditional, constrained) = (Cell::new(0), Cell::new(0));
    check(400, |source| {
        let schema = parameters(source)?;
        let (original, registry) = (validator(&schema), registry([echo("echo", schema.clone())]));
        let view = registry.view(&Context::new());
        assert_accepted(&view);
        let rest = source.peek_bytes(source.len()).unwrap();
        for (provider, _, export) in exports(&view) {
            let tool = declared(provider, &export).remove(0);
            let (exported, source) = (validator(&tool.schema), &mut Unstructured::new(rest));
            // These schemas have no descriptions of their own, so each one is a constraint that moved.
            let says_all = nodes(&tool.schema, 0).iter().all(|(node, _)| node.get("description").is_none());
            for _ in 0..6 {
                let sent = random::instance(source, &tool.schema, &tool.schema)?;
                // A null may stand for absent, or, where the original lists one, be a value.
                let may_be_value = tool.strict != Some(true) || schema.to_string().contains("null");
                let fits =
                    original.is_valid(&without_nulls(&sent)) && (!may_be_value || original.is_valid(&sent));
                if exported.is_valid(&sent) && (says_all || fits) {
                    let outcome = send(&registry, provider, &export, &sent);
                    assert!(
                        outcome.is_ok(),
                        "{provider:?}: {sent}\n{outcome}\n{}\nfrom {schema}",
                        tool.schema
                    );
                    let counter = if says_all { &unconditional } else { &constrained };
                    counter.set(counter.get() + 1);
                }
            }
        }
        Ok(())
    });
    assert!(unconditional.get() > 2000 && constrained.get() > 300, "{unconditional:?} {constrained:?}");
}

#[test]
fn zoo_arguments_that_fit_a_strict_export_and_the_constraints_dispatch() {
    // These definitions leave something to the type: a tuple's order, an address's form, a map's enum keys.
    let exact = |tool: &tool_core::Tool| !["tuples", "stamps", "maps"].contains(&tool.definition().name());
    for tool in zoo::tools().into_iter().filter(exact) {
        let registry = registry([tool]);
        let original = validator(registry.definitions()[0].parameters());
        for &provider in Provider::ALL {
            let export = registry.view(&Context::new()).export_strict(provider);
            let tool = declared(provider, &export).remove(0);
            let (exported, dispatched) = (validator(&tool.schema), Cell::new(0));
            check(40, |source| {
                // Few bytes, as a tree grows for as long as they last.
                let source = &mut Unstructured::new(source.bytes(source.len().min(50))?);
                let sent = random::instance(source, &tool.schema, &tool.schema)?;
                if exported.is_valid(&sent)
                    && [&sent, &without_nulls(&sent)].iter().any(|meant| original.is_valid(meant))
                {
                    let outcome = send(&registry, provider, &export, &sent);
                    assert!(outcome.is_ok(), "{provider:?} {}: {sent} {outcome}", tool.name);
                    dispatched.set(dispatched.get() + 1);
                }
                Ok(())
            });
            assert!(dispatched.get() > 0, "{provider:?} {}", tool.name);
        }
    }
}

#[test]
fn even_an_invalid_schema_exports_as_an_object() {
    check(400, |source| {
        let mut schema = parameters(source)?;
        for _ in 0..4 {
            random::mutate(source, &mut schema)?;
        }
        for &provider in Provider::ALL {
            let export = Export::new(provider, [definition(&schema)], true);
            assert_eq!(declared(provider, &export)[0].schema["type"], "object");
        }
        Ok(())
    });
}

#[test]
fn any_response_is_read_or_refused_and_any_request_written_or_refused() {
    let view = view([echo("echo", json!({"properties": {"a b": {"type": "integer"}}}))]);
    let (read, refused) = (Cell::new(0), Cell::new(0));
    check(3000, |source| {
        let provider = *source.choose(Provider::ALL)?;
        let export = view.export_strict(provider);
        let mut body =
            response(provider, "t", &[("echo", json!({"a b": null})), ("echo", random::value(source)?)]);
        for _ in 0..source.int_in_range(1..=8)? {
            random::mutate(source, &mut body)?;
        }
        let counter = if export.read(&body).is_ok() { &read } else { &refused };
        counter.set(counter.get() + 1);

        let field = *source.choose(&["tools", "tool_choice", "toolConfig", "messages"])?;
        let mut request = json!({field: random::value(source)?});
        let before = request.clone();
        match export.apply(&mut request, &ToolChoice::Required) {
            Ok(()) => assert!(request.to_string().contains("echo")),
            Err(_) => assert_eq!(request, before),
        }
        Ok(())
    });
    assert!(read.get() > 100 && refused.get() > 100);
}
