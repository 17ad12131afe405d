//! Nulls that mean absent, and flattened arguments, which the reader takes without the repairer.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tool_core::{Outcome, Registry, agent_tool, tools};
use tool_core_tests::random;

use crate::support::{call, call_now, check, echo, issues, registry};

#[derive(Deserialize, Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
struct Line {
    sku: Option<String>,
    #[serde(default)]
    count: u8,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Paging {
    page: Option<u8>,
    lines: Option<Vec<Line>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Step {
    Click { x: u8, button: Option<u8> },
    Wait { millis: Option<u8> },
}

/// Gives its arguments back.
#[agent_tool]
async fn structs(
    name: Option<String>,
    #[arg(flatten)] paging: Paging,
    set: Option<BTreeSet<Line>>,
    #[arg(flatten)] line: Line,
    steps: Option<BTreeMap<String, Step>>,
) -> Value {
    json!([name, paging, set, line, steps])
}

/// Gives its arguments back.
#[agent_tool]
async fn variant(name: Option<String>, #[arg(flatten)] step: Step, #[arg(flatten)] paging: Paging) -> Value {
    json!([name, step, paging])
}

fn paths(outcome: &Outcome) -> Vec<&str> {
    outcome.repairs().iter().map(|repair| &*repair.path).collect()
}

/// Sets some of the properties of each object in `value` to null, and changes their order.
fn scramble(source: &mut arbitrary::Unstructured, value: &mut Value) -> arbitrary::Result<()> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| scramble(source, item))?,
        Value::Object(members) => {
            for (key, mut member) in std::mem::take(members) {
                scramble(source, &mut member)?;
                let member = if source.ratio(1, 6)? { Value::Null } else { member };
                members.shift_insert(source.int_in_range(0..=members.len())?, key, member);
            }
        }
        _ => {}
    }
    Ok(())
}

