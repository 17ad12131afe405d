//! Types whose schema from schemars says less than serde does.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tool_core::{Registry, agent_tool, tools};
use tool_core_tests::zoo::{Address, Speed};

use crate::support::{call, issues};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Serialize, Deserialize, JsonSchema)] $item)*};
}

/// A tool that returns its argument of this type.
macro_rules! echo {
    ($ty:ty) => {{
        /// Returns its argument.
        #[agent_tool]
        async fn echo(value: $ty) -> Vec<$ty> {
            vec![value]
        }
        tools![echo]
    }};
}

#[track_caller]
fn assert_refused(tools: tool_core::Tools, part: &str) {
    let error = Registry::builder().tools(tools).build().unwrap_err();
    assert!(error.problems()[0].contains(part), "{error}");
}

async fn assert_kept(tools: tool_core::Tools, value: serde_json::Value) {
    let outcome = call(tools, &json!({"value": value}).to_string()).await;
    assert_eq!(outcome.to_value()["result"][0], value, "{outcome}");
}

types! {
    struct Small { a: u8 }
    struct Large { a: u8, b: u8 }
}

#[test]
fn a_shadowed_variant_fails_the_build() {
    types! {
        #[serde(untagged)] enum Plain { A { a: u8 }, B { a: u8, b: u8 } }
        #[serde(untagged)] enum AllOptional { A { a: Option<u8> }, B { b: u8 } }
        #[serde(untagged)] enum Lists { A(Vec<Small>), B(Vec<Large>) }
        #[serde(untagged)] enum Inner { A { inner: Small }, B { inner: Large } }
        #[serde(untagged)] enum Recursive { A { a: u8 }, B { a: u8, b: Box<Recursive> } }
    }
    for tools in [
        echo!(Plain),
        echo!(Vec<Option<Plain>>),
        echo!(AllOptional),
        echo!(Lists),
        echo!(Inner),
        echo!(Recursive),
    ] {
        assert_refused(tools, "drop `b`; put the larger variant first");
    }
}

#[tokio::test]
async fn variants_that_serde_tells_apart_keep_their_fields() {
    types! {
        #[serde(untagged)] enum Reordered { B(Large), A(Small) }
        #[serde(untagged, deny_unknown_fields)] enum Denying { A { a: u8 }, B { a: u8, b: u8 } }
        #[serde(untagged)] enum Typed { A { a: String }, B(Large) }
        #[serde(untagged)] enum Open { A(BTreeMap<String, u8>), B(Large) }
    }
    for tools in [echo!(Reordered), echo!(Denying), echo!(Typed), echo!(Open)] {
        assert_kept(tools, json!({"a": 1, "b": 2})).await;
    }
}

