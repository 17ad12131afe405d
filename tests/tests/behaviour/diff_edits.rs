//! The diff of Rust types that are one small edit apart: it says "breaking" exactly when a real call breaks.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tool_core::{Definition, Registry, agent_tool, review, tools};
use uuid::Uuid;

use crate::diff_types::{flattening, taking, types};
use crate::support::{call_now, registry};

/// Compares each version of a tool with each other one. `calls` must tell apart any two that take different calls.
#[track_caller]
fn holds_both_ways(versions: &[Registry], calls: impl IntoIterator<Item = Value>) {
    let takes = |registry: &Registry, call: &Value| call_now(registry, "set", &call.to_string()).is_ok();
    let calls = Vec::from_iter(calls);
    let mut wrong = Vec::new();
    for (from, old) in versions.iter().enumerate() {
        assert!(calls.iter().any(|call| takes(old, call)), "version {from} takes no call");
        let saved: Vec<Definition> = serde_json::from_value(json!(old.definitions())).unwrap();
        for (to, new) in versions.iter().enumerate() {
            let diff = review::diff(&saved, &new.definitions());
            let breaks = |call: &&Value| takes(old, call) && !takes(new, call);
            let broken = calls.iter().find(breaks);
            let mut examples = diff.changes.iter().filter_map(|change| change.example.as_ref());
            if diff.is_breaking() != broken.is_some() || !examples.all(|call| breaks(&call)) {
                wrong.push(format!("from {from} to {to}, which breaks {}:\n{diff}", json!(broken)));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

fn as_x(values: &[Value]) -> impl Iterator<Item = Value> {
    values.iter().map(|value| json!({"x": value}))
}

#[tokio::test]
async fn edits_of_a_tagged_enum() {
    types! {
        #[serde(tag = "op")] enum Base<T> { Add { text: String }, Move { id: T } }
        #[serde(tag = "op")] enum Fewer { Add { text: String } }
        #[serde(tag = "op")] enum More { Add { text: String }, Drop, Move { id: u32 } }
        #[serde(tag = "op")] enum Moved { Add { text: String, id: Option<u32> }, Move {} }
        #[serde(tag = "op")] enum Shared { Add { text: String, id: Option<bool> }, Move { id: u32 } }
        #[serde(tag = "op")] enum Renamed { Add { text: String }, #[serde(alias = "Move")] Shift { id: u32 } }
    }
    let values = [
        json!({"op": "Add", "text": "a"}),
        json!({"op": "Add", "text": "a", "id": 1}),
        json!({"op": "Add", "text": "a", "id": true}),
        json!({"op": "Drop"}),
        json!({"op": "Move"}),
        json!({"op": "Move", "id": 1}),
        json!({"op": "Move", "id": 1_u64 << 40}),
        json!({"op": "Shift", "id": 1}),
    ];
    macro_rules! versions {
        ($tool:ident) => {
            [
                $tool!(Base<u32>),
                $tool!(Base<u64>),
                $tool!(Base<Option<u32>>),
                $tool!(Fewer),
                $tool!(More),
                $tool!(Moved),
                $tool!(Shared),
                $tool!(Renamed),
            ]
        };
    }
    holds_both_ways(&versions!(taking), as_x(&values));
    holds_both_ways(&versions!(flattening), values);
}

#[tokio::test]
async fn edits_of_an_untagged_enum() {
    types! {
        #[serde(untagged)] enum Base<T> { Add { text: String }, Move { to: u8, id: T } }
        #[serde(untagged)] enum Moved { Add { text: String, id: Option<u32> }, Move { to: u8 } }
        struct Only { text: String }
    }
    let values = [
        json!({"text": "a"}),
        json!({"text": "a", "id": 1}),
        json!({"to": 1}),
        json!({"to": 1, "id": 1}),
        json!({"to": 1, "id": 1_u64 << 40}),
    ];
    macro_rules! versions {
        ($tool:ident) => {
            [$tool!(Base<u32>), $tool!(Base<u64>), $tool!(Base<Option<u32>>), $tool!(Moved), $tool!(Only)]
        };
    }
    holds_both_ways(&versions!(taking), as_x(&values));
    holds_both_ways(&versions!(flattening), values);
}

#[tokio::test]
async fn edits_of_a_map() {
    let versions = [
        taking!(BTreeMap<String, u8>),
        taking!(BTreeMap<u64, u8>),
        taking!(BTreeMap<u32, u8>),
        taking!(BTreeMap<u32, u16>),
        taking!(BTreeMap<i64, u8>),
        taking!(BTreeMap<Uuid, u8>),
        taking!(BTreeMap<Uuid, u16>),
        taking!(BTreeMap<chrono::NaiveDate, u8>),
    ];
    let keys = ["a", "7", "-7", "4294967296", "18446744073709551615", "2030-12-31", &Uuid::max().to_string()];
    let values: Vec<Value> = keys.iter().flat_map(|key| [json!({*key: 1}), json!({*key: 256})]).collect();
    holds_both_ways(&versions, as_x(&values));
}

#[tokio::test]
async fn edits_in_and_beside_a_recursive_type() {
    types! {
        struct Tree<T> { size: T, kids: Vec<Tree<T>> }
        #[serde(untagged, deny_unknown_fields)] enum Filter<T> { All { all: Option<Vec<Filter<T>>> }, Limit { most: Option<T> } }
        struct Query<F, P> { filter: F, page: P }
    }
    let (narrow, wide) = (json!({"size": 1, "kids": []}), json!({"size": 1_u64 << 40, "kids": []}));
    let nested = json!({"size": 1, "kids": [wide]});
    holds_both_ways(&[taking!(Tree<u32>), taking!(Tree<u64>)], as_x(&[narrow, nested]));

    let versions = [
        taking!(Query<Filter<u32>, u32>),
        taking!(Query<Filter<u32>, u64>),
        taking!(Query<Filter<u32>, Option<u32>>),
        taking!(Query<Filter<u64>, u32>),
    ];
    let values = [
        json!({"filter": {}}),
        json!({"filter": {}, "page": 1}),
        json!({"filter": {}, "page": 1_u64 << 40}),
        json!({"filter": {"all": [{"most": 1_u64 << 40}]}, "page": 1}),
    ];
    holds_both_ways(&versions, as_x(&values));
}
