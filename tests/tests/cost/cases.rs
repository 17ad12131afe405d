use serde_json::{Value, json};
use tool_core::schema::{LimitError, check_limits};
use tool_core::{Context, Decision, Definition, Registry, review};

use crate::support::{call_now, echo, issues, registry};
use crate::{Bounded, alone, within};

pub fn nested(levels: usize, innermost: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..levels).fold(innermost, |inner, _| wrap(inner))
}

/// A filter whose `and`, `or` and `not` each hold more filters. `union` makes its schema from the branches.
fn filter(union: impl Fn(Vec<Value>) -> Value) -> Bounded {
    let branch = |op: &str, key: &str, schema: Value| {
        let properties = json!({key: schema, "op": {"const": op}});
        json!({"type": "object", "properties": properties, "required": ["op"], "additionalProperties": false})
    };
    let mut branches = vec![branch("eq", "field", json!({"type": "string"}))];
    branches
        .extend(["and", "or", "not"].map(|op| branch(op, "args", json!({"items": {"$ref": "#/$defs/E"}}))));
    Bounded::build(&json!({"properties": {"filter": {"$ref": "#/$defs/E"}}, "$defs": {"E": union(branches)}}))
        .unwrap()
}

fn negated(times: usize, innermost: Value) -> String {
    json!({"filter": nested(times, innermost, |inner| json!({"args": [inner], "op": "not"}))}).to_string()
}

/// `links` definitions, each of which `link` makes from a reference to the next.
pub fn chain(links: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let mut schema = json!({"properties": {"next": {"$ref": "#/$defs/d0"}}});
    for position in 0..links {
        schema["$defs"][format!("d{position}")] = link(json!({"$ref": format!("#/$defs/d{}", position + 1)}));
    }
    schema["$defs"][format!("d{links}")] = last;
    schema
}

