//! A tool with an argument of each usual type, and the ways to send it a call.

mod nulls;
mod numbers;
mod refusals;
mod repairs;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::{Context, Outcome, Patch, Registry, RepairKind, agent_tool, tools};
use tool_core_tests::zoo::{self, Address, Internal, Speed, Untagged};

use crate::support::{call, call_now, echo, issues, registry};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Line {
    sku: String,
    #[serde(default)]
    #[schemars(range(max = 99))]
    quantity: u8,
}

/// Returns the arguments that it got.
#[agent_tool(read_only)]
async fn probe(
    text: Option<String>,
    count: Option<u32>,
    id: Option<u64>,
    wide: Option<i128>,
    real: Option<f64>,
    single: Option<f32>,
    flag: Option<bool>,
    ids: Option<Vec<u32>>,
    set: Option<BTreeSet<u32>>,
    lines: Option<Vec<Line>>,
    map: Option<BTreeMap<String, u8>>,
    by_id: Option<BTreeMap<u8, u8>>,
    speed: Option<Speed>,
    edit: Option<Internal>,
    either: Option<Untagged>,
    any: Option<Value>,
    host: Option<Vec<std::net::IpAddr>>,
) -> Value {
    let mut all = json!({
        "text": text, "count": count, "id": id, "wide": wide.map(|wide| wide.to_string()), "real": real,
        "single": single, "flag": flag, "ids": ids, "set": set, "lines": lines, "map": map, "by_id": by_id,
        "speed": speed, "edit": edit, "either": either, "any": any, "host": host,
    });
    all.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    all
}

fn send(arguments: &str) -> Outcome {
    call_now(&registry(tools![probe]), "probe", arguments)
}

#[track_caller]
fn assert_repairs(sent: &str, arrives: Value, repairs: &[(&str, RepairKind)]) {
    let outcome = send(sent);
    assert_eq!(outcome.to_value()["result"], arrives, "{outcome}");
    assert_eq!(
        outcome.repairs().iter().map(|repair| (&*repair.path, repair.kind)).collect::<Vec<_>>(),
        repairs
    );
}

#[track_caller]
fn assert_refused(sent: &str, expected: &[&str]) {
    assert_eq!(issues(&send(sent)), expected);
}

#[track_caller]
fn assert_malformed(sent: &str, part: &str) {
    let outcome = send(sent);
    assert_eq!(outcome.code(), Some("MALFORMED_ARGUMENTS"), "{outcome}");
    assert!(outcome.error().unwrap().message().contains(part), "{outcome}");
}

#[tokio::test]
async fn flattened_fields_mix_with_other_arguments() {
    /// Ships.
    #[agent_tool]
    async fn ship(#[arg(flatten)] address: Address, express: bool, #[arg(flatten)] line: Line) -> Value {
        json!([address, express, line])
    }

    let outcome = call(tools![ship], r#"{"sku":"s","floor":"2","express":true,"street":"a\"b"}"#).await;
    assert_eq!(
        outcome.to_value()["result"],
        json!([{"street": "a\"b", "floor": 2}, true, {"sku": "s", "quantity": 0}])
    );
    assert_eq!(
        issues(&call(tools![ship], r#"{"express":true,"street":"a"}"#).await),
        ["sku: is required, and must be a string"]
    );
}
