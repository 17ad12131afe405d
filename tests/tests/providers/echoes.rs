//! Odd responses: what runs, and what goes back.

use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{Ending, Server, Target, Turn};
use tool_core::{Block, Content, Context, Registry, ToolCall, View, agent_tool, tools};

use crate::content::{every_kind, show};
use crate::script::{ended, items, response, results, view};
use crate::support::echo;

/// Gives an amount back.
#[agent_tool(read_only)]
async fn pay(wei: u128) -> String {
    wei.to_string()
}

/// Gives a mass back.
#[agent_tool(read_only)]
async fn weigh(grams: Vec<Option<f64>>) -> Vec<Option<f64>> {
    grams
}

fn some_tools() -> View {
    view(tools![pay, weigh].into_iter().chain([echo("echo", json!({}))]))
}

fn read(provider: Provider, response: &Value) -> Turn {
    some_tools().export(provider).read(response).unwrap()
}

fn chat_call(id: Value) -> Value {
    json!({"id": id, "type": "function", "function": {"name": "echo", "arguments": "{}"}})
}

#[test]
fn missing_and_repeated_ids_are_replaced_alike_in_the_echo_and_the_calls() {
    let calls = [json!("x"), json!("x"), Value::Null, json!("")].map(chat_call);
    let turn = read(
        OpenAiChat,
        &json!({"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": calls}}]}),
    );
    let ids: Vec<&str> = turn.calls.iter().map(|call| call.id.as_deref().unwrap()).collect();
    assert_eq!(Vec::from_iter(items(&turn.messages[0]["tool_calls"]).iter().map(|call| &call["id"])), ids);
    assert_eq!((ids[0], std::collections::HashSet::<_>::from_iter(&ids).len()), ("x", 4));
    assert!(ids[1..].iter().all(|id| id.len() == 9), "{ids:?}");
}

#[test]
fn an_illegal_name_is_mended_in_the_echo_only() {
    let turn = read(Bedrock, &response(Bedrock, "t", &[("maps.city.find", json!({}))]));
    assert_eq!(turn.calls[0].name, "maps.city.find");
    assert_eq!(turn.messages[0]["content"][2]["toolUse"]["name"], "maps_city_find");
}

#[test]
fn blank_text_stays_in_the_answer_and_takes_the_thinking_that_it_parted_with_it() {
    let thinking = |signature| json!({"type": "thinking", "thinking": "", "signature": signature});
    let text = |text| json!({"type": "text", "text": text});
    let content = [thinking("a"), text("\n\n"), thinking("b"), text("Hi"), thinking("c")];
    let turn = read(Anthropic, &json!({"stop_reason": "max_tokens", "content": content}));
    assert_eq!((&*turn.text, &turn.messages[0]["content"]), ("\n\nHi", &json!([thinking("a"), text("Hi")])));
}

