//! Tools and the tool choice in a request.

use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{Export, Server, ToolChoice};
use tool_core::{agent_tool, tools};

use crate::script::view;
use crate::server::{callable, listed};
use crate::support::echo;

fn applied(provider: Provider, names: &[&str], mut request: Value, choice: ToolChoice) -> Value {
    let view = view(names.iter().map(|name| echo(name, json!({}))));
    view.export(provider).apply(&mut request, &choice).unwrap();
    request
}

#[test]
fn each_choice_has_the_form_of_its_provider() {
    let choices = [ToolChoice::Auto, ToolChoice::Required, ToolChoice::None, ToolChoice::Tool("ping".into())];
    for (provider, place, expected) in [
        (
            OpenAiChat,
            "/tool_choice",
            json!(["auto", "required", "none", {"type": "function", "function": {"name": "ping"}}]),
        ),
        (
            OpenAiResponses,
            "/tool_choice",
            json!(["auto", "required", "none", {"type": "function", "name": "ping"}]),
        ),
        (
            Anthropic,
            "/tool_choice",
            json!([{"type": "auto"}, {"type": "any"}, {"type": "none"}, {"type": "tool", "name": "ping"}]),
        ),
        (
            Gemini,
            "/toolConfig/functionCallingConfig",
            json!([{"mode": "AUTO"}, {"mode": "ANY"}, {"mode": "NONE"}, {"mode": "ANY", "allowedFunctionNames": ["ping"]}]),
        ),
        (Bedrock, "/toolConfig/toolChoice", json!([null, {"any": {}}, null, {"tool": {"name": "ping"}}])),
    ] {
        let written = choices
            .clone()
            .map(|choice| applied(provider, &["ping"], json!({}), choice).pointer(place).cloned());
        assert_eq!(json!(written), expected);
    }
}

#[test]
fn strict_mode_on_gemini_is_a_setting_of_the_request() {
    let mut request = json!({});
    view([echo("ping", json!({}))]).export_strict(Gemini).apply(&mut request, &ToolChoice::Auto).unwrap();
    assert_eq!(request["toolConfig"], json!({"functionCallingConfig": {"mode": "VALIDATED"}}));
}

#[test]
fn a_choice_that_cannot_be_met_is_an_error() {
    for &provider in Provider::ALL {
        let error =
            |choice| view([]).export(provider).apply(&mut json!({}), &choice).unwrap_err().to_string();
        assert_eq!(error(ToolChoice::Required), "a tool is required, but none is on offer");
        assert_eq!(error(ToolChoice::Tool("ping".into())), "the chosen tool `ping` is not on offer");
    }
}

#[test]
fn without_tools_nothing_that_needs_them_is_sent() {
    for &provider in Provider::ALL {
        assert_eq!(applied(provider, &[], json!({}), ToolChoice::Auto), json!({}));
    }
    let request = json!({"tools": [], "tool_choice": "auto", "parallel_tool_calls": false});
    assert_eq!(applied(OpenAiChat, &[], request, ToolChoice::Auto), json!({}));
}

#[test]
fn applying_twice_lists_each_tool_once() {
    for &provider in Provider::ALL {
        let once = applied(provider, &["ping"], json!({}), ToolChoice::Required);
        assert_eq!(applied(provider, &["ping"], once.clone(), ToolChoice::Required), once);
    }
}

#[test]
fn the_tools_and_settings_of_the_request_stay() {
    let request =
        json!({"tools": [{"name": "web_search"}], "tool_choice": {"disable_parallel_tool_use": true}});
    let request = applied(Anthropic, &["ping"], request, ToolChoice::Required);
    assert_eq!([&request["tools"][0]["name"], &request["tools"][1]["name"]], ["web_search", "ping"]);
    assert_eq!(request["tool_choice"], json!({"type": "any", "disable_parallel_tool_use": true}));
}

#[test]
fn none_on_bedrock_removes_every_tool_but_keeps_a_config_for_earlier_calls() {
    let mut request = applied(Bedrock, &["ping"], json!({}), ToolChoice::Required);
    assert_eq!(applied(Bedrock, &["ping"], request.clone(), ToolChoice::None), json!({}));
    request["messages"] = json!([{"role": "assistant", "content": [{"toolUse": {}}]}]);
    let config = &applied(Bedrock, &["ping"], request, ToolChoice::None)["toolConfig"];
    assert_eq!(config["tools"][0]["toolSpec"]["name"], "no_tools");
    assert!(config["tools"][1].is_null() && config["toolChoice"].is_null());
}

