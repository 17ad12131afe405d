//! The less common events of Responses, Anthropic, Gemini and Bedrock.

use serde_json::json;
use tool_core::provider::Provider::*;
use tool_core::provider::ProviderErrorKind::{CutOff, Unreadable};

use crate::{assert_reads_as, body, read};

#[test]
fn responses_without_a_last_output_orders_its_finished_items() {
    let call =
        |id, arguments| json!({"type": "function_call", "call_id": id, "name": "f", "arguments": arguments});
    let streamed = assert_reads_as(
        OpenAiResponses,
        r#"{"type": "response.reasoning_summary_text.delta", "output_index": 0, "delta": "Hm."}
        {"type": "response.shell_call_output_content.delta", "delta": {"stdout": "x"}}
        {"type": "response.output_item.added", "output_index": 1, "item": {"type": "function_call", "call_id": "a", "name": "f"}}
        {"type": "response.output_item.done", "output_index": 2, "item": {"type": "function_call", "call_id": "b", "name": "f", "arguments": "{\"n\":2}"}}
        {"type": "response.function_call_arguments.done", "output_index": 1, "arguments": "{\"n\":1}"}
        {"type": "response.output_item.done", "output_index": 1, "item": {"type": "function_call", "call_id": "a", "name": "f", "arguments": ""}}
        {"type": "response.completed", "response": {"id": "r"}}"#,
        json!({"id": "r", "status": "completed", "output": [call("a", r#"{"n":1}"#), call("b", r#"{"n":2}"#)]}),
    );
    assert_eq!(streamed.reasoning(), "Hm.");
}

#[test]
fn responses_from_llama_cpp_has_no_output_index() {
    assert_reads_as(
        OpenAiResponses,
        r#"{"type": "response.output_item.added", "item": {"type": "function_call", "call_id": "a", "name": "f", "arguments": ""}}
        {"type": "response.function_call_arguments.delta", "item_id": "a", "delta": "{\"n\":1}"}
        {"type": "response.completed", "response": {"output": [{"type": "function_call", "call_id": "a", "name": "f", "arguments": "{\"n\":1}"}]}}"#,
        json!({"status": "completed", "output": [{"type": "function_call", "call_id": "a", "name": "f", "arguments": "{\"n\":1}"}]}),
    );
}

#[test]
fn anthropic_blocks_of_every_kind_are_assembled() {
    assert_reads_as(
        Anthropic,
        r#"{"type": "message_start", "message": {"id": "r", "content": [], "usage": {"input_tokens": 5, "output_tokens": 1}}}
        {"type": "content_block_start", "index": 0, "content_block": {"type": "compaction", "content": null}}
        {"type": "content_block_delta", "index": 0, "delta": {"type": "compaction_delta", "content": "So far.", "encrypted_content": "eA=="}}
        {"type": "content_block_start", "index": 1, "content_block": {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}}
        {"type": "content_block_delta", "index": 1, "delta": {"type": "input_json_delta", "partial_json": "{\"q\": 1}"}}
        {"type": "content_block_start", "index": 2, "content_block": {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}}
        {"type": "content_block_start", "index": 3, "content_block": {"type": "text", "text": "O", "citations": null}}
        {"type": "content_block_delta", "index": 3, "delta": {"type": "citations_delta", "citation": {"url": "u"}}}
        {"type": "content_block_delta", "index": 3, "delta": {"text": "k", "type": "text_delta"}}
        {"type": "content_block_start", "index": 4, "content_block": {"type": "tool_use", "id": "a", "name": "f", "input": {"n": 1}}}
        {"type": "content_block_delta", "index": 4, "delta": {"type": "input_json_delta", "partial_json": ""}}
        {"type": "content_block_stop", "index": 4}
        {"type": "content_block_start", "index": 5, "content_block": {"type": "tool_use", "id": "b", "name": "f"}}
        {"type": "a_later_invention"}
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 9}}
        {"type": "message_stop"}"#,
        json!({"id": "r", "stop_reason": "tool_use", "usage": {"input_tokens": 5, "output_tokens": 9}, "content": [
            {"type": "compaction", "content": "So far.", "encrypted_content": "eA=="},
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"q": 1}},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
            {"type": "text", "text": "Ok", "citations": [{"url": "u"}]},
            {"type": "tool_use", "id": "a", "name": "f", "input": {"n": 1}},
            {"type": "tool_use", "id": "b", "name": "f", "input": {}}]}),
    );
}