#[test]
fn a_call_in_a_later_choice_is_read_and_a_missing_one_is_an_error() {
    let words = json!({"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "content": "Hm."}});
    let call = json!({"index": 1, "finish_reason": "tool_calls", "message": {"tool_calls": [chat_call(json!("c"))]}});
    let turn = read(OpenAiChat, &json!({"choices": [words, call]}));
    assert_eq!((&*turn.text, turn.calls), ("Hm.", vec![ToolCall::new("echo", "{}").id("c")]));
    assert_eq!(turn.messages[0]["tool_calls"][0]["id"], "c");

    let error = some_tools().export(OpenAiChat).read(&json!({"choices": [words]})).unwrap_err();
    assert_eq!(error.code(), Some("missing_tool_call"));
    let alternative = json!({"index": 0, "finish_reason": "stop", "message": {"content": "No."}});
    assert_eq!(read(OpenAiChat, &json!({"choices": [alternative, call]})).calls, []);
}

#[test]
fn each_reason_has_its_ending() {
    for (provider, reason, ending) in [
        (OpenAiChat, json!("end_turn"), Ending::Complete),
        (OpenAiChat, json!("tool_use"), Ending::Complete),
        (OpenAiChat, json!("STOP"), Ending::Complete),
        (OpenAiChat, Value::Null, Ending::CutOff),
        (Gemini, Value::Null, Ending::CutOff),
        (Gemini, json!("ESCALATION"), Ending::Refused),
        (Gemini, json!("PUP_LIMITED_DISABLED"), Ending::Refused),
        (Anthropic, json!("compaction"), Ending::Paused),
    ] {
        let body = ended(provider, response(provider, "t", &[("echo", json!({}))]), reason.clone());
        assert_eq!(read(provider, &body).ending, ending, "{provider:?} {reason}");
    }
}

#[tokio::test]
async fn a_large_integer_is_exact_from_text_and_refused_from_a_value() {
    const WEI: &str = "123456789012345678901";
    let view = some_tools();
    for provider in [Anthropic, Gemini, Bedrock] {
        let calls =
            [("pay", json!({"wei": 7})), ("echo", json!({"n": [7]})), ("weigh", json!({"grams": [6e27]}))];
        let body = response(provider, "t", &calls)
            .to_string()
            .replace("7}", &format!("{WEI}}}"))
            .replace("[7]", &format!("[{WEI}]"));
        let export = view.export(provider);
        let exact = view.call_batch(export.read_text(&body).unwrap().calls).await;
        assert_eq!(exact.outcomes()[0].to_value()["result"], WEI);

        let rounded =
            view.call_batch(export.read(&serde_json::from_str(&body).unwrap()).unwrap().calls).await;
        assert!(
            rounded.outcomes()[..2].iter().all(|outcome| outcome.json().contains("lost digits")),
            "{rounded:?}"
        );
        assert_eq!(rounded.outcomes()[2].to_value()["result"], json!([6e27]));
    }
    // The refusal's advice works.
    assert_eq!(view.call("pay", &json!({"wei": WEI}).to_string()).await.to_value()["result"], WEI);
}

#[test]
fn what_a_model_wrote_before_a_fallback_neither_runs_nor_goes_back() {
    let mut body = response(Anthropic, "t", &[("pay", json!({})), ("echo", json!({}))]);
    body["content"].as_array_mut().unwrap().insert(4, json!({"type": "fallback"}));
    let turn = read(Anthropic, &body);
    assert_eq!(turn.calls, [ToolCall::new("echo", "{}").id("t_1")]);
    let kinds = items(&turn.messages[0]["content"]).iter().map(|block| &block["type"]);
    assert_eq!(Vec::from_iter(kinds), ["text", "fallback", "tool_use"]);
}

#[test]
fn a_server_call_without_its_result_goes_back_only_while_the_turn_goes_on() {
    let content = json!([{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}]);
    let echoes = |reason| read(Anthropic, &json!({"stop_reason": reason, "content": content})).messages.len();
    assert_eq!(["pause_turn", "max_tokens"].map(echoes), [1, 0]);
}

#[test]
fn the_text_is_what_is_meant_for_the_user() {
    let cited =
        json!([{"text": "It is "}, {"citationsContent": {"content": [{"text": "blue."}], "citations": []}}]);
    let message = |phase, text| json!({"type": "message", "role": "assistant", "phase": phase, "content": [{"text": text}]});
    for (provider, body) in [
        (Bedrock, json!({"stopReason": "end_turn", "output": {"message": {"content": cited}}})),
        (
            OpenAiResponses,
            json!({"output": [message("commentary", "Looking."), message("final_answer", "It is blue.")]}),
        ),
        (
            Anthropic,
            json!({"stop_reason": "refusal", "content": [], "stop_details": {"explanation": "It is blue."}}),
        ),
    ] {
        assert_eq!(read(provider, &body).text, "It is blue.");
    }
    let queued =
        some_tools().export(OpenAiResponses).read(&json!({"status": "queued", "output": []})).unwrap_err();
    assert!(queued.to_string().contains("not finished") && !queued.is_transient());
}

#[test]
fn a_call_that_is_no_function_call_is_declined_in_the_echo() {
    let turn = |output: Value| read(OpenAiResponses, &json!({"status": "completed", "output": output}));
    let approval = turn(json!([{"type": "mcp_approval_request", "id": "a"}]));
    assert_eq!(approval.ending, Ending::Paused);
    assert_eq!(
        approval.messages[1],
        json!({"type": "mcp_approval_response", "approval_request_id": "a", "approve": false})
    );
    let hosted =
        json!([{"type": "shell_call", "call_id": "s"}, {"type": "shell_call_output", "call_id": "s"}]);
    assert_eq!(json!(turn(hosted.clone()).messages), hosted);
    let computer = turn(json!([{"type": "reasoning"}, {"type": "computer_call", "call_id": "c"}]));
    assert_eq!((computer.messages.len(), computer.ending), (0, Ending::CutOff));
}

#[tokio::test]
async fn a_call_that_groq_refused_gets_our_repairs() {
    let written = r#"{"name": "pay", "arguments": {"wei": "5"}}"#;
    let turn = read(
        OpenAiChat,
        &json!({"error": {"code": "tool_use_failed", "message": "..", "failed_generation": written}}),
    );
    assert_eq!(some_tools().call_batch(turn.calls).await.outcomes()[0].to_value()["result"], "5");
}

/// The start of a PNG file.
pub fn png(width: u32, height: u32) -> Block {
    Block::image(
        "image/png",
        [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &width.to_be_bytes(), &height.to_be_bytes(), &[0; 9]]
            .concat(),
    )
}

#[tokio::test]
async fn media_that_the_target_would_refuse_is_left_out() {
    let left_out = async |provider, target: Target, content: Content| {
        let view =
            Registry::builder().state(content).tools(tools![show]).build().unwrap().view(&Context::new());
        let batch = view.call_batch(vec![ToolCall::new("show", "{}").id("t")]).await;
        let messages = view.export(provider).target(target).results(&batch);
        results(provider, &messages.into())[0].1.to_string().matches("left out").count()
    };
    let with_gif = every_kind().and(Block::image("image/gif", b"gif"));
    for (target, count) in [
        (Target::default(), 1),
        (Server::LlamaCpp.into(), 2),
        (Server::Ollama.into(), 3),
        (Target::default().text_only(), 5),
    ] {
        assert_eq!(left_out(OpenAiChat, target, with_gif.clone()).await, count, "{target:?}");
    }
    for provider in [Anthropic, Bedrock] {
        assert_eq!(
            left_out(provider, Target::default(), Content::from_iter([png(1, 8000), png(1, 8001)])).await,
            1
        );
    }
}