#[test]
fn a_narrower_view_replaces_the_tools_of_an_earlier_one() {
    let whole = view(["ping", "pong", "web_search"].map(|name| echo(name, json!({}))));
    for &provider in Provider::ALL {
        for names in [&["pong"][..], &[]] {
            let narrower = whole.clone().names(names).export(provider).cache_tools();
            let (mut again, mut fresh) = (json!({}), json!({}));
            whole.export(provider).cache_tools().apply(&mut again, &ToolChoice::Tool("ping".into())).unwrap();
            narrower.apply(&mut again, &ToolChoice::Auto).unwrap();
            narrower.apply(&mut fresh, &ToolChoice::Auto).unwrap();
            assert_eq!(again, fresh);
        }
    }
    let mut request = json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]});
    whole.names(["ping"]).export(Anthropic).apply(&mut request, &ToolChoice::Auto).unwrap();
    assert_eq!(request["tools"][0]["name"], "web_search");
}

#[test]
fn a_server_that_ignores_a_named_choice_gets_only_that_tool() {
    let view = view(["ping", "pong"].map(|name| echo(name, json!({}))));
    for server in [Server::Ollama, Server::LlamaCpp] {
        let mut request = json!({});
        view.export(OpenAiChat).target(server).apply(&mut request, &ToolChoice::Tool("pong".into())).unwrap();
        assert_eq!((callable(&request), &request["tool_choice"]), (vec!["pong"], &json!("required")));
    }
}

#[test]
fn claude_on_bedrock_keeps_its_tools_under_none() {
    let none = applied(Bedrock, &["ping"], json!({"modelId": "us.anthropic.claude"}), ToolChoice::None);
    assert_eq!(none["additionalModelRequestFields"], json!({"tool_choice": {"type": "none"}}));
    let auto = applied(Bedrock, &["ping"], none.clone(), ToolChoice::Auto);
    assert_eq!(
        (&auto["toolConfig"], &auto["additionalModelRequestFields"]),
        (&none["toolConfig"], &json!({}))
    );
}

#[test]
fn a_cache_marker_follows_the_last_tool() {
    let tools =
        |provider| view(["a", "b"].map(|name| echo(name, json!({})))).export(provider).cache_tools().tools();
    assert_eq!(
        Vec::from_iter(tools(Anthropic).iter().map(|tool| tool["cache_control"].is_object())),
        [false, true]
    );
    assert_eq!(tools(Bedrock)[2], json!({"cachePoint": {"type": "default"}}));
}

/// Halves a number.
#[agent_tool(read_only)]
async fn halve(n: u32) -> u32 {
    n / 2
}

/// Does nothing.
#[agent_tool(read_only)]
async fn rest() {}

#[tokio::test]
async fn output_schemas_and_examples_go_where_there_is_a_field_for_them() {
    let examples = json!({"properties": {"n": {"type": "integer"}}, "examples": [{"n": 1}, {"n": "x"}]});
    let view = view(tools![halve, rest].into_iter().chain([echo("echo", examples)]));
    let fields = |export: Export, field: &str| {
        Vec::from_iter(listed(&json!({"tools": export.tools()})).iter().map(|tool| tool[field].clone()))
    };
    assert_eq!(json!(fields(view.export(Anthropic), "input_examples")), json!([null, null, [{"n": 1}]]));
    for (provider, field) in [(OpenAiResponses, "output_schema"), (Gemini, "responseJsonSchema")] {
        let [schema, Value::Null, Value::Null] = &fields(view.export(provider), field)[..] else { panic!() };
        for arguments in [r#"{"n": 4}"#, "{}"] {
            assert!(jsonschema::is_valid(schema, &view.call("halve", arguments).await.to_value()));
        }
        assert!(!jsonschema::is_valid(schema, &json!({"ok": true, "result": "2"})));
        for without in [view.export(provider).bare(), view.export(provider).target(Server::Compatible)] {
            assert_eq!(fields(without, field)[0], Value::Null);
        }
    }
}
