//! Failures that a provider reports: by status, under HTTP 200, and inside a stream.

use std::time::Duration;

use serde_json::json;
use tool_core::provider::Provider::*;
use tool_core::provider::ProviderError;
use tool_core::provider::ProviderErrorKind::{self, *};
use tool_core_tests::streams::{self, frame};

use crate::script::response;
use crate::{export, read};

const LIMITED: ProviderErrorKind = RateLimited { retry_after: None };

#[test]
fn an_error_anywhere_in_a_stream_ends_it_with_its_message() {
    let data = |json: &str| format!("data: {json}\n\n").into_bytes();
    let exception =
        |name| frame(&[(":message-type", "exception"), (":exception-type", name)], r#"{"message": "Oh"}"#);
    for (provider, event, kind) in [
        (OpenAiChat, data(r#"{"error": {"message": "Oh", "type": "server_error"}}"#), Overloaded),
        (OpenAiChat, data(r#"{"error": "Oh"}"#), Overloaded),
        (OpenAiChat, data(r#"{"object": "error", "message": "Oh", "code": 400}"#), Refused),
        (OpenAiChat, data(r#"{"choices": [{"error": {"message": "Oh", "code": 429}}]}"#), LIMITED),
        (OpenAiChat, data(r#"{"choices": [], "x_groq": {"error": "Oh"}}"#), Overloaded),
        (OpenAiChat, b"error: {\"code\": 400, \"message\": \"Oh\"}\n\n".to_vec(), Refused),
        (
            OpenAiResponses,
            data(r#"{"type": "error", "code": "rate_limit_exceeded", "message": "Oh"}"#),
            LIMITED,
        ),
        (OpenAiResponses, data(r#"{"error": {"message": "Oh", "code": 500}}"#), Overloaded),
        (
            OpenAiResponses,
            data(
                r#"{"type": "response.failed", "response": {"error": {"code": "context_length_exceeded", "message": "Oh"}}}"#,
            ),
            ContextTooLong,
        ),
        (
            Anthropic,
            data(r#"{"type": "error", "error": {"type": "overloaded_error", "message": "Oh"}}"#),
            Overloaded,
        ),
        (Anthropic, b"event: error\ndata: Oh\n\n".to_vec(), Overloaded),
        (Gemini, data(r#"{"error": {"code": 503, "message": "Oh"}}"#), Overloaded),
        (
            Gemini,
            b"{\n  \"error\": {\n    \"code\": 429,\n    \"message\": \"Oh\"\n  }\n}\n".to_vec(),
            LIMITED,
        ),
        (Bedrock, exception("throttlingException"), LIMITED),
        (Bedrock, exception("validationException"), Refused),
        (Bedrock, exception("modelStreamErrorException"), Overloaded),
        (
            Bedrock,
            frame(&[(":message-type", "error"), (":error-code", "X"), (":error-message", "Oh")], ""),
            Overloaded,
        ),
        (Bedrock, br#"{"message": "Oh"}"#.to_vec(), Overloaded),
    ] {
        let whole = response(provider, "t", &[("cancel", json!({"only": 7}))]);
        let chunks = streams::chunks(provider, &streams::events(provider, &whole));
        for position in 0..=chunks.len() {
            let body = [chunks[..position].concat(), event.clone(), chunks[position..].concat()].concat();
            let error = read(provider, body).unwrap_err();
            assert_eq!((error.kind(), error.message()), (kind, Some("Oh")), "{}", event.escape_ascii());
        }
    }
}

#[test]
fn an_error_beside_an_answer_is_not_lost() {
    let message = json!({"role": "assistant", "content": "Half"});
    for (whole, said) in [
        (
            json!({"choices": [{"message": message, "finish_reason": "error", "error": {"message": "Oh"}}]}),
            Some("Oh"),
        ),
        (
            json!({"choices": [{"message": message, "finish_reason": null}], "error": {"message": "Oh"}}),
            Some("Oh"),
        ),
        (json!({"choices": [{"message": message, "finish_reason": "error"}]}), None),
    ] {
        let error = export(OpenAiChat).read(&whole).unwrap_err();
        assert_eq!((error.kind(), error.message()), (Overloaded, said));
    }
    let body = "data: {\"choices\": [{\"finish_reason\": \"error\"}]}\n\ndata: [DONE]\n\n";
    assert_eq!(read(OpenAiChat, body).unwrap_err().kind(), Overloaded);
}

#[test]
fn a_status_and_its_body_give_the_kind() {
    let gemini_wait = RateLimited { retry_after: Some(Duration::from_millis(1500)) };
    for (status, body, kind) in [
        (529, r#"{"error": {"type": "overloaded_error", "message": "Overloaded"}}"#, Overloaded),
        (502, "<html>Bad gateway</html>", Overloaded),
        (429, "", LIMITED),
        (429, r#"[{"error": {"message": "x", "details": [{}, {"retryDelay": "1.5s"}]}}]"#, gemini_wait),
        (429, r#"{"error": {"details": [{"retryDelay": "-1s"}]}}"#, LIMITED),
        (429, r#"{"error": {"code": "insufficient_quota", "message": "x"}}"#, Refused),
        (401, r#"{"error": {"type": "authentication_error", "message": "x"}}"#, Refused),
        (307, "", Refused),
        (
            400,
            r#"{"error": {"code": "context_length_exceeded", "type": "invalid_request_error"}}"#,
            ContextTooLong,
        ),
        (400, r#"{"error": {"code": 400, "type": "exceed_context_size_error"}}"#, ContextTooLong),
        (
            400,
            r#"{"error": {"type": "invalid_request_error", "message": "prompt is too long: 9 > 8"}}"#,
            ContextTooLong,
        ),
        (400, r#"{"message": "Input is too long for requested model."}"#, ContextTooLong),
    ] {
        let error = ProviderError::from_http(status, None, body.as_bytes());
        assert_eq!((error.kind(), error.status()), (kind, Some(status)), "{body}");
    }
}

#[test]
fn the_providers_text_is_kept_whole_and_printed_safely() {
    let said = format!("\u{1b}[2J`\n{}", "x".repeat(9000));
    let error =
        ProviderError::from_http(500, None, json!({"error": {"message": said}}).to_string().as_bytes());
    assert_eq!(error.message(), Some(&*said));
    let shown = error.to_string();
    assert!(
        shown.starts_with(r"the provider answered with HTTP 500: `\u001b[2J'\nxx") && shown.len() < 600,
        "{shown}"
    );
}