#[test]
fn a_flattened_option_that_can_lose_fields_fails_the_build() {
    types! {
        struct Pair { #[serde(flatten)] both: Option<Large> }
        struct Parcel { id: uuid::Uuid, note: Option<String>, #[serde(flatten)] to: Option<Address> }
        #[serde(tag = "op")] enum Job { Wait, Send { parcels: Vec<Parcel> } }
    }
    assert_refused(echo!(Pair), "argument `value`: serde would drop `a` and `b` if only some came");
    assert_refused(echo!(Job), "drop `street` and `floor` if");
}

#[tokio::test]
async fn fields_that_only_look_like_one_are_kept() {
    types! {
        struct Harmless {
            #[serde(default, skip_serializing_if = "Vec::is_empty")] tags: Vec<u8>,
            #[serde(default, skip_serializing_if = "String::is_empty")] note: String,
            #[serde(flatten)] single: Option<Small>,
        }
        #[serde(untagged)] enum Direct { Known(Harmless), Other(serde_json::Value) }
        #[serde(untagged)] enum Around { Known(Vec<Harmless>), Other(serde_json::Value) }
    }
    assert_kept(echo!(Harmless), json!({"note": "n", "a": 1})).await;
    assert_kept(echo!(Direct), json!({"note": "n"})).await;
    assert_kept(echo!(Around), json!([{"note": "n"}])).await;
}

#[tokio::test]
async fn documented_enum_keys_are_listed_at_any_depth() {
    type Prices = BTreeMap<Speed, BTreeMap<Speed, Option<u8>>>;
    let schema = echo!(Prices).definitions()[0].parameters()["properties"]["value"].clone();
    let inner = schema["properties"]["slow"]["properties"].as_object().unwrap();
    assert_eq!(inner.keys().collect::<Vec<_>>(), ["slow", "normal", "very_fast"]);
    assert_kept(echo!(Prices), json!({"slow": {"normal": null, "very_fast": 3}})).await;
    let found = issues(&call(echo!(Prices), r#"{"value": {"slwo": {}}}"#).await);
    assert!(found[0].starts_with("value.slwo: ") && found[0].contains("very_fast"), "{found:?}");
}

#[tokio::test]
async fn enum_keys_are_listed_whatever_their_names() {
    types! {
        #[derive(PartialEq, Eq, PartialOrd, Ord)]
        enum Stage {
            /// First.
            WaitingForTheCustomerToConfirmTheDeliveryAddressAndTheTimeSlotThatTheCarrierHasOfferedToThem,
            /// Second.
            WaitingForTheWarehouseToConfirmThatEveryItemOfTheOrderHasBeenPickedAndPackedAndLabelledToo,
            /// Third.
            WaitingForTheCarrierToConfirmThatTheParcelHasBeenCollectedFromTheWarehouseAndIsNowOnItsWay,
            /// Last.
            #[serde(rename = "done `at last`")]
            Done,
        }
    }
    let schema = echo!(BTreeMap<Stage, u8>).definitions()[0].parameters()["properties"]["value"].clone();
    let keys: Vec<&String> = schema["properties"].as_object().unwrap().keys().collect();
    assert_eq!(keys.len(), 4);
    assert!(keys[2].ends_with("OnItsWay") && keys[3] == "done `at last`", "{keys:?}");
    assert_kept(echo!(BTreeMap<Stage, u8>), json!({"done `at last`": 1})).await;
}

#[test]
fn a_flattened_option_is_found_beside_fields_with_limits() {
    types! {
        #[serde(try_from = "u8")] struct Adult(u8);
        struct Guest { #[schemars(with = "u8", range(min = 18))] age: Adult, #[serde(flatten)] both: Option<Large> }
    }
    impl TryFrom<u8> for Adult {
        type Error = &'static str;
        fn try_from(age: u8) -> Result<Self, Self::Error> {
            if age >= 18 { Ok(Self(age)) } else { Err("too young") }
        }
    }
    assert_refused(echo!(Guest), "serde would drop `a` and `b`");
}

#[tokio::test]
async fn a_value_that_its_variant_refuses_does_not_fall_to_a_smaller_one() {
    types! {
        #[serde(try_from = "u8")] struct Digit(u8);
        struct Bounds { from: u8, to: u8 }
        #[serde(try_from = "Bounds")] struct Span { from: u8, to: u8 }
        #[serde(untagged)] enum Target { Some { a: u8, only: Digit, note: Option<String> }, One { a: u8 }, All {} }
        #[serde(untagged)] enum Period { Span(Span), Open { from: u8 } }
        #[serde(tag = "op")] enum Job { Run { targets: Vec<Target> } }
    }
    impl TryFrom<u8> for Digit {
        type Error = &'static str;
        fn try_from(digit: u8) -> Result<Self, Self::Error> {
            if digit < 10 { Ok(Self(digit)) } else { Err("too large") }
        }
    }
    impl TryFrom<Bounds> for Span {
        type Error = &'static str;
        fn try_from(Bounds { from, to }: Bounds) -> Result<Self, Self::Error> {
            if from <= to { Ok(Self { from, to }) } else { Err("backwards") }
        }
    }
    /// Deletes.
    #[agent_tool]
    async fn delete(#[arg(flatten)] target: Target, _dry: Option<bool>) -> Vec<Target> {
        vec![target]
    }

    for value in [json!({"a": 1, "only": 9, "note": "n"}), json!({"a": 1}), json!({})] {
        assert_kept(echo!(Target), value.clone()).await;
        assert_kept(echo!(Job), json!({"op": "Run", "targets": [value]})).await;
    }
    assert_kept(echo!(Period), json!({"from": 1, "to": 2})).await;
    assert!(call(tools![delete], r#"{"a": 1, "only": 9, "_dry": true}"#).await.is_ok());
    for outcome in [
        call(echo!(Target), r#"{"value": {"a": 1, "only": 10}}"#).await,
        call(echo!(Target), r#"{"value": {"only": "10", "a": 1}}"#).await,
        call(echo!(Job), r#"{"value": {"op": "Run", "targets": [{}, {"a": 1, "only": 10}]}}"#).await,
        call(echo!(Period), r#"{"value": {"from": 2, "to": 1}}"#).await,
        call(tools![delete], r#"{"a": 1, "only": 10, "_dry": true}"#).await,
    ] {
        assert_eq!(outcome.code(), Some("VALIDATION_ERROR"), "{outcome}");
    }
}

#[test]
fn a_flattened_option_is_found_in_an_untagged_variant_and_among_unions() {
    types! {
        #[serde(untagged)] enum Id { Number(u8), Name(String) }
        struct Link { a: Id, b: Id }
        struct Linked { #[serde(flatten)] link: Option<Link> }
        #[serde(untagged)] enum Find {
            Near { near: u8 },
            Within { id: u8, note: Option<String>, #[serde(flatten)] both: Option<Large> },
        }
    }
    assert_refused(echo!(Linked), "serde would drop `a` and `b` if only some came");
    assert_refused(echo!(Find), "serde would drop `a` and `b` if only some came");
}
