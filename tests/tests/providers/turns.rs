//! Reading a response, and answering its calls.

use serde_json::{Value, json};
use tool_core::View;
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{Ending, Turn};

use crate::script::{answer, ended, response, results, view};
use crate::support::echo;

fn echoing() -> View {
    view([echo("echo", json!({}))])
}

fn read(provider: Provider, response: &Value) -> Turn {
    echoing().export(provider).read(response).unwrap()
}

fn one_call(provider: Provider) -> Value {
    response(provider, "t", &[("echo", json!({}))])
}

#[tokio::test]
async fn the_turn_is_echoed_and_every_call_gets_one_result_in_order() {
    let calls = [("echo", json!({"n": "first"})), ("missing", json!({})), ("echo", json!({"n": "last"}))];
    for &provider in Provider::ALL {
        let body = response(provider, "t", &calls);
        let (turn, messages) = answer(provider, &echoing(), &body).await;
        let said = match provider {
            OpenAiChat => json!([body["choices"][0]["message"]]),
            OpenAiResponses => body["output"].clone(),
            Anthropic => json!([{"role": "assistant", "content": body["content"]}]),
            Gemini => json!([body["candidates"][0]["content"]]),
            _ => json!([body["output"]["message"]]),
        };
        assert_eq!((json!(turn.messages), &*turn.text, turn.ending), (said, "Done.", Ending::Complete));
        let results = results(provider, &messages);
        assert_eq!(Vec::from_iter(results.iter().map(|(id, _)| id)), ["t_0", "t_1", "t_2"]);
        for ((_, body), part) in results.iter().zip(["first", "UNKNOWN_TOOL", "last"]) {
            assert!(body.to_string().contains(part), "{provider:?}: {body}");
        }
        assert_eq!(answer(provider, &echoing(), &response(provider, "t", &[])).await.1, json!([]));
    }
}

#[tokio::test]
async fn only_an_error_is_flagged_as_one() {
    let calls = [("echo", json!({"error": "mine"})), ("missing", json!({}))];
    for (provider, list, flag) in [
        (Anthropic, "content", "/is_error"),
        (Gemini, "parts", "/functionResponse/response/error"),
        (Bedrock, "content", "/toolResult/status"),
    ] {
        let (_, messages) = answer(provider, &echoing(), &response(provider, "t", &calls)).await;
        assert_eq!([0, 1].map(|at| messages[0][list][at].pointer(flag).is_some()), [false, true]);
    }
}

#[tokio::test]
async fn calls_of_a_turn_that_did_not_end_well_never_run() {
    for (provider, cut_off, refused) in [
        (OpenAiChat, json!(["length", "new_reason"]), "content_filter"),
        (OpenAiResponses, json!(["max_output_tokens", null]), "content_filter"),
        (Anthropic, json!(["max_tokens", "model_context_window_exceeded", "stop_sequence", null]), "refusal"),
        (Gemini, json!(["MAX_TOKENS", "MALFORMED_FUNCTION_CALL", "TOO_MANY_TOOL_CALLS"]), "SAFETY"),
        (Bedrock, json!(["max_tokens", "malformed_tool_use", "stop_sequence", null]), "guardrail_intervened"),
    ] {
        let cut_off = cut_off.as_array().unwrap().iter().map(|reason| (reason.clone(), Ending::CutOff));
        for (reason, ending) in cut_off.chain([(json!(refused), Ending::Refused)]) {
            let turn = read(provider, &ended(provider, one_call(provider), reason.clone()));
            assert_eq!(turn.ending, ending, "{provider:?} {reason}");
            let batch = echoing().call_batch(turn.calls).await;
            assert!(!batch.outcomes()[0].is_ok() && batch.outcomes()[0].attempts() == 0);
            assert_eq!(results(provider, &provider.results(&batch).into()).len(), 1);
        }
    }
}

#[test]
fn a_refusal_or_an_unfinished_item_stops_calls_whatever_the_reason_says() {
    let mut chat = one_call(OpenAiChat);
    chat["choices"][0]["message"]["refusal"] = json!("No.");
    let mut refusal = one_call(OpenAiResponses);
    refusal["output"][1]["content"] = json!([{"type": "refusal", "refusal": "No."}]);
    for turn in [read(OpenAiChat, &chat), read(OpenAiResponses, &refusal)] {
        assert_eq!((turn.ending, &*turn.text, turn.calls[0].incomplete), (Ending::Refused, "No.", true));
    }
    let mut unfinished = one_call(OpenAiResponses);
    unfinished["output"][2]["status"] = json!("incomplete");
    assert!(read(OpenAiResponses, &unfinished).calls[0].incomplete);
    assert_eq!(read(Gemini, &json!({"promptFeedback": {"blockReason": "SAFETY"}})).ending, Ending::Refused);
}

