use serde_json::{Value, json};
use tool_core::agent::{Agent, Conversation};
use tool_core::provider::{Provider, ToolChoice};
use tool_core::search::{Ranker, WordRanker, search_tools, search_tools_with};
use tool_core::{Context, Definition, Effect, Outcome, Registry, Tool, ToolCall, ToolError, View};

use crate::scripted::{Model, answer, calls, conversation, outline};
use crate::support::{echo, registry};

fn tool(name: &str, description: &str) -> Tool {
    echo(name, json!({"type": "object", "properties": {}})).description(description)
}

fn office(more: impl IntoIterator<Item = Tool>) -> Registry {
    let keyed = json!({"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]});
    let tools = [
        tool("read_note", "Reads a note, e.g. Monday's. It may be long.").read_only().tags(["notes"]),
        tool("write_note", "Writes a\nnote.\n\nIt is saved at once.").idempotent().tags(["notes"]),
        tool("delete_note", "Deletes a note.").destructive().tags(["notes"]).scopes(["admin"]),
        tool("get_weather", "Gives the forecast.").read_only().tags(["outside"]),
        echo("pay_invoice", keyed).description("Pays an invoice.").idempotency_key("key").confirm("Pay?"),
        tool("finish", "Ends the task.").ends_turn(),
    ];
    registry(tools.into_iter().chain(more))
}

fn admin() -> Context {
    Context::new().scopes(["admin"])
}

/// The names in a search's result, sorted.
fn found(outcome: Outcome) -> Vec<String> {
    let result = outcome.to_value();
    let tools = result["result"].as_array().unwrap_or_else(|| panic!("{outcome}"));
    let mut names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

const NOTES: &str = r#"{"query": "notes"}"#;
const SEARCH_NOTES: &str = r#"search_tools {"query": "notes"}"#;

#[tokio::test]
async fn one_view_governs_listing_and_dispatch() {
    let registry = office([]);
    let all = || registry.view(&admin());
    let views: [(View, &[&str]); 7] = [
        (all().tags(["notes", "outside"]), &["read_note", "write_note", "delete_note", "get_weather"]),
        (all().names(["finish", "read_note", "nothing"]), &["read_note", "finish"]),
        (all().effects([Effect::ReadOnly]), &["read_note", "get_weather"]),
        (all().filter(|tool| tool.options().destructive), &["delete_note"]),
        (all().tags(["notes"]).effects([Effect::ReadOnly]), &["read_note"]),
        (all().names(["finish"]).names(["read_note"]), &[]),
        (all().tags([""; 0]), &[]),
    ];
    for (view, expected) in views {
        assert_eq!(view.definitions().map(Definition::name).collect::<Vec<_>>(), expected);
        let exported = view.export(Provider::Anthropic).tools();
        assert_eq!(exported.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), expected);
        for name in registry.definitions().iter().map(|tool| tool.name()) {
            let code = (!expected.contains(&name)).then_some("UNKNOWN_TOOL");
            assert_eq!(view.call(name, "{}").await.code(), code, "{name}");
            assert_eq!(view.call_batch([ToolCall::new(name, "{}")]).await.outcomes()[0].code(), code);
        }
    }
}

#[tokio::test]
async fn a_tool_whose_scope_is_missing_is_never_named() {
    let view = office([]).view(&Context::new()).names(["read_note", "delete_note"]);
    assert_eq!(view.definitions().map(Definition::name).collect::<Vec<_>>(), ["read_note"]);
    assert_eq!(view.call("delete_note", "{}").await.code(), Some("FORBIDDEN"));
    let hint = view.call("note", "{}").await.into_json();
    for text in [hint, view.guidance()] {
        assert!(
            text.contains("read_note") && !text.contains("delete_") && !text.contains("write_"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn search_tools_follows_the_callers_scopes_and_view() {
    let registry = office([search_tools()]);
    let guest = registry.call("search_tools", NOTES, &Context::new()).await;
    assert_eq!(found(guest), ["read_note", "write_note"]);
    assert_eq!(found(registry.call("search_tools", NOTES, &admin()).await).len(), 3);

    let reading = registry.view(&admin()).effects([Effect::ReadOnly]);
    assert_eq!(
        reading.call("search_tools", NOTES).await.to_value()["result"],
        json!([{"name": "read_note", "description": "Reads a note, e.g. Monday's."}])
    );
    assert!(found(reading.call("search_tools", r#"{"query": "search_tools"}"#).await).is_empty());
}

#[tokio::test]
async fn the_limit_holds_however_it_is_written() {
    let view = office([search_tools()]).view(&admin());
    for limit in [json!(2), json!(2.0), json!("2")] {
        let arguments = json!({"query": "notes", "limit": limit}).to_string();
        assert_eq!(found(view.call("search_tools", &arguments).await).len(), 2, "{limit}");
    }
}

#[tokio::test]
async fn a_search_brings_its_matches_into_the_next_turn_and_they_are_saved() {
    let agent = Agent::new(office([search_tools()]).view(&Context::new())).always_offer(["get_weather"]);
    let mut conversation = conversation();
    let mut model =
        Model::new([calls(&["read_note", SEARCH_NOTES]), calls(&["read_note"]), answer(""), answer("")]);
    agent.run(&mut conversation, model.send()).await.unwrap();
    assert_eq!(model.offered(0), ["get_weather", "finish", "search_tools"]);
    assert_eq!(model.offered(1), ["read_note", "write_note", "get_weather", "finish", "search_tools"]);
    assert_eq!(
        outline(&conversation)[2..6],
        ["read_note: UNKNOWN_TOOL", "search_tools: ok", "assistant", "read_note: ok"]
    );

    // What was found does not outlast the right to use it.
    let mut saved: Conversation = serde_json::from_value(json!(conversation)).unwrap();
    let reading = Agent::new(office([search_tools()]).view(&Context::new()).effects([Effect::ReadOnly]));
    reading.run(&mut saved, model.send()).await.unwrap();
    assert_eq!(model.offered(3), ["read_note", "search_tools"]);
}

#[tokio::test]
async fn a_steps_view_bounds_the_search_and_its_chosen_tool_is_listed() {
    let agent = Agent::new(office([search_tools()]).view(&admin())).each_step(|step| match step.number {
        0 => step.view = step.view.clone().effects([Effect::ReadOnly]),
        _ => step.choice = ToolChoice::Tool("get_weather".into()),
    });
    let mut model = Model::new([calls(&[SEARCH_NOTES]), answer("")]);
    agent.run(&mut conversation(), model.send()).await.unwrap();
    assert_eq!(model.offered(1), ["read_note", "get_weather", "finish", "search_tools"]);
}

#[tokio::test]
async fn the_search_tool_can_be_renamed_and_a_namesake_is_an_ordinary_tool() {
    let renamed = office([search_tools().name("find"), tool("search_tools", "Finds hammers.")]);
    let mut model = Model::new([calls(&[r#"find {"query": "forecast"}"#]), answer("")]);
    Agent::new(renamed.view(&admin())).run(&mut conversation(), model.send()).await.unwrap();
    assert_eq!(model.offered(0), ["finish", "find"]);
    assert_eq!(model.offered(1), ["get_weather", "finish", "find"]);
}

#[tokio::test]
async fn many_searches_stay_within_a_providers_limit_and_keep_the_latest() {
    let topics = ["apple", "brick", "cloud", "drum", "eagle", "flute", "grape"];
    let tools = topics.iter().flat_map(|topic| (0..20).map(move |n| tool(&format!("{topic}_{n}"), topic)));
    let search = |topic| calls(&[&format!(r#"search_tools {{"query": "{topic}", "limit": 20}}"#)]);
    let mut model = Model::new(topics.map(search).into_iter().chain([answer("")]));
    let agent = Agent::new(registry(tools.chain([search_tools()])).view(&Context::new()));
    agent.run(&mut conversation(), model.send()).await.unwrap();
    let count = |prefix| model.offered(7).iter().filter(|name| name.starts_with(prefix)).count();
    assert_eq!([count(""), count("apple"), count("grape")], [65, 0, 20]);
}

#[tokio::test]
async fn a_tool_that_passes_its_context_on_searches_the_view_that_it_calls() {
    let inner = registry([tool("play_note", "Plays a note."), search_tools()]);
    let delegate = Tool::dynamic("delegate", "Delegates.", json!({"type": "object"}), move |_, context| {
        let inner = inner.clone();
        async move { Ok(json!(found(inner.call("search_tools", NOTES, &context).await))) }
    });
    let agent = Agent::new(office([search_tools(), delegate]).view(&admin())).always_offer(["delegate"]);
    let mut conversation = conversation();
    agent.run(&mut conversation, Model::new([calls(&["delegate"]), answer("")]).send()).await.unwrap();
    assert_eq!(conversation.history()[2]["content"], r#"{"ok":true,"result":["play_note"]}"#);
}

struct Backwards;

impl Ranker for Backwards {
    async fn rank<'a>(
        &self,
        query: &str,
        tools: &[&'a Definition],
    ) -> Result<Vec<&'a Definition>, ToolError> {
        match query {
            "fail" => Err(ToolError::new("INDEX_DOWN", "Try later.")),
            _ => Ok(tools.iter().rev().copied().collect()),
        }
    }
}

#[tokio::test]
async fn a_ranker_orders_only_the_tools_on_offer() {
    let registry = office([search_tools_with(Backwards).tags(["notes"])]);
    let view = registry.view(&Context::new()).tags(["notes"]);
    let best = view.call("search_tools", r#"{"query": "anything", "limit": 1}"#).await;
    assert_eq!(found(best), ["write_note"]);
    assert_eq!(view.call("search_tools", r#"{"query": "fail"}"#).await.code(), Some("INDEX_DOWN"));
}

#[test]
fn the_search_tool_passes_the_lint() {
    let lint = tool_core::review::lint(&[search_tools().definition().clone()]);
    assert_eq!(json!(lint.findings), Value::Array(Vec::new()));
}

#[test]
fn guidance() {
    insta::assert_snapshot!("guidance", office([]).view(&admin()).guidance());
    insta::assert_snapshot!("guidance_with_search", office([search_tools()]).view(&admin()).guidance());
    assert_eq!(office([]).view(&admin()).filter(|_| false).guidance(), "");
}

#[test]
fn a_rule_names_every_tool_that_it_applies_to() {
    let tools = (0..40).map(|n| tool(&format!("drop_{n}"), "Drops a table.").destructive());
    let guidance = registry(tools).view(&Context::new()).guidance();
    assert!(guidance.contains("`drop_39` only after the user has clearly agreed"), "{guidance}");
}

#[tokio::test]
async fn the_word_ranker_orders_as_the_built_in_search_does() {
    let view = office([]).view(&admin());
    for (query, matches) in [("delete my note", 3), ("will it rain?", 1), ("xylophone", 0)] {
        let ranked = view.search_with(&WordRanker, query, 3).await.unwrap();
        assert_eq!((ranked.len(), ranked), (matches, view.search(query, 3)), "{query}");
    }
}

#[test]
fn a_summary_ends_with_the_first_sentence_or_paragraph() {
    for (description, summary) in [
        ("Is it open? Ask before a visit.", "Is it open?"),
        ("Reads v1.2 files, i.e. Old ones. Slowly.", "Reads v1.2 files, i.e. Old ones."),
        ("Reads a\r\nnote\r\n \r\nand more", "Reads a note"),
        ("Читает заметку. Медленно.", "Читает заметку."),
    ] {
        let guidance = registry([tool("read", description)]).view(&Context::new()).guidance();
        assert!(guidance.contains(&format!("- `read`: {summary}\n")), "{guidance}");
    }
}

#[tokio::test]
async fn a_tool_that_calls_a_view_of_just_the_listed_tools_finds_no_others() {
    let delegate =
        Tool::dynamic("delegate", "Delegates.", json!({"type": "object"}), |_, context| async move {
            let registry = context.get::<View>().unwrap().registry();
            let listed = registry.view(&context).names(["finish", "search_tools", "delegate"]);
            Ok(json!(found(listed.call("search_tools", NOTES).await)))
        });
    let view = office([search_tools(), delegate.requires::<View>()]).view(&admin());
    let (agent, mut conversation) = (Agent::new(view).always_offer(["delegate"]), conversation());
    agent.run(&mut conversation, Model::new([calls(&["delegate"]), answer("")]).send()).await.unwrap();
    assert_eq!(conversation.history()[2]["content"], r#"{"ok":true,"result":[]}"#);
}
