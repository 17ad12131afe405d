use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use tool_core::{Context, Registry, Tool, agent_tool, tools};
use tool_core_tests::zoo::Address;

use crate::support::echo;

fn problems(tools: impl IntoIterator<Item = Tool>) -> Vec<String> {
    let error = Registry::builder().tools(tools).build().unwrap_err();
    error
        .problems()
        .iter()
        .map(|problem| problem.split_once("): ").map_or(&**problem, |(_, rest)| rest).to_owned())
        .collect()
}

mod preview {
    /// Shows a change.
    #[tool_core::agent_tool(read_only)]
    pub async fn apply() {}
}

mod live {
    /// Makes a change.
    #[tool_core::agent_tool]
    pub async fn apply() {}
}

struct Database(u8);

/// Counts.
#[agent_tool]
async fn count(#[state] database: &Database) -> u8 {
    database.0
}

#[test]
fn every_problem_is_reported_at_once() {
    /// Broken.
    ///
    /// # Arguments
    ///
    /// * `shad` - Misspelt.
    #[agent_tool]
    async fn broken(#[arg(pattern = "(")] shade: String, #[arg(default = 50, max = 10)] limit: u8) -> String {
        format!("{shade} {limit}")
    }

    let found = problems(tools![preview::apply, live::apply, count, broken]);
    assert!(
        found[0].starts_with("two tools are named `apply`: behaviour::building::preview::apply at "),
        "{found:?}"
    );
    assert!(found[0].contains(" and behaviour::building::live::apply at "));
    assert_eq!(
        found[1..],
        [
            "`database` needs state of type `behaviour::building::Database`; give it to the builder's `.state(..)`",
            "argument `shade`: `pattern = \"(\"` is not a regular expression",
            "its docs list the argument `shad`, which does not exist; did you mean `shade`?",
            "argument `limit`: its default must be at most 10, got 50",
        ]
    );
}

#[test]
fn what_only_the_type_reveals_is_found_at_build() {
    type Text = String;
    type Map = BTreeMap<String, u8>;
    const HIGH: u8 = 9;

    /// Broken.
    #[agent_tool]
    #[expect(unused_variables)]
    async fn broken(
        #[arg(min = 1)] text: Text,
        #[arg(flatten)] map: Map,
        #[arg(flatten)] edit: tool_core_tests::zoo::External,
        street: u8,
        #[arg(flatten)] address: Address,
        #[arg(format = "phone")] phone: String,
        #[arg(min = HIGH, max = 3)] crossed: u8,
        #[arg(default = "5")] quoted: u8,
        #[arg(example = "nowhere")] host: std::net::IpAddr,
    ) {
    }

    assert_eq!(
        problems(tools![broken]),
        [
            "argument `text`: `min` applies to numbers only",
            "argument `map`: only a struct, or an enum whose variants are all objects, can be flattened",
            "argument `edit`: only a struct, or an enum whose variants are all objects, can be flattened",
            "argument `address`: the name `street` is taken by another argument",
            "argument `phone`: `format = \"phone\"` is not a format that can be checked, such as \"email\", \"uri\", \"uuid\" or \"date\"",
            "argument `crossed`: its lower limit is above its upper limit, so no value fits",
            "argument `quoted`: its default must be written as 5, got \"5\"",
            "argument `host`: its example is not a valid value (invalid IP address syntax)",
        ]
    );
}

#[test]
fn a_dynamic_tool_with_a_bad_name_schema_or_option_is_refused() {
    let found = problems([
        echo("files.read", json!({})),
        echo("listed", json!({"type": "array"})),
        echo("typo", json!({"properties": {"a": {"type": "dict"}}})),
        echo("remote", json!({"properties": {"a": {"$ref": "https://schemas.invalid/a.json"}}})),
        echo("slow", json!({})).timeout("soon"),
    ]);
    let expected = [
        "a name has 1 to 64",
        "its root must be",
        "/properties/a/type",
        "schemas.invalid",
        "\"soon\" is not a timeout",
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    assert!(found.iter().zip(expected).all(|(problem, part)| problem.contains(part)), "{found:#?}");
}

#[test]
fn a_prefix_separates_names_and_is_checked_again() {
    let registry = Registry::builder()
        .tools(tools![preview::apply].prefix("preview"))
        .tools(tools![live::apply])
        .build()
        .unwrap();
    assert_eq!(
        registry.definitions().iter().map(|tool| tool.name()).collect::<Vec<_>>(),
        ["preview_apply", "apply"]
    );
    assert!(problems(tools![live::apply].prefix(&"p".repeat(60)))[0].starts_with("a name has 1 to 64"));
}

#[tokio::test]
async fn state_may_come_in_an_arc_but_not_twice() {
    let registry = Registry::builder().state(Arc::new(Database(4))).tools(tools![count]).build().unwrap();
    assert_eq!(registry.call("count", "", &Context::new()).await.json(), r#"{"ok":true,"result":4}"#);
    let twice = Registry::builder().state(Database(1)).state(Database(2)).build().unwrap_err();
    assert!(twice.problems()[0].contains("was given twice"));
}

#[test]
fn a_bad_computed_option_is_a_problem_and_loses_no_other_option() {
    const RETRIES: i32 = -1;

    /// Wipes.
    #[agent_tool(idempotent, scopes("admin"), confirm = "Wipe?", retries = RETRIES)]
    async fn wipe() {}

    let [definition] = &tools![wipe].definitions()[..] else { panic!() };
    assert_eq!(definition.problems(), ["its `retries` cannot be -1"]);
    assert_eq!(definition.options().scopes, ["admin"]);
    assert_eq!(definition.options().confirm.as_deref(), Some("Wipe?"));
    assert_eq!(json!(definition).get("problems"), None);
    assert_eq!(problems(tools![wipe]), definition.problems());
}

#[test]
fn the_macro_and_the_builder_agree_on_retries_and_effects() {
    const TWICE: u32 = 2;

    /// Pays.
    #[agent_tool(retries = 0)]
    async fn pay_once() {}

    /// Pays.
    #[agent_tool(retries = TWICE)]
    async fn pay_again() {}

    assert!(tools![pay_once].map(|tool| tool.retries(0)).definitions()[0].problems().is_empty());
    assert!(problems(tools![pay_again])[0].starts_with("`retries` could repeat its effect"));
    assert_eq!(
        problems([echo("both", json!({})).read_only().additive()]),
        ["it cannot be both `read_only` and `additive`"]
    );
}