fn anthropic_call(arguments: &str, stop: &str) -> Vec<u8> {
    let lines = r#"{"type": "message_start", "message": {}}
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "f", "input": {}}}
        {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": ARGUMENTS}}
        {"type": "content_block_stop", "index": 0 STOP}
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
        {"type": "message_stop"}"#;
    body(Anthropic, &lines.replace("ARGUMENTS", &json!(arguments).to_string()).replace("STOP", stop))
}

#[test]
fn arguments_that_no_object_can_hold_reach_the_call_as_written() {
    for arguments in [r#"{"only": 7"#, r#"{"n": 1, "n": 2}"#, "[1]", r#"{"n": 1e999}"#] {
        let streamed = read(Anthropic, anthropic_call(arguments, "")).unwrap();
        assert_eq!(streamed.arguments(), [arguments]);
        assert!(streamed.turn.messages[0]["content"][0]["input"].is_object());
    }
}

#[test]
fn an_incomplete_anthropic_block_neither_runs_nor_goes_back() {
    let turn = read(Anthropic, anthropic_call("{}", r#", "incomplete": true"#)).unwrap().turn;
    assert_eq!((turn.calls, turn.messages), (vec![], vec![]));
}

#[test]
fn events_out_of_order_are_unreadable() {
    for (provider, lines) in [
        (
            Anthropic,
            r#"{"type": "content_block_delta", "index": 9, "delta": {"type": "text_delta", "text": "x"}}"#,
        ),
        (Anthropic, "{\"type\": \"message_start\"}\n{\"type\": \"message_start\"}"),
        (Anthropic, "{\"type\": \"content_block_start\"}\n{\"type\": \"content_block_start\"}"),
        (Bedrock, r#"contentBlockDelta {"contentBlockIndex": 0, "delta": {"toolUse": {"input": "{}"}}}"#),
        (OpenAiChat, r#"{"choices": [{"delta": {"content": "x"#),
    ] {
        assert_eq!(read(provider, body(provider, lines)).unwrap_err().kind(), Unreadable, "{lines}");
    }
}

/// The lines of a Gemini stream with these parts, one a line, and then `STOP`.
fn gemini(parts: &str) -> String {
    let chunks =
        parts.lines().map(|part| format!("{{\"candidates\": [{{\"content\": {{\"parts\": [{part}]}}}}]}}\n"));
    chunks.collect::<String>()
        + r#"{"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 5}}"#
}

#[test]
fn gemini_keeps_each_signature_on_its_own_part() {
    let parts = r#"{"text": "H", "thought": true}, {"text": "m.", "thought": true}
        {"text": "A"}
        {"text": "B", "thoughtSignature": "eA=="}
        {"text": "C"}, {"text": "D"}
        {"thoughtSignature": "eQ=="}
        {"functionCall": {"name": "f"}}"#;
    let streamed = assert_reads_as(
        Gemini,
        &(gemini(parts) + "\n" + r#"{"usageMetadata": {"candidatesTokenCount": 2}}"#),
        json!({"usageMetadata": {"promptTokenCount": 5, "candidatesTokenCount": 2},
            "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [
                {"text": "Hm.", "thought": true}, {"text": "A"}, {"text": "B", "thoughtSignature": "eA=="},
                {"text": "CD"}, {"thoughtSignature": "eQ=="}, {"functionCall": {"name": "f"}}]}}]}),
    );
    assert_eq!(streamed.reasoning(), "Hm.");
    let blocked = json!({"promptFeedback": {"blockReason": "SAFETY"}});
    assert_reads_as(Gemini, &blocked.to_string(), blocked.clone());
}

#[test]
fn gemini_joins_arguments_that_come_by_path() {
    let parts = r#"{"functionCall": {"name": "f", "willContinue": true}, "thoughtSignature": "eA=="}
        {"functionCall": {"partialArgs": [{"jsonPath": "$.to[0].city", "stringValue": "Ro", "willContinue": true}], "willContinue": true}}
        {"functionCall": {"partialArgs": [{"jsonPath": "$.to[0].city", "stringValue": "me\""}, {"jsonPath": "$.to[1]", "nullValue": null}], "willContinue": true}}
        {"functionCall": {"partialArgs": [{"jsonPath": "$['a.\\'b']", "boolValue": true}, {"jsonPath": "$.n", "numberValue": 18446744073709551617}], "willContinue": true}}"#;
    let streamed =
        read(Gemini, body(Gemini, &gemini(&format!("{parts}\n{{\"functionCall\": {{}}}}")))).unwrap();
    assert_eq!(
        streamed.arguments(),
        [r#"{"to":[{"city":"Rome\""},null],"a.'b":true,"n":18446744073709551617}"#]
    );
    assert_eq!(streamed.turn.messages[0]["parts"][0]["thoughtSignature"], "eA==");
    streamed.assert_deltas_add_up();

    assert_eq!(read(Gemini, body(Gemini, &gemini(parts))).unwrap_err().kind(), CutOff);
    for path in ["$.to[4000000000]".to_owned(), "$.n.x".to_owned(), format!("${}", ".a".repeat(999))] {
        let further = json!({"functionCall": {"partialArgs": [{"jsonPath": path, "numberValue": 1}]}});
        let error = read(Gemini, body(Gemini, &gemini(&format!("{parts}\n{further}")))).unwrap_err();
        assert_eq!(error.kind(), Unreadable);
    }
}

#[test]
fn bedrock_blocks_of_every_kind_are_assembled() {
    assert_reads_as(
        Bedrock,
        r#"contentBlockDelta {"contentBlockIndex": 0, "delta": {"reasoningContent": {"redactedContent": "YQ=="}}, "p": "abc"}
        contentBlockDelta {"contentBlockIndex": 0, "delta": {"reasoningContent": {"redactedContent": "Yg=="}}}
        contentBlockStart {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "s", "name": "search", "type": "server_tool_use"}}}
        contentBlockDelta {"contentBlockIndex": 1, "delta": {"toolUse": {"input": "{\"q\": 1}"}}}
        contentBlockStart {"contentBlockIndex": 2, "start": {"toolResult": {"toolUseId": "s"}}}
        contentBlockDelta {"contentBlockIndex": 2, "delta": {"toolResult": [{"text": "found"}]}}
        contentBlockDelta {"contentBlockIndex": 3, "delta": {"citation": {"title": "t"}}}
        contentBlockDelta {"contentBlockIndex": 3, "delta": {"text": "Cited."}}
        contentBlockStart {"contentBlockIndex": 4, "start": {"image": {"format": "png"}}}
        contentBlockDelta {"contentBlockIndex": 4, "delta": {"image": {"source": {"bytes": "YQ=="}}}}
        contentBlockDelta {"contentBlockIndex": 4, "delta": {"image": {"source": {"bytes": "Yg=="}}}}
        contentBlockStart {"contentBlockIndex": 5, "start": {"toolUse": {"toolUseId": "a", "name": "f"}}}
        metadata {"usage": {"inputTokens": 5}}
        messageStop {"stopReason": "tool_use"}"#,
        json!({"stopReason": "tool_use", "usage": {"inputTokens": 5}, "output": {"message": {"content": [
            {"reasoningContent": {"redactedContent": "YWI="}},
            {"toolUse": {"toolUseId": "s", "name": "search", "type": "server_tool_use", "input": {"q": 1}}},
            {"toolResult": {"toolUseId": "s", "content": [{"text": "found"}]}},
            {"citationsContent": {"content": [{"text": "Cited."}], "citations": [{"title": "t"}]}},
            {"image": {"format": "png", "source": {"bytes": "YWI="}}},
            {"toolUse": {"toolUseId": "a", "name": "f", "input": {}}}]}}}),
    );
}

#[test]
fn a_gemini_call_without_arguments_leaves_the_digits_of_the_others() {
    let parts = r#"{"functionCall": {"name": "pay", "args": {"wei":123456789012345678901}}}, {"functionCall": {"name": "ping"}}"#;
    let whole = format!(
        r#"{{"candidates": [{{"finishReason": "STOP", "content": {{"role": "model", "parts": [{parts}]}}}}]}}"#
    );
    let turn = crate::export(Gemini).read_text(&whole).unwrap();
    assert_eq!(turn.calls[0].arguments, r#"{"wei":123456789012345678901}"#);
}
