//! What a type's own `Deserialize` takes arrives with the same meaning.

pub mod types;

use std::cell::Cell;
use std::collections::BTreeMap;

use arbitrary::Unstructured;
use serde_json::{Value, json};
use tool_core::{Outcome, Patch, Registry, RepairKind, agent_tool, tools};
use tool_core_tests::random;

use self::types::*;
use crate::support::{call_now, check, issues, registry};

/// A tool with one argument, and serde's own reading of that. Both give the value as `Debug` prints it.
struct Subject {
    registry: Registry,
    serde: fn(&str) -> Option<String>,
    /// Values that serde takes, with no unknown key and within the limits.
    examples: Vec<Value>,
}

macro_rules! subject {
    ($ty:ty $(, $example:tt)*) => {{
        /// Prints its argument.
        #[agent_tool]
        async fn print(value: $ty) -> String {
            format!("{value:?}")
        }
        let serde = |text: &str| serde_json::from_str::<$ty>(text).ok().map(|value| format!("{value:?}"));
        Subject { registry: registry(tools![print]), serde, examples: vec![$(json!($example)),*] }
    }};
}

impl Subject {
    fn call(&self, value: &Value) -> Outcome {
        call_now(&self.registry, "print", &json!({"value": value}).to_string())
    }

    fn schema(&self) -> Value {
        self.registry.definitions()[0].parameters().clone()
    }
}

fn zoo() -> Vec<Subject> {
    vec![
        subject!(Pace, "quick", "lazy"),
        subject!(Renamed, {"path": "a", "count": 3, "pace": "lazy"}, {"file": "a", "pace": null}),
        subject!(Flat, {"q": "a", "max": 3, "cursor": null}),
        subject!(Open, {"n": 3, "more": [1]}),
        subject!(Edit, {"op": "append", "body": "a", "pace": "quick"}, {"id": 1, "op": "erase"},
            {"op": "list", "max": 1}, {"op": "move", "parent": null}, {"op": "move"}),
        subject!(Adjacent, {"t": "Nil"}, {"t": "Some", "c": 1}, {"t": "Maybe"}, {"t": "Paged", "c": {"max": 1}}),
        subject!(External, "Nil", {"Single": {"key": 1}}, {"All": {}}, 7),
        subject!(Either, "quick", {"max": 1}, {"title": "a"}, [{"op": "erase", "id": 1}, {"op": "add", "body": "a"}]),
        subject!(Colour, "Green", "red"),
        subject!(Signal, {"kind": "Pause"}, {"kind": "stop"}, {"kind": "Paint", "colour": "Green"}),
        subject!(Block, {"type": "halt"}, {"type": "input_text", "text": "a"}, {"type": "new"}),
        subject!(Nesting, {"op": "Run", "block": {"type": "halt"}, "mode": {"kind": "new"}, "signed": 1},
            {"op": "Run", "block": {"type": "new"}, "mode": {"kind": "Purge"}}),
        subject!(Wrapping, {"kind": "Raw", "a": [1]}, {"kind": "Switch", "On": null}, {"kind": "Counts", "a": 1}),
        subject!(Nulls, {"needed": null},
            {"needed": 1, "plain": null, "parent": null, "note": null, "pace": null, "patch": null, "nested": null}),
        subject!(Described, {"word": "a", "code": "b"}, {"word": "a", "code": "b", "env": {"a": 1}, "dir": null}),
        subject!(Containers, {"a": {}, "b": {"max": 1}, "c": {"max": 2}, "d": 2, "e": {"quick": 1}}),
        subject!(Tree, {"kids": [{"kids": [{}]}, {"children": []}]}),
        subject!(Usual, {"price": "1.10", "link": "https://example.com/a", "wait": {"secs": 1, "nanos": 2}},
            {"price": 0.1, "at": "2030-12-31T23:59:00+01:00", "stamp": "2030-12-31T23:59:00Z", "day": "2030-12-31"},
            {"local": "2030-12-31T23:59:00", "span": "PT1H30M", "ordered": {"b": 1, "a": 2}, "at": null},
            {"span": "PT0.5S", "link": "https://de.wikipedia.org/wiki/Köln", "price": "1e-5"},
            {"span": "-PT1H", "stamp": "2030-12-31 23:59Z"}, {"span": "PT1H30S"},
            {"by_id": {"-1": {"max": 1}}, "text": "é\n", "small": 1, "signed": -1}),
        subject!(Adapted, {"quoted": "7", "seconds": 3, "base64": "AAE=", "hex": "0aFF", "many": 1, "either": "2"},
            {"many": [1, 2], "zero": null, "blank": "", "words": "a,b", "quoted": null, "either": 2},
            {"lenient": 3, "forgiven": {"a": 1}}),
        subject!(Foreign, {"range": {"start": 1, "end": 2}, "boxed": {"inner": {"max": 1}}, "lent": {"text": "a"}}),
        subject!(Identifiers, {"field": "Name", "variant": "quick"}, {"field": "Title", "variant": "Slow"}),
        subject!(Receipt, {"total": 1}),
        subject!(Retitled, {"ownerId": 1, "pageSize": 2}),
        subject!(Limited, {"codes": ["ab"], "slug": "a-b", "path": "a/b", "even": 2}, {}),
        subject!(Timed, {"span": "P1DT2H", "zoned": "2030-12-31T23:59:00+01:00[+01:00]", "time": "23:59"},
            {"span": "-PT0.5S"}, {"span": "1 day 2 hours"}, {"span": "P1Y2W"}),
    ]
}