/// An ignored key sends the same call through the repairer.
#[track_caller]
fn assert_as_repaired(registry: &Registry, name: &str, arguments: &Value) -> Outcome {
    let text = format!("{arguments:#}");
    let direct = call_now(registry, name, &text);
    if let Some(members) = text.strip_suffix("\n}") {
        let repaired = call_now(registry, name, &format!(r#"{members},"_":0}}"#));
        assert_eq!(direct.json(), repaired.json(), "{arguments}");
        assert_eq!(direct.repairs(), repaired.repairs().split_last().map_or(&[][..], |(_, rest)| rest));
    }
    direct
}

#[test]
fn the_reader_drops_the_nulls_that_the_repairer_would() {
    let registry = Registry::builder().tools(tools![structs, variant]).ignore_keys(["_"]).build().unwrap();
    let lines = json!([{"sku": "a", "count": 1}, {"sku": "a"}]);
    let steps = json!({"a b": {"kind": "Click", "x": 1, "button": 2}, "c": {"kind": "Wait", "millis": 3}});
    let calls = [
        (
            "structs",
            json!({"name": "n", "page": 1, "lines": lines, "set": lines, "sku": "b", "count": 2, "steps": steps}),
        ),
        ("variant", json!({"name": "n", "kind": "Click", "x": 1, "button": 2, "page": 1, "lines": lines})),
    ];
    let with_nulls = std::cell::Cell::new(0);
    check(1500, |source| {
        let (name, mut arguments) = source.choose(&calls)?.clone();
        scramble(source, &mut arguments)?;
        let outcome = assert_as_repaired(&registry, name, &arguments);
        with_nulls.update(|count| count + usize::from(outcome.is_ok() && !outcome.repairs().is_empty()));
        Ok(())
    });
    assert!(with_nulls.get() > 300, "too few calls had a null to drop");
}

#[test]
fn a_dropped_null_leaves_a_run_time_tool_valid_arguments() {
    check(600, |source| {
        let schema = random::parameters(source)?;
        let oracle = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
        let registry = registry([echo("echo", schema.clone())]);
        for _ in 0..8 {
            let mut arguments = random::instance(source, &schema, &schema)?;
            scramble(source, &mut arguments)?;
            let outcome = call_now(&registry, "echo", &arguments.to_string());
            assert!(
                !outcome.is_ok() || oracle.is_valid(&outcome.to_value()["result"]),
                "{schema} {arguments}"
            );
        }
        Ok(())
    });
}

#[tokio::test]
async fn each_null_is_reported_once_in_its_written_order_up_to_a_hundred() {
    let arguments = r#" {"sku": null, "name": null, "lines": [{}, {"count": null}], "steps": {"a b": {"millis": null, "kind": "Wait"}}}"#;
    let outcome = call(tools![structs], arguments).await;
    assert_eq!(paths(&outcome), ["sku", "name", "lines[1].count", r#"steps["a b"].millis"#]);

    let outcome = call(tools![structs], &json!({"lines": vec![json!({"sku": null}); 150]}).to_string()).await;
    assert_eq!((paths(&outcome).len(), paths(&outcome)[99]), (100, "lines[99].sku"));
}

#[tokio::test]
async fn an_outcome_does_not_show_the_arguments_that_its_repairs_come_from() {
    /// Takes a secret.
    #[agent_tool]
    async fn log_in(password: String, code: Option<u32>) -> bool {
        password.is_empty() && code.is_some()
    }

    let shown = format!("{:?}", call(tools![log_in], r#"{"password": "hunter2", "code": null}"#).await);
    assert!(shown.contains("NullDropped") && !shown.contains("hunter2"), "{shown}");
}

#[tokio::test]
async fn checks_of_a_whole_object_or_set_do_not_count_a_dropped_null() {
    let outcome = call(tools![structs], r#"{"set": [{"sku": null}, {}]}"#).await;
    assert!(issues(&outcome)[0].starts_with("set: must not repeat an item"), "{outcome}");

    let schema = json!({"properties": {"a": {"type": "string"}}, "minProperties": 1});
    assert_eq!(call([echo("echo", schema)], r#"{"a": null}"#).await.code(), Some("VALIDATION_ERROR"));
    let twice = call(tools![structs], r#"{"page": null, "page": 1}"#).await;
    assert_eq!(twice.code(), Some("MALFORMED_ARGUMENTS"));
}

#[tokio::test]
async fn a_key_of_one_variant_does_not_overrule_the_tag_of_another() {
    let outcome = call(tools![variant], r#"{"x": 1, "kind": "Wait"}"#).await;
    assert!(issues(&outcome)[0].starts_with("x: "), "{outcome}");
}

#[tokio::test]
async fn a_flattened_type_sees_and_echoes_only_its_own_fields() {
    #[derive(JsonSchema)]
    #[schemars(with = "Paging")]
    struct Written(String);

    impl<'de> Deserialize<'de> for Written {
        fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let raw = Box::<RawValue>::deserialize(deserializer)?;
            if raw.get().contains("13") {
                return Err(serde::de::Error::custom("unlucky"));
            }
            Ok(Self(raw.get().to_owned()))
        }
    }

    /// Shows its paging.
    #[agent_tool]
    async fn show(token: String, #[arg(flatten)] paging: Written) -> (usize, String) {
        (token.len(), paging.0)
    }

    let outcome = call(tools![show], r#"{"page": 2, "token": "hunter2"}"#).await;
    assert_eq!(outcome.to_value()["result"], json!([7, r#"{"page":2}"#]));
    let outcome = call(tools![show], r#"{"token": "hunter2", "page": 13}"#).await;
    assert_eq!(issues(&outcome), [r#": is not a valid value (unlucky), got {"page":13}"#]);
}

#[tokio::test]
async fn a_flattened_type_cannot_swallow_the_refusal_of_another_argument() {
    #[derive(JsonSchema)]
    #[schemars(with = "Paging")]
    struct Lenient;

    impl<'de> Deserialize<'de> for Lenient {
        fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_map(Self)
        }
    }

    impl<'de> serde::de::Visitor<'de> for Lenient {
        type Value = Self;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("paging")
        }

        fn visit_map<A: serde::de::MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
            while let Ok(Some(_)) = members.next_entry::<String, Value>() {}
            Ok(self)
        }
    }

    /// Says whether it got a host.
    #[agent_tool]
    async fn ping(host: Option<std::net::IpAddr>, #[arg(flatten)] _paging: Lenient) -> bool {
        host.is_some()
    }

    assert_eq!(call(tools![ping], r#"{"page": 1, "host": "::1"}"#).await.to_value()["result"], true);
    let outcome = call(tools![ping], r#"{"page": 1, "host": "nowhere"}"#).await;
    assert_eq!(outcome.code(), Some("VALIDATION_ERROR"), "{outcome}");
}