#[test]
fn a_stop_sequence_ends_an_answer_and_a_pause_does_not() {
    let ending = |provider, reason| {
        read(provider, &ended(provider, response(provider, "t", &[]), json!(reason))).ending
    };
    assert_eq!([Anthropic, Bedrock].map(|provider| ending(provider, "stop_sequence")), [Ending::Complete; 2]);
    assert_eq!(ending(Anthropic, "pause_turn"), Ending::Paused);
}

#[test]
fn what_a_provider_would_not_take_back_stays_out_of_the_history() {
    let chat = |message: Value| json!({"choices": [{"message": message, "finish_reason": "length"}]});
    for (provider, body) in [
        (OpenAiChat, chat(json!({"role": "assistant", "content": null, "tool_calls": []}))),
        (OpenAiResponses, json!({"status": "incomplete", "output": [{"type": "reasoning", "id": "rs"}]})),
        (Anthropic, json!({"stop_reason": "end_turn", "content": [{"type": "text", "text": ""}]})),
        (Anthropic, ended(Anthropic, one_call(Anthropic), json!("schema_enforcement_failed"))),
        (Gemini, json!({"candidates": [{"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}]})),
        (Bedrock, json!({"stopReason": "end_turn", "output": {"message": {"content": [{"text": ""}]}}})),
    ] {
        let turn = read(provider, &body);
        assert!(turn.messages.is_empty() && turn.calls.is_empty(), "{turn:?}");
    }
    let cut = json!({"tool_calls": [{"id": "t", "function": {"name": "echo", "arguments": "{\"n\": "}}]});
    let turn = read(OpenAiChat, &chat(cut));
    assert_eq!(turn.messages[0]["tool_calls"][0]["function"]["arguments"], "{}");
    assert_eq!(turn.calls[0].arguments, "{\"n\": ");
}

#[tokio::test]
async fn gemini_gets_no_id_that_it_did_not_give() {
    let body = json!({"candidates": [{"finishReason": "STOP", "content": {"parts": [{"functionCall": {"name": "echo"}}]}}]});
    let expected = json!({"name": "echo", "response": {"output": {"ok": true, "result": {}}}});
    assert_eq!(
        answer(Gemini, &echoing(), &body).await.1[0]["parts"],
        json!([{"functionResponse": expected}])
    );
}

#[test]
fn the_providers_own_tools_are_not_ours_to_answer() {
    let (mut anthropic, mut bedrock) = (one_call(Anthropic), one_call(Bedrock));
    anthropic["content"][3]["type"] = json!("server_tool_use");
    bedrock["output"]["message"]["content"][2]["toolUse"]["type"] = json!("server_tool_use");
    assert!(read(Anthropic, &anthropic).calls.is_empty() && read(Bedrock, &bedrock).calls.is_empty());
}

#[tokio::test]
async fn a_result_that_a_provider_would_misread_goes_as_text() {
    for (provider, value, place) in [
        (Gemini, json!({"$ref": "#/a"}), "/output"),
        (Gemini, json!({"id": u64::MAX}), "/output"),
        (Bedrock, json!({"id": u64::MAX}), "/0/text"),
    ] {
        let (_, messages) =
            answer(provider, &echoing(), &response(provider, "t", &[("echo", value.clone())])).await;
        let expected = json!({"ok": true, "result": value}).to_string();
        assert_eq!(*results(provider, &messages)[0].1.pointer(place).unwrap(), expected);
    }
}

#[test]
fn an_error_body_gives_its_message() {
    for (provider, body) in [
        (OpenAiChat, json!({"error": {"message": "Overloaded"}})),
        (OpenAiChat, json!({"error": "Overloaded"})),
        (OpenAiResponses, json!({"status": "failed", "output": [], "error": {"message": "Overloaded"}})),
        (Anthropic, json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})),
        (Gemini, json!([{"error": {"code": 503, "message": "Overloaded"}}])),
        (Bedrock, json!({"message": "Overloaded"})),
    ] {
        let error = echoing().export(provider).read(&body).unwrap_err();
        assert_eq!(error.to_string(), "the provider answered with an error: `Overloaded`");
    }
    for (&provider, &other) in Provider::ALL.iter().zip(Provider::ALL.iter().cycle().skip(1)) {
        let error = echoing().export(provider).read(&one_call(other)).unwrap_err().to_string();
        assert!(error.starts_with("this is not a response of") && error.len() < 300, "{error}");
    }
}
