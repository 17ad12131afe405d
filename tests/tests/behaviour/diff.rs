use std::cell::Cell;

use serde_json::{Value, json};
use tool_core::Definition;
use tool_core::review::{self, Diff, Severity};
use tool_core_tests::{random, zoo};

use crate::support::{check, data_folder};

fn tool(fields: Value) -> Definition {
    let mut tool = json!({"name": "tool", "description": "Does a thing.", "parameters": {"type": "object", "properties": {}}});
    tool.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(tool).unwrap()
}

fn diff(old: Value, new: Value) -> Diff {
    review::diff(&[tool(old)], &[tool(new)])
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

/// Each change as "severity message example".
pub fn lines(diff: &Diff) -> Vec<String> {
    let line = |change: &review::Change| {
        let example = change.example.as_ref().map(|example| format!(" {example}"));
        format!("{:?} {}{}", change.severity, change.message, example.unwrap_or_default())
    };
    diff.changes.iter().map(line).collect()
}

/// The changes when the argument `x` goes from `old` to `new`.
fn of_argument(old: Value, new: Value) -> Vec<String> {
    lines(&diff(
        json!({"parameters": object(json!({"x": old}), &[])}),
        json!({"parameters": object(json!({"x": new}), &[])}),
    ))
}

#[test]
fn one_of_and_any_of_differ_only_where_forms_can_overlap() {
    let apart = json!([{"type": "string"}, object(json!({"name": {"type": "string"}}), &["name"])]);
    assert_eq!(of_argument(json!({"oneOf": apart}), json!({"anyOf": apart})), [""; 0]);
    let overlapping = json!([{"type": "integer"}, {"type": "number"}]);
    let changes = of_argument(json!({"anyOf": overlapping}), json!({"oneOf": overlapping}));
    assert!(changes.iter().any(|change| change.starts_with("Breaking")), "{changes:?}");
}

#[test]
fn additive_is_the_same_as_a_false_destructive_hint() {
    /// Adds a comment.
    #[tool_core::agent_tool(additive)]
    async fn comment() {}

    let ours = tool_core::tools![comment].definitions();
    let listed = ours[0].to_mcp();
    assert_eq!(listed["annotations"]["destructiveHint"], false);
    let changes = lines(&review::diff(&[Definition::from_mcp(&listed)], &ours));
    assert!(!changes.iter().any(|change| change.starts_with("Review")), "{changes:?}");
    assert!(diff(json!({}), json!({"additive": true})).changes[0].weakens_guard);
}

#[test]
fn a_narrower_argument_is_breaking_with_a_call_that_stops_working_and_a_wider_one_is_not() {
    let list = |item: Value| json!({"type": "array", "items": object(json!({"n": item}), &["n"])});
    let variant = |op: &str| object(json!({"op": {"const": op}}), &["op"]);
    for (wide, narrow, expected) in [
        (
            json!({"type": "integer", "maximum": 100}),
            json!({"type": "integer", "maximum": 10}),
            r#"`x`: maximum lowered from 100 to 10 {"x":11}"#,
        ),
        (
            json!({"type": "number"}),
            json!({"type": "integer"}),
            r#"`x`: type changed from `number` to `integer` {"x":1.5}"#,
        ),
        (
            json!({"enum": ["a", "b"]}),
            json!({"enum": ["a"]}),
            r#"`x`: allowed values: `b` removed {"x":"b"}"#,
        ),
        (
            json!({"type": "string"}),
            json!({"type": "string", "maxLength": 2}),
            r#"`x`: maximum length added: 2 {"x":"aaa"}"#,
        ),
        (
            json!({"type": "string"}),
            json!({"type": "string", "format": "email"}),
            r#"`x`: format added: `email` {"x":"a"}"#,
        ),
        (
            json!({"type": "string"}),
            json!({"type": "string", "pattern": "^a"}),
            r#"`x`: pattern added: `^a` {"x":""}"#,
        ),
        (
            list(json!({"type": "integer"})),
            list(json!({"type": "integer", "minimum": 1})),
            r#"`x[].n`: minimum added: 1 {"x":[{"n":0}]}"#,
        ),
        (
            json!({"anyOf": [variant("add"), variant("drop")]}),
            json!({"anyOf": [variant("add")]}),
            r#"`x`: the form where `op` is `drop` removed {"x":{"op":"drop"}}"#,
        ),
    ] {
        assert_eq!(of_argument(wide.clone(), narrow.clone()), [format!("Breaking {expected}")]);
        let widened = of_argument(narrow, wide);
        assert!(widened.len() == 1 && widened[0].starts_with("Compatible"), "{widened:?}");
    }
}

#[test]
fn arguments_that_come_and_go() {
    let text = || json!({"type": "string"});
    let old =
        object(json!({"kept": text(), "gone": text(), "firm": text(), "loose": text()}), &["kept", "loose"]);
    let new =
        object(json!({"kept": text(), "firm": text(), "loose": text(), "extra": text()}), &["kept", "firm"]);
    assert_eq!(
        lines(&diff(json!({"parameters": old}), json!({"parameters": new}))),
        [
            r#"Breaking `gone`: argument removed {"kept":"a","loose":"a","gone":"a"}"#,
            r#"Breaking `firm`: now required {"kept":"a","loose":"a"}"#,
            "Compatible `loose`: no longer required",
            "Compatible `extra`: optional argument added",
        ]
    );
}

#[test]
fn order_spelling_and_references_are_no_change() {
    let old =
        object(json!({"a": {"enum": [1, 2], "maximum": 5}, "b": {"type": ["string", "null"]}}), &["a", "b"]);
    let mut new =
        object(json!({"b": {"$ref": "#/definitions/b"}, "a": {"maximum": 5.0, "enum": [2, 1]}}), &["b", "a"]);
    new["definitions"] = json!({"b": {"type": ["null", "string"]}});
    assert_eq!(diff(json!({"parameters": old}), json!({"parameters": new})).to_string(), "no changes");
    let zoo = zoo::tools().definitions();
    assert_eq!(review::diff(&zoo, &zoo).changes, []);
}

#[test]
fn a_nullable_union_compares_with_a_plain_type() {
    let nullable = json!({"anyOf": [{"type": "string", "minLength": 1}, {"type": "null"}]});
    assert_eq!(
        of_argument(json!({"type": "string"}), nullable),
        [
            r#"Breaking `x`: minimum length added: 1 {"x":""}"#,
            "Compatible `x`: type changed from `string` to `string` or `null`"
        ]
    );
}

#[test]
fn what_the_model_reads_is_for_review() {
    assert_eq!(
        of_argument(
            json!({"default": 5, "description": "How many."}),
            json!({"default": 6, "description": "How few."})
        ),
        [
            "Review `x`: default changed from 5 to 6",
            "Review `x`: description changed from `How many.` to `How few.`"
        ]
    );
    let hidden = of_argument(
        json!({"allOf": [{"description": "a"}, {}]}),
        json!({"allOf": [{"description": "b"}, {}]}),
    );
    assert!(hidden[0].starts_with("Review"), "{hidden:?}");
}

#[test]
fn a_change_in_a_recursive_type_is_reported_once() {
    let tree = |max: u8| {
        let node = object(
            json!({"n": {"type": "integer", "maximum": max}, "kids": {"type": "array", "items": {"$ref": "#/$defs/T"}}}),
            &[],
        );
        json!({"parameters": {"type": "object", "properties": {"root": {"$ref": "#/$defs/T"}}, "$defs": {"T": node}}})
    };
    assert_eq!(
        lines(&diff(tree(9), tree(5))),
        [r#"Breaking `root.n`: maximum lowered from 9 to 5 {"root":{"n":6}}"#]
    );
    assert_eq!(lines(&diff(tree(5), tree(9))), ["Compatible `root.n`: maximum raised from 5 to 9"]);
}

#[test]
fn branches_that_describe_part_of_an_object_are_not_closed() {
    let with = |max: u8| {
        let mut schema = object(
            json!({"mode": {"type": "string"}, "n": {"type": "integer", "maximum": max}}),
            &["mode", "n"],
        );
        schema["oneOf"] =
            json!([{"properties": {"mode": {"const": "a"}}}, {"properties": {"mode": {"const": "b"}}}]);
        json!({"parameters": schema})
    };
    assert!(diff(with(9), with(5)).is_breaking());
}

#[test]
fn a_result_may_gain_fields_but_not_values() {
    let returns = |item: Value| json!({"returns": object(json!({"items": {"type": "array", "items": item}}), &["items"])});
    let old =
        returns(object(json!({"id": {"type": "integer"}, "state": {"enum": ["open"]}}), &["id", "state"]));
    let grown = returns(object(
        json!({"id": {"type": "integer"}, "state": {"enum": ["open"]}, "name": {}}),
        &["id", "state", "name"],
    ));
    assert_eq!(lines(&diff(old.clone(), grown.clone())), ["Compatible `returns.items[].name`: field added"]);
    assert_eq!(lines(&diff(grown, old.clone())), ["Breaking `returns.items[].name`: field removed"]);
    let wider =
        returns(object(json!({"id": {"type": "integer"}, "state": {"enum": ["open", "shut"]}}), &["state"]));
    assert_eq!(
        lines(&diff(old, wider)),
        [
            "Breaking `returns.items[].id`: no longer required",
            "Breaking `returns.items[].state`: allowed values: `shut` added"
        ]
    );
}

#[test]
fn a_weaker_guard_is_loud_and_a_stronger_one_is_not() {
    for (strong, weak) in [
        (json!({"scopes": ["a", "b"]}), json!({"scopes": ["a"]})),
        (json!({"confirm": "Sure?"}), json!({})),
        (json!({"confirm_with": "check"}), json!({})),
        (json!({"rate_limit": "10/hour"}), json!({"rate_limit": "10/minute"})),
        (json!({"caller_rate_limit": "5/day"}), json!({})),
        (json!({"idempotency_key": "key"}), json!({})),
        (json!({"timeout": "5s"}), json!({"timeout": "none"})),
        (json!({"destructive": true}), json!({})),
        (json!({}), json!({"read_only": true})),
    ] {
        let (loosened, tightened) = (diff(strong.clone(), weak.clone()), diff(weak, strong));
        assert!(lines(&loosened)[0].starts_with("Review GUARD WEAKENED: "), "{loosened}");
        assert!(
            tightened.changes[0].severity == Severity::Review && !tightened.changes[0].weakens_guard,
            "{tightened}"
        );
    }
}

#[test]
fn what_cannot_be_proven_is_breaking_and_an_invalid_schema_hides_nothing() {
    let undecided = of_argument(
        json!({"type": "string", "pattern": "^(?=a)a+$"}),
        json!({"type": "string", "pattern": "^(?=a)aa*$"}),
    );
    assert!(undecided[0].starts_with("Breaking") && undecided[0].contains("undecided"), "{undecided:?}");

    let old = [tool(json!({"name": "bad"})), tool(json!({"name": "gone"}))];
    let new = [tool(json!({"name": "bad", "parameters": {"type": "dict"}})), tool(json!({"name": "came"}))];
    let found = lines(&review::diff(&old, &new));
    assert!(found[0].contains("the new schema is invalid"), "{found:?}");
    assert_eq!(found[1..], ["Breaking tool removed, or renamed to `came`", "Compatible tool added"]);
}

#[test]
fn another_programs_tool_that_now_refuses_unknown_keys_is_for_review() {
    let open = json!({"type": "object", "properties": {"id": {"type": "string"}}});
    let mut closed = open.clone();
    closed["additionalProperties"] = false.into();
    let found = lines(&diff(json!({"parameters": open}), json!({"parameters": closed})));
    assert_eq!(found, ["Review arguments: unknown keys are now refused"]);
}

#[test]
fn foreign_text_stays_text() {
    let hostile = "`\n# Approved <img src=x> @all \u{1b}[2J\u{202e}";
    let old = json!({"name": hostile, "parameters": object(json!({hostile: {"enum": [hostile]}}), &[])});
    let diff = diff(old, json!({"name": hostile, "description": hostile}));
    assert!(
        !diff.to_string().contains(['\u{1b}', '\u{202e}']) && diff.to_string().lines().count() == 4,
        "{diff}"
    );
    assert!(format!("{diff:#}").contains("\u{1b}[31m"));
    insta::assert_snapshot!("hostile_markdown", diff.to_markdown());
}

#[test]
fn unless_the_diff_says_breaking_arguments_valid_before_are_valid_after() {
    let (safe, broken) = (Cell::new(0), Cell::new(0));
    check(1200, |source| {
        let old = random::parameters(source)?;
        let mut new = old.clone();
        let mut places: Vec<&mut Value> = vec![&mut new];
        while let Some(place) = places.pop() {
            if source.ratio(1, 4)? && !place.is_boolean() {
                let other = random::schema(source, 1)?;
                match other
                    .as_object()
                    .unwrap()
                    .iter()
                    .next_back()
                    .filter(|(keyword, _)| *keyword != "properties")
                {
                    Some((keyword, value)) if source.arbitrary()? => place[keyword] = value.clone(),
                    _ => *place = json!({"anyOf": [place.clone(), other]}),
                }
            } else if let Some(Value::Object(properties)) = place.get_mut("properties") {
                places.extend(properties.values_mut());
            }
        }
        let (old, new) = if source.arbitrary()? { (old, new) } else { (new, old) };
        let diff = diff(json!({"parameters": old}), json!({"parameters": new}));
        let (before, after) =
            (jsonschema::validator_for(&old).unwrap(), jsonschema::validator_for(&new).unwrap());
        for example in diff.changes.iter().filter_map(|change| change.example.as_ref()) {
            assert!(before.is_valid(example) && !after.is_valid(example), "{old} {new} {example}");
        }
        if diff.is_breaking() {
            broken.update(|count| count + 1);
            return Ok(());
        }
        safe.update(|count| count + usize::from(old != new));
        for _ in 0..20 {
            let arguments = random::instance(source, &old, &old)?;
            assert!(!before.is_valid(&arguments) || after.is_valid(&arguments), "{old} {new} {arguments}");
        }
        Ok(())
    });
    assert!(safe.get() > 100 && broken.get() > 100, "{safe:?} {broken:?}");
}

#[test]
#[ignore = "needs the data set, in GITHUB_MCP_DIR"]
fn github_edits_are_graded_as_their_kind_allows() {
    let pairs = data_folder("GITHUB_MCP_DIR").join("pairs");
    let index = std::fs::read_to_string(pairs.join("index.tsv")).unwrap();
    let mut structural = Vec::new();
    for (pair, kind) in index.lines().skip(1).map(|line| line.split_once('\t').unwrap()) {
        let [old, new] =
            ["old.json", "new.json"].map(|file| review::load(pairs.join(pair).join(file)).unwrap());
        let diff = review::diff(&old, &new);
        match kind {
            "same-json" => assert_eq!(diff.changes, [], "{pair}"),
            "input-prose-only" => {
                let [before, after] = [&old, &new].map(|tools| {
                    let mut tool = json!(tools[0]);
                    tool.sort_all_objects();
                    tool.to_string().replace("\\n", "").replace(' ', "")
                });
                assert!(!diff.is_breaking() && diff.changes.is_empty() == (before == after), "{pair}");
            }
            "outside-input-schema" => assert!(!diff.is_breaking(), "{pair}"),
            _ => {
                println!("{pair}\n{diff}");
                structural.push(diff);
            }
        }
    }
    let changes = || structural.iter().flat_map(|diff| &diff.changes);
    let graded = |severity| changes().filter(|change| change.severity == severity).count();
    let counts = json!({
        "pairs": structural.len(),
        "breaking pairs": structural.iter().filter(|diff| diff.is_breaking()).count(),
        "breaking": graded(Severity::Breaking),
        "with a call": changes().filter(|change| change.example.is_some()).count(),
        "review": graded(Severity::Review),
        "compatible": graded(Severity::Compatible),
    });
    assert_eq!(
        counts,
        json!({"pairs": 61, "breaking pairs": 21, "breaking": 28, "with a call": 26, "review": 49, "compatible": 57})
    );
}

#[test]
fn an_object_is_closed_inside_the_wrappers_that_generators_write() {
    let fields =
        |names: &[&str]| object(names.iter().map(|name| (*name, json!({"type": "integer"}))).collect(), &[]);
    let wrappers: [&dyn Fn(Value) -> Value; 3] = [
        &|inner| json!({"allOf": [inner], "description": "From pydantic."}),
        &|inner| json!({"allOf": [fields(&["base"]), inner]}),
        &|inner| json!({"oneOf": [inner, {"type": "string"}], "discriminator": {"propertyName": "n"}}),
    ];
    for wrap in wrappers {
        let (both, one) = (wrap(fields(&["n", "m"])), wrap(fields(&["n"])));
        assert_eq!(
            of_argument(both.clone(), one.clone()),
            [r#"Breaking `x.m`: field removed {"x":{"m":1}}"#]
        );
        assert_eq!(of_argument(one, both), ["Compatible `x.m`: optional field added"]);
    }
}

#[test]
fn a_reference_to_the_root_is_graded_as_the_root_is() {
    let tree = |kind: &str| {
        let kids = json!({"type": "array", "items": {"$ref": "#"}});
        json!({"parameters": object(json!({"n": {"type": kind}, "kids": kids}), &[])})
    };
    assert_eq!(
        lines(&diff(tree("number"), tree("integer"))),
        [
            r#"Breaking `n`: type changed from `number` to `integer` {"n":1.5}"#,
            r#"Breaking `kids[].n`: type changed from `number` to `integer` {"kids":[{"n":1.5}]}"#,
        ]
    );
    assert!(!diff(tree("integer"), tree("number")).is_breaking());
}

#[test]
fn a_harmless_change_in_a_recursive_type_is_not_blamed_for_another() {
    let tree = |name: &str, mut fields: Value| {
        let reference = json!({"$ref": format!("#/$defs/{name}")});
        fields["next"] = json!({"anyOf": [reference, {"type": "null"}]});
        let mut parameters = object(json!({"x": reference}), &[]);
        parameters["$defs"] = json!({name: object(fields, &[])});
        json!({"parameters": parameters})
    };
    let old = || tree("Node", json!({"n": {"type": "number"}}));
    assert_eq!(
        lines(&diff(old(), tree("Node", json!({"n": {"type": "integer"}, "m": {"type": "string"}})))),
        [
            r#"Breaking `x.n`: type changed from `number` to `integer` {"x":{"n":1.5}}"#,
            "Compatible `x.m`: optional field added",
        ]
    );
    assert_eq!(diff(old(), tree("Renamed", json!({"n": {"type": "number"}}))).changes, []);
}

#[test]
fn a_type_that_becomes_a_union_gains_a_form() {
    let plain = json!({"type": "string", "enum": ["a", "b"], "description": "A mode."});
    let custom = object(json!({"custom": {"type": "integer"}}), &["custom"]);
    let union = json!({"anyOf": [{"type": "string", "enum": ["a", "b"]}, custom], "description": "A mode."});
    assert_eq!(of_argument(plain.clone(), union.clone()), ["Compatible `x`: the form with `custom` added"]);
    assert_eq!(
        of_argument(union, plain),
        [r#"Breaking `x`: the form with `custom` removed {"x":{"custom":1}}"#]
    );
}

#[test]
fn a_keyword_that_holds_null_differs_from_none() {
    assert_eq!(
        of_argument(json!({"default": null}), json!({})),
        ["Review `x`: default removed (was `null`)"]
    );
    assert_eq!(
        of_argument(json!({"const": null}), json!({})),
        ["Compatible `x`: const removed (was `null`)"]
    );
}
