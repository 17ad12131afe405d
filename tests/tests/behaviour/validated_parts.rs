//! A part that its own type refuses, beside keys and fields that the call may leave open.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tool_core::{Outcome, Tools, agent_tool, tools};

use crate::support::{call_now, issues, registry};

/// No made-up value is one of these.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct Sku(String);

impl TryFrom<String> for Sku {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with("SKU-") { Ok(Self(text)) } else { Err("no SKU") }
    }
}

fn print(tools: Tools, arguments: &str) -> Outcome {
    call_now(&registry(tools), "show", arguments)
}

#[test]
fn a_refused_entry_of_a_flattened_map_does_not_fall_to_a_smaller_variant() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Target {
        One {
            shop: String,
            sku: String,
            #[serde(flatten)]
            extra: BTreeMap<String, Sku>,
        },
        All {
            shop: String,
        },
    }
    /// Prints its arguments.
    #[agent_tool]
    async fn show(#[arg(flatten)] target: Target, dry: bool) -> String {
        format!("{target:?} {dry}")
    }
    let kept = print(tools![show], r#"{"shop": "s", "sku": "a", "x": "SKU-1", "dry": true}"#);
    assert!(kept.parse::<String>().unwrap().starts_with("One"), "{kept}");
    let lost = print(tools![show], r#"{"shop": "s", "sku": "a", "x": "tea", "dry": true}"#);
    assert_eq!(lost.code(), Some("VALIDATION_ERROR"), "{lost}");
}

#[test]
fn a_field_that_was_not_sent_hides_no_loss() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Step {
        Count(u8),
        Named(String),
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Bounds {
        from: u8,
        to: u8,
        step: Option<Step>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(try_from = "Bounds")]
    struct Range(Bounds);
    impl TryFrom<Bounds> for Range {
        type Error = &'static str;
        fn try_from(bounds: Bounds) -> Result<Self, Self::Error> {
            if bounds.from <= bounds.to { Ok(Self(bounds)) } else { Err("backwards") }
        }
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Target {
        Range(Range),
        All {},
    }
    /// Prints its argument.
    #[agent_tool]
    async fn show(target: Target) -> String {
        format!("{target:?}")
    }
    let kept = print(tools![show], r#"{"target": {"from": 1, "to": 5}}"#);
    assert!(kept.parse::<String>().unwrap().starts_with("Range"), "{kept}");
    let lost = print(tools![show], r#"{"target": {"from": 5, "to": 1}}"#);
    assert_eq!(lost.code(), Some("VALIDATION_ERROR"), "{lost}");
}

#[test]
fn an_alias_in_an_open_struct_has_its_fields_limits() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Item {
        #[serde(default, alias = "code")]
        #[schemars(with = "String", length(max = 8))]
        sku: Sku,
        #[serde(flatten)]
        rest: Map<String, Value>,
    }
    /// Prints its argument.
    #[agent_tool]
    async fn show(item: Item) -> String {
        format!("{item:?}")
    }
    assert!(print(tools![show], r#"{"item": {"code": "SKU-1"}}"#).is_ok());
    let found = issues(&print(tools![show], r#"{"item": {"code": "SKU-123456789"}}"#));
    assert!(found[0].contains("at most 8"), "{found:?}");
}