#[test]
fn a_mistake_deep_in_a_union_beside_a_type_is_named() {
    alone(|| {
        let tool = filter(|branches| json!({"type": "object", "oneOf": branches}));
        for times in [12, 90] {
            let found = issues(&tool.call(&negated(times, json!({"op": "eq", "feild": "a"}))));
            let path = format!("filter{}.feild", ".args[0]".repeat(times));
            assert_eq!(found, [format!(r#"{path}: is not a known key. Did you mean "field"?"#)]);
        }
    });
}

#[test]
fn overlapping_recursive_unions_are_read_repaired_and_explained() {
    alone(|| {
        let tool = filter(|mut branches| {
            branches.iter_mut().for_each(|branch| branch["required"] = json!([]));
            json!({"anyOf": branches})
        });
        assert!(tool.call(&negated(90, json!({"op": "eq", "field": "a"}))).is_ok());
        assert_eq!(tool.call(&negated(90, json!({"op": "EQ", "field": "a"}))).repairs().len(), 1);
        assert!(!issues(&tool.call(&negated(90, json!({"op": "eq", "field": 1})))).is_empty());
    });
}

#[test]
fn a_long_list_deep_in_overlapping_unions_is_not_repaired_again_at_each_level() {
    alone(|| {
        let branch = |most: u8| {
            let list = json!({"items": {"properties": {"n": {"type": "integer"}}}});
            json!({"properties": {"next": {"$ref": "#"}, "list": list, "n": {"maximum": most}}})
        };
        let tool =
            Bounded::build(&json!({"properties": {"next": {"anyOf": [branch(1), branch(2), branch(3)]}}}))
                .unwrap();
        for (item, is_ok) in [("1", true), ("one", false)] {
            let innermost = json!({"list": vec![json!({"n": item}); 2000]});
            let sent = nested(151, innermost, |inner| json!({"next": inner, "n": 3}));
            assert_eq!(tool.call(&sent.to_string()).is_ok(), is_ok);
        }
    });
}

#[test]
fn wide_enums_and_unions_of_constants_are_looked_up() {
    alone(|| {
        let names = || (0..5000).map(|number| format!("name{number}"));
        let constants: Value = names().map(|name| json!({"const": name, "title": "A name"})).collect();
        for items in [json!({"enum": names().collect::<Value>()}), json!({"anyOf": constants})] {
            let tool = Bounded::build(&json!({"properties": {"names": {"items": items}}})).unwrap();
            let send = |name: &str| {
                let sent = json!({"names": vec![name; 2000]}).to_string();
                within(4 << 20, "the call", || tool.call(&sent))
            };
            assert!(send("name4999").is_ok());
            assert_eq!(send("NAME4999").to_value()["result"]["names"][1999], "name4999");
            assert_eq!(issues(&send("nmae4999")).len(), 10);
        }
    });
}

#[test]
fn constants_are_looked_up_in_a_union_that_only_the_validator_checks() {
    alone(|| {
        let constants: Value = (0..1000).map(|number| json!({"const": format!("name{number}")})).collect();
        let names = json!({"items": {"type": "string", "oneOf": constants}});
        let tool = Bounded::build(&json!({"properties": {"names": names}})).unwrap();
        assert_eq!(issues(&tool.call(&json!({"names": vec!["nmae"; 2000]}).to_string())).len(), 10);
    });
}

#[test]
fn a_schema_past_a_limit_fails_the_build() {
    alone(|| {
        let through_property = chain(1000, |next| json!({"properties": {"next": next}}), json!({}));
        let wide = json!({"properties": {"n": {"enum": (0..250_000).collect::<Value>()}}});
        let mut by_anchor = json!({"$ref": "#a0"});
        for link in 0..1000 {
            by_anchor["$defs"][format!("d{link}")] =
                json!({"$anchor": format!("a{link}"), "$ref": format!("#a{}", link + 1)});
        }
        for (schema, limit) in
            [(through_property, LimitError::Chain), (by_anchor, LimitError::Chain), (wide, LimitError::Size)]
        {
            assert_eq!(check_limits(&schema), Err(limit));
            assert!(Bounded::build(&schema).err().unwrap().contains(&limit.to_string()));
        }
        // `json!` would copy it, by recursion.
        let deep = nested(100_000, json!({}), |inner| Value::from_iter([("not", inner)]));
        let error = Registry::builder().tool(echo("echo", deep)).build().unwrap_err();
        assert!(error.to_string().contains("nested more than 128 levels"), "{error}");
    });
}

#[test]
fn a_schema_just_within_the_limits_fits_the_stack_when_called_exported_linted_and_compared() {
    alone(|| {
        let back = json!({"type": ["object", "integer"], "properties": {"next": {"$ref": "#/$defs/d0"}}});
        let schemas = [
            chain(490, |next| next, back.clone()),
            chain(240, |next| json!({"type": ["object", "integer"], "oneOf": [next, false]}), back.clone()),
            chain(30, |next| json!({"allOf": [next], "unevaluatedProperties": false}), back.clone()),
            chain(
                240,
                |next| json!({"properties": {"next": next}, "type": ["object", "integer"]}),
                back.clone(),
            ),
            chain(
                4,
                |next| {
                    nested(
                        120,
                        next,
                        |inner| json!({"additionalProperties": inner, "type": ["object", "integer"]}),
                    )
                },
                back,
            ),
        ];
        for schema in schemas {
            let tool = Bounded::build(&schema).unwrap();
            let send = |innermost| {
                let sent = nested(190, innermost, |inner| json!({"next": inner}));
                call_now(&tool.registry, "echo", &sent.to_string())
            };
            assert!(send(json!(1)).is_ok());
            assert_eq!(issues(&send(json!("one"))).len(), 1);
            tool.export_and_lint();
            let diff = tool.diff(|schema| schema["$defs"]["d0"]["maximum"] = json!(5));
            assert!(diff.is_breaking(), "{diff}");
        }
    });
}

#[test]
fn a_loaded_schema_past_a_limit_is_reported_by_the_diff_and_the_lint() {
    alone(|| {
        let loaded = |last: &str| {
            let schema = chain(1000, |next| json!({"properties": {"next": next}}), json!({"type": last}));
            [Definition::from_mcp(&json!({"name": "deep", "description": "Is deep.", "inputSchema": schema}))]
        };
        let (old, new) = (loaded("string"), loaded("integer"));
        assert!(format!("{:?}", review::diff(&old, &new)).contains("too deep"));
        assert!(format!("{:?}", review::lint(&new)).contains("too deep"));
    });
}

#[test]
fn defaults_are_written_once_however_many_schemas_share_a_value() {
    alone(|| {
        let part = json!({"properties": {"next": {"$ref": "#"}, "n": {"default": 1}}});
        let tool = echo("echo", json!({"allOf": [part, part]})).confirm("Go?");
        let registry =
            Registry::builder().tool(tool).approver(|_| async { Decision::Defer }).build().unwrap();
        let sent = nested(100, json!({}), |inner| json!({"next": inner})).to_string();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let outcome = within(Bounded::FIXED, "asking", || {
            runtime.block_on(registry.call("echo", &sent, &Context::new()))
        });
        assert_eq!(outcome.pending().unwrap().arguments().matches(r#""n":1"#).count(), 101);
    });
}

#[test]
fn a_long_unknown_name_is_not_compared_letter_by_letter_with_every_tool() {
    alone(|| {
        let registry = registry((0..1000).map(|number| echo(&format!("look_up_record_{number}"), json!({}))));
        let outcome = within(1 << 20, "the call", || call_now(&registry, &"look".repeat(250), "{}"));
        assert_eq!(outcome.code(), Some("UNKNOWN_TOOL"));
    });
}
