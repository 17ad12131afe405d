//! Tools and the tool choice in a request.

use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::ToolChoice;

use crate::script::view;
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
