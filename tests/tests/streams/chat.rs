//! Chat Completions, as each compatible server streams it.

use serde_json::{Value, json};
use tool_core::provider::Provider::OpenAiChat;
use tool_core::provider::ProviderErrorKind::CutOff;

use crate::{Read, assert_reads_as, body, read};

/// The lines of a stream with these deltas, one a line, and then `reason`.
fn lines(deltas: &str, reason: Value) -> String {
    let chunks = deltas.trim().lines().map(|delta| format!(r#"{{"choices": [{{"delta": {delta}}}]}}"#));
    let end =
        [json!({"choices": [{"delta": null, "finish_reason": reason}]}).to_string(), "[DONE]".to_owned()];
    chunks.chain(end).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_message(deltas: &str, mut message: Value) -> Read {
    message["role"] = json!("assistant");
    message["content"] = message["content"].take();
    let whole = json!({"choices": [{"message": message, "finish_reason": "stop"}]});
    assert_reads_as(OpenAiChat, &lines(deltas, json!("stop")), whole)
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

#[test]
fn pieces_of_calls_are_grouped_by_their_index() {
    assert_message(
        r#"{"tool_calls": [{"index": 1, "id": "a", "function": {"name": "f"}}, {"index": 1, "function": {"arguments": "{\"n\""}}]}
        {"tool_calls": [{"index": 5, "id": "b", "function": {"name": "g", "arguments": "{"}}]}
        {"tool_calls": [{"index": 1, "id": "", "type": null, "function": {"name": "", "arguments": ":1}"}}]}
        {"tool_calls": [{"index": 5, "id": "b", "function": {"name": "g", "arguments": "}"}}]}"#,
        json!({"tool_calls": [call("a", "f", r#"{"n":1}"#), call("b", "g", "{}")]}),
    );
}

#[test]
fn calls_stay_apart_with_one_index_or_none() {
    for index in [r#""index": 0,"#, ""] {
        let deltas = r#"{"tool_calls": [{INDEX "id": "a", "function": {"name": "f", "arguments": "{}"}}]}
            {"tool_calls": [{INDEX "id": "b", "function": {"name": "f", "arguments": "{"}}]}
            {"tool_calls": [{INDEX "function": {"arguments": "}"}}]}"#;
        let calls = [call("a", "f", "{}"), call("b", "f", "{}")];
        assert_message(&deltas.replace("INDEX", index), json!({"tool_calls": calls}));
    }
}

#[test]
fn a_late_signature_goes_back_on_its_call() {
    let mut signed = call("a", "f", "{}");
    signed["extra_content"] = json!({"google": {"thought_signature": "c2ln"}});
    let streamed = assert_message(
        r#"{"tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}, {"id": "b", "function": {"name": "f", "arguments": "{}"}}]}
        {"tool_calls": [{"id": "a", "extra_content": {"google": {"thought_signature": "c2ln"}}}]}
        {"tool_calls": [{"id": "a", "extra_content": {"google": {"thought_signature": "c2ln"}}}]}"#,
        json!({"tool_calls": [signed, call("b", "f", "{}")]}),
    );
    assert_eq!(streamed.turn.messages[0]["tool_calls"][0], signed);
}

#[test]
fn mistral_sends_parts_and_objects_without_ids() {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let unnamed = |text| json!({"type": "function", "function": {"name": "f", "arguments": text}});
    let streamed = assert_message(
        r#"{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "H"}]}]}
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "m."}]}, {"type": "text", "text": "O"}]}
        {"content": "k", "tool_calls": [{"id": "null", "function": {"name": "f", "arguments": {"n": 18446744073709551617}}}]}
        {"tool_calls": [{"function": {"name": "f", "arguments": {}}}]}"#,
        json!({"content": [thinking, {"type": "text", "text": "Ok"}],
            "tool_calls": [unnamed(r#"{"n": 18446744073709551617}"#), unnamed("{}")]}),
    );
    assert_eq!(streamed.reasoning(), "Hm.");
}

#[test]
fn reasoning_is_shown_once_and_kept_under_its_own_name() {
    for field in ["reasoning", "reasoning_content"] {
        let deltas = r#"{"FIELD": "H"}
            {"FIELD": "m."}
            {"FIELD": null, "content": "Ok"}"#;
        let streamed =
            assert_message(&deltas.replace("FIELD", field), json!({"content": "Ok", field: "Hm."}));
        assert_eq!(streamed.reasoning(), "Hm.");
    }
    let streamed = assert_message(
        r#"{"reasoning": "H", "reasoning_details": [{"index": 0, "type": "reasoning.text", "text": "H", "signature": ""}]}
        {"reasoning_details": [{"index": 0, "type": "reasoning.encrypted", "data": "eA=="}, {"index": 0, "type": "reasoning.encrypted", "data": "eQ=="}]}
        {"content": "Ok", "reasoning_details": [{"index": 0, "type": "reasoning.text", "text": "m.", "signature": "c2ln"}]}"#,
        json!({"content": "Ok", "reasoning": "H", "reasoning_details": [
            {"index": 0, "type": "reasoning.text", "text": "Hm.", "signature": "c2ln"},
            {"index": 0, "type": "reasoning.encrypted", "data": "eA=="},
            {"index": 0, "type": "reasoning.encrypted", "data": "eQ=="}]}),
    );
    assert_eq!(streamed.reasoning(), "Hm.");
}

#[test]
fn refusals_audio_and_custom_calls_are_joined() {
    assert_message("{\"refusal\": \"N\"}\n{\"refusal\": \"o.\"}", json!({"refusal": "No."}));
    assert_message(
        r#"{"audio": {"id": "a", "transcript": "H", "data": "AAAA"}}
        {"audio": {"id": "a", "transcript": "i", "data": "BBBB", "expires_at": 1}}"#,
        json!({"audio": {"id": "a", "transcript": "Hi", "data": "AAAABBBB", "expires_at": 1}}),
    );
    assert_message(
        r#"{"tool_calls": [{"index": 0, "id": "a", "type": "custom", "custom": {"name": "sh", "input": "l"}}]}
        {"tool_calls": [{"index": 0, "custom": {"input": "s"}}]}"#,
        json!({"tool_calls": [{"id": "a", "type": "custom", "custom": {"name": "sh", "input": "ls"}}]}),
    );
}

#[test]
fn other_choices_are_skipped_and_totals_replace_each_other() {
    assert_reads_as(
        OpenAiChat,
        r#"{"id": "", "choices": null, "moderation": {}}
        {"id": "r", "choices": [{"index": 1, "delta": {"content": "B"}}, {"index": 0, "delta": {"content": "A"}}], "usage": {"prompt_tokens": 5, "completion_tokens": 1}}
        {"choices": [{"index": 0, "finish_reason": "length"}, {"index": 1, "finish_reason": "content_filter"}], "error": null}
        {"choices": [{"index": 0, "finish_reason": "stop"}], "x_groq": {"usage": {"completion_tokens": 2}}}
        [DONE]"#,
        json!({"id": "r", "usage": {"prompt_tokens": 5, "completion_tokens": 2},
            "choices": [{"message": {"role": "assistant", "content": "A"}, "finish_reason": "length"}]}),
    );
}

#[test]
fn without_a_reason_half_a_call_is_a_cut_even_before_done() {
    let name_only =
        r#"{"tool_calls": [{"index": 0, "id": "a", "function": {"name": "cancel", "arguments": ""}}]}"#;
    assert_eq!(
        read(OpenAiChat, body(OpenAiChat, &lines(name_only, Value::Null))).unwrap_err().kind(),
        CutOff
    );
    assert_reads_as(
        OpenAiChat,
        &lines(r#"{"content": "Ok"}"#, Value::Null),
        json!({"choices": [{"message": {"role": "assistant", "content": "Ok"}}]}),
    );
}

#[test]
fn a_closing_reason_does_not_hide_a_cut() {
    let half = r#"{"tool_calls": [{"index": 0, "id": "c", "function": {"name": "cancel"}}]}"#;
    for cut in ["length", "content_filter"] {
        let closing = json!({"choices": [{"finish_reason": "tool_calls"}]});
        let lines = lines(half, json!(cut)).replace("[DONE]", &format!("{closing}\n[DONE]"));
        let turn = read(OpenAiChat, body(OpenAiChat, &lines)).unwrap().turn;
        assert!(turn.calls[0].incomplete, "{cut}");
    }
}