#[test]
fn what_serde_takes_through_attributes_arrives_the_same() {
    let mut differences = Vec::new();
    for subject in zoo() {
        assert!(!subject.schema().to_string().contains("x-"), "{}", subject.schema());
        for example in &subject.examples {
            let (expected, outcome) = ((subject.serde)(&example.to_string()), subject.call(example));
            let expected = expected.unwrap_or_else(|| panic!("serde refuses {example}"));
            if outcome.parse::<String>().ok().as_ref() != Some(&expected) {
                differences.push(format!("{example} is {expected}, but gave {outcome}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// Names in the zoo, each with an alias that it has wherever it is used.
const ALIASES: &[(&str, &str)] = &[
    ("filePath", "path"),
    ("limit", "max"),
    ("query", "q"),
    ("newText", "body"),
    ("name", "title"),
    ("children", "kids"),
    ("fast", "quick"),
    ("slow", "lazy"),
    ("add", "append"),
    ("drop", "erase"),
    ("Unit", "Nil"),
    ("One", "Single"),
];

/// Writes some names as their aliases, and some members as `null`, and turns some objects around.
fn respell(source: &mut Unstructured, value: &mut Value) -> arbitrary::Result<()> {
    fn spelling(source: &mut Unstructured, name: &str) -> arbitrary::Result<String> {
        let alias = ALIASES.iter().find(|(main, _)| *main == name).map_or(name, |(_, alias)| alias);
        Ok(if source.arbitrary()? { alias } else { name }.to_owned())
    }
    match value {
        Value::String(name) => *name = spelling(source, name)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| respell(source, item))?,
        Value::Object(members) => {
            let mut listed: Vec<_> = std::mem::take(members).into_iter().collect();
            if source.arbitrary()? {
                listed.reverse();
            }
            for (name, mut member) in listed {
                respell(source, &mut member)?;
                if name != "code" && source.int_in_range(0..=9)? == 9 {
                    member = Value::Null;
                }
                members.insert(spelling(source, &name)?, member);
            }
        }
        _ => {}
    }
    Ok(())
}

#[test]
fn random_values_are_read_as_serde_reads_them() {
    let zoo: Vec<_> = zoo()
        .into_iter()
        .map(|subject| {
            let schema = subject.schema();
            (jsonschema::options().should_validate_formats(true).build(&schema).unwrap(), schema, subject)
        })
        .collect();
    let compared = Cell::new(0);
    check(4000, |source| {
        let (validator, schema, subject) = source.choose(&zoo)?;
        let is_example = source.ratio(1, 3)?;
        let mut value = match is_example {
            true => source.choose(&subject.examples)?.clone(),
            false => random::instance(source, &schema["properties"]["value"], schema)?,
        };
        let mut is_within_limits = is_example || validator.is_valid(&json!({"value": value}));
        respell(source, &mut value)?;
        if source.ratio(1, 3)? {
            random::mutate(source, &mut value)?;
            is_within_limits = validator.is_valid(&json!({"value": value}));
        }
        let Some(expected) = (subject.serde)(&value.to_string()) else { return Ok(()) };
        let outcome = subject.call(&value);
        // A value that is taken out of its quotes is another value, which serde has not seen.
        let is_unquoted = outcome
            .repairs()
            .iter()
            .any(|repair| matches!(repair.kind, RepairKind::Unquoted | RepairKind::Decoded));
        if is_within_limits || outcome.is_ok() && !is_unquoted {
            assert_eq!(outcome.parse::<String>().ok(), Some(expected), "{value} gave {outcome}");
            compared.set(compared.get() + 1);
        }
        Ok(())
    });
    assert!(compared.get() > 1500, "only {} values were compared", compared.get());
}

#[test]
fn a_variant_without_fields_takes_no_keys() {
    let target = subject!(Target);
    assert_eq!(target.call(&json!({"id": "7"})).parse::<String>().unwrap(), "One { id: 7 }");
    assert_eq!(target.call(&json!({})).parse::<String>().unwrap(), "All");
    for outcome in [
        target.call(&json!({"idd": 7})),
        target.call(&json!({"id": -1})),
        subject!(External).call(&json!({"All": {"except": [7]}})),
        subject!(Adjacent).call(&json!({"t": "Empty", "c": {"except": [7]}})),
        subject!(Wrapping).call(&json!({"kind": "Nothing", "except": [7]})),
    ] {
        assert_eq!(outcome.code(), Some("VALIDATION_ERROR"), "{outcome}");
    }
}

#[test]
fn the_schema_says_what_is_required_and_where_null_matters() {
    let nulls = subject!(Nulls).schema()["properties"]["value"].clone();
    assert_eq!(nulls["required"], json!(["needed"]));
    for name in ["parent", "note", "needed", "patch"] {
        assert_eq!(nulls["properties"][name]["type"][1], "null", "{name}");
    }
    assert_eq!(nulls["properties"]["plain"]["type"], "integer");
    assert_eq!(subject!(Described).schema()["properties"]["value"]["required"], json!(["word", "code"]));
    assert_eq!(subject!(Colour).schema()["properties"]["value"]["enum"], json!(["Red", "Blue", "Unknown"]));
}

#[test]
fn null_for_a_double_option_parameter_clears() {
    /// Prints its arguments.
    #[agent_tool]
    async fn update(a: Option<Option<u8>>, b: Option<Patch<u8>>, c: Option<u8>) -> String {
        format!("{a:?} {b:?} {c:?}")
    }
    let registry = registry(tools![update]);
    assert_eq!(registry.definitions()[0].parameters()["properties"]["a"]["type"], json!(["integer", "null"]));
    for (arguments, expected) in [
        (r#"{"a": null, "b": null, "c": null}"#, "Some(None) Some(Null) None"),
        (r#"{"a": null, "c": "1"}"#, "Some(None) None Some(1)"),
        (r#"{"a": 1}"#, "Some(Some(1)) None None"),
        ("{}", "None None None"),
    ] {
        assert_eq!(call_now(&registry, "update", arguments).parse::<String>().unwrap(), expected);
    }
}

#[test]
fn an_enum_or_an_open_struct_can_be_flattened() {
    /// Edits.
    #[agent_tool]
    async fn edit(
        #[arg(flatten)] edit: Edit,
        #[arg(alias = "doc")] document: u8,
        dry: Option<bool>,
    ) -> String {
        format!("{edit:?} {document} {dry:?}")
    }
    /// Opens.
    #[agent_tool]
    async fn open(id: u8, #[arg(flatten)] open: Open) -> String {
        format!("{id} {open:?}")
    }
    let registry = registry(tools![edit, open]);
    let schema = registry.definitions()[0].parameters().clone();
    assert_eq!((&schema["type"], &schema["required"]), (&json!("object"), &json!(["op", "document"])));
    assert!(schema.get("anyOf").is_none() && !schema.to_string().contains("x-"), "{schema}");
    let legend = schema["properties"]["op"]["description"].as_str().unwrap();
    assert!(
        legend.starts_with("- add: Adds text. Needs `newText`. May have `pace`.\n- drop: Needs `id`."),
        "{legend}"
    );

    let read = |name, arguments| call_now(&registry, name, arguments).parse::<String>().unwrap();
    assert_eq!(read("edit", r#"{"id": 7, "document": 1, "op": "drop"}"#), "Drop { id: 7 } 1 None");
    assert_eq!(read("edit", r#"{"op": "erase", "id": "7", "doc": 1, "dry": null}"#), "Drop { id: 7 } 1 None");
    assert_eq!(
        read("open", r#"{"x": true, "id": 1, "n": 2}"#),
        r#"1 Open { number: 2, extra: {"x": Bool(true)} }"#
    );
    let found = issues(&call_now(&registry, "edit", r#"{"op": "drop", "document": 1, "newText": "a"}"#));
    assert!(found[0].starts_with("newText: ") && found[1].starts_with("id: is required"), "{found:?}");
}

#[test]
fn a_flattened_enum_without_a_tag_keeps_its_variants_docs() {
    #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
    #[serde(untagged)]
    enum Scope {
        /// Only this order.
        One { id: u8, note: Option<String> },
        /// Every open order.
        All {},
    }
    /// Cancels.
    #[agent_tool]
    async fn cancel(#[arg(flatten)] scope: Scope) -> Option<(u8, Option<String>)> {
        if let Scope::One { id, note } = scope { Some((id, note)) } else { None }
    }
    assert_eq!(
        tools![cancel].definitions()[0].parameters()["description"],
        "Send one of these:\n- Only this order. Needs `id`. May have `note`.\n- Every open order."
    );
}

#[test]
fn integer_keys_that_serde_cannot_read_fail_the_build() {
    #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
    #[serde(tag = "op")]
    enum Stock {
        Set { counts: BTreeMap<u8, u8> },
    }
    /// Counts.
    #[agent_tool]
    async fn count(stock: Stock) -> usize {
        let Stock::Set { counts } = stock;
        counts.len()
    }
    let error = Registry::builder().tools(tools![count]).build().unwrap_err();
    assert!(error.problems()[0].ends_with("use string keys"), "{error}");
}
