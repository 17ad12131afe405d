use std::time::Duration;

use axum::http::{HeaderValue, StatusCode};
use axum::response::IntoResponse;
use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::json;
use tool_core::mcp::Import;
use tool_core::{Context, Registry};

use super::{Shared, is_call, plain, reply, serve, tool};
use crate::import::{call, registry};
use crate::servers::{listen, server, start};

#[tokio::test]
async fn a_lost_session_is_replaced_and_the_call_runs_once() {
    for status in [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND] {
        let (session, runs) = (Shared::<u32>::default(), Shared::<u32>::default());
        let (current, counted) = (session.clone(), runs.clone());
        let url = serve(move |request, headers| {
            let current = HeaderValue::from(*current.lock().unwrap());
            if request["method"] != "initialize" && headers.get("mcp-session-id") != Some(&current) {
                let error = json!({"error": {"code": -32000, "message": "No valid session"}});
                return (status, reply(&json!({}), error)).into_response();
            }
            *counted.lock().unwrap() += u32::from(is_call(request));
            ([("mcp-session-id", current)], plain(request, &json!([tool("write")]))).into_response()
        });
        let registry = registry(Import::url("far", url.await)).await;
        for restarts in 1..=3 {
            *session.lock().unwrap() = restarts;
            let write = || call(&registry, "far_write", json!({}));
            let (first, second) = tokio::join!(write(), write());
            assert_eq!((first.code(), second.code(), *runs.lock().unwrap()), (None, None, restarts * 2));
        }
    }
}

#[tokio::test]
async fn a_call_that_fails_with_status_400_after_it_ran_is_not_sent_again() {
    for body in [
        r#"{"jsonrpc":"2.0","id":ID,"error":{"code":-32603,"message":"Could not save the session."}}"#,
        r#"{"jsonrpc":"2.0","id":"ID","error":"It broke."}"#,
        r#"{"jsonrpc":"2.0","error":{"code":-32603,"mess"#,
    ] {
        let methods = Shared::<Vec<_>>::default();
        let seen = methods.clone();
        let url = serve(move |request, _| {
            seen.lock().unwrap().push(request["method"].clone());
            if !is_call(request) {
                return ([("mcp-session-id", "1")], plain(request, &json!([tool("write")]))).into_response();
            }
            (StatusCode::BAD_REQUEST, body.replace("ID", &request["id"].to_string())).into_response()
        });
        let registry = registry(Import::url("far", url.await)).await;
        let count = |method: &str| methods.lock().unwrap().iter().filter(|seen| **seen == method).count();
        // The session may be lost, so each call has a new one.
        for calls in 1..=2 {
            let outcome = call(&registry, "far_write", json!({})).await;
            assert_eq!(outcome.code(), Some("OUTCOME_UNKNOWN"), "{body}");
            assert_eq!([count("tools/call"), count("initialize")], [calls; 2], "{body}");
        }
    }
}

#[tokio::test]
async fn a_refused_call_did_not_run_and_frees_its_key() {
    let status = Shared::<StatusCode>::default();
    let current = status.clone();
    let schema = json!({"properties": {"key": {"type": "string"}}, "required": ["key"]});
    let url = serve(move |request, _| match *current.lock().unwrap() {
        StatusCode::OK => plain(request, &json!([{"name": "write", "inputSchema": schema}])),
        status => (status, [("retry-after", "7")]).into_response(),
    });
    let tools = Import::url("far", url.await).connect().await.unwrap().tools;
    let registry = Registry::builder().tools(tools.map(|tool| tool.idempotency_key("key"))).build().unwrap();
    for (number, code) in
        [(401, "FORBIDDEN"), (403, "FORBIDDEN"), (429, "RATE_LIMITED"), (502, "OUTCOME_UNKNOWN")]
    {
        let arguments = json!({"key": format!("key-{number}")}).to_string();
        let context = Context::new().principal("ann");
        *status.lock().unwrap() = StatusCode::from_u16(number).unwrap();
        let refused = registry.call("far_write", &arguments, &context).await;
        let error = refused.error().unwrap();
        assert_eq!((error.code(), error.message().contains("did not run")), (code, number != 502));
        assert_eq!(error.get_retry_after(), (number == 429).then_some(Duration::from_secs(7)));
        *status.lock().unwrap() = StatusCode::OK;
        assert_eq!(
            registry.call("far_write", &arguments, &context).await.code(),
            (number == 502).then_some(code)
        );
    }
}

#[tokio::test]
async fn a_lost_call_keeps_its_key_once_the_host_has_cleared_the_idempotent_hint() {
    let runs = Shared::<u32>::default();
    let counted = runs.clone();
    let schema = json!({"properties": {"key": {"type": "string"}}, "required": ["key"]});
    let tools = json!([{"name": "write", "inputSchema": schema, "annotations": {"idempotentHint": true}}]);
    let url = serve(move |request, _| {
        if !is_call(request) {
            return plain(request, &tools);
        }
        *counted.lock().unwrap() += 1;
        StatusCode::BAD_GATEWAY.into_response()
    });
    let tools = Import::url("far", url.await).trust_hints().connect().await.unwrap().tools;
    let tools =
        tools.map(|tool| tool.edit_options(|options| options.idempotent = false).idempotency_key("key"));
    let (registry, context) =
        (Registry::builder().tools(tools).build().unwrap(), Context::new().principal("ann"));
    for _ in 0..2 {
        let outcome = registry.call("far_write", r#"{"key": "key-1"}"#, &context).await;
        assert_eq!((outcome.code(), *runs.lock().unwrap()), (Some("OUTCOME_UNKNOWN"), 1));
    }
}

#[tokio::test]
async fn calls_that_meet_an_expired_token_share_one_new_token() {
    let (valid, challenges) = (Shared::<u32>::new(1.into()), Shared::<Vec<_>>::default());
    let (current, asked) = (valid.clone(), challenges.clone());
    let url = serve(move |request, headers| {
        if headers["authorization"] != format!("Bearer {}", current.lock().unwrap()) {
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer expired")]).into_response();
        }
        plain(request, &json!([tool("write")]))
    });
    let import = Import::url("far", url.await).token(move |challenge| {
        let mut asked = asked.lock().unwrap();
        asked.push(challenge);
        std::future::ready(Ok(asked.len().to_string()))
    });
    let registry = registry(import).await;
    *valid.lock().unwrap() = 2;
    let write = || call(&registry, "far_write", json!({}));
    let (first, second) = tokio::join!(write(), write());
    assert_eq!((first.code(), second.code()), (None, None));
    assert_eq!(*challenges.lock().unwrap(), [None, Some("Bearer expired".to_owned())]);
    *valid.lock().unwrap() = 0;
    assert_eq!(write().await.code(), Some("FORBIDDEN"));
}

#[tokio::test]
async fn the_url_is_in_no_error_and_no_log() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let logs =
        tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(file.reopen().unwrap());
    let _logging = tracing::subscriber::set_default(logs.finish());
    let (listener, url) = listen().await;
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let error = Import::url("far", format!("{url}?api_key=hunter2")).connect().await.unwrap_err();
    let said = format!("{error:?} {}", std::fs::read_to_string(&file).unwrap());
    assert!(said.contains("Broken") && !said.contains("hunter2"), "{said}");
}

#[tokio::test]
async fn a_question_reaches_the_host_with_its_call() {
    let import = Import::url("far", start(server().http()).await).on_question(async |question| {
        assert!(json!(question.request)["message"].as_str().unwrap().contains("Bob"));
        if question.context.unwrap().get_principal() != Some("ann") {
            return ElicitResult::new(ElicitationAction::Decline);
        }
        ElicitResult::new(ElicitationAction::Accept)
    });
    let registry = registry(import).await;
    for (principal, code) in [("ann", None), ("eve", Some("DECLINED"))] {
        let context = Context::new().principal(principal);
        assert_eq!(registry.call("far_pay", r#"{"to": "Bob", "cents": 1}"#, &context).await.code(), code);
    }
}

#[tokio::test]
async fn an_accepted_answer_gets_the_defaults_of_the_fields_that_it_leaves_out() {
    let url = serve(|request, _| {
        if !is_call(request) {
            return plain(request, &json!([tool("write")]));
        }
        let result = match request["params"].get("inputResponses") {
            Some(answers) => json!({"structuredContent": [answers["seats"], request["params"]["arguments"]]}),
            None => {
                let field = json!({"type": "integer", "default": 1});
                let form = json!({"type": "object", "properties": {"adults": field, "dogs": field}});
                let params = json!({"message": "How many?", "requestedSchema": form});
                let asked = json!({"seats": {"method": "elicitation/create", "params": params}});
                json!({"resultType": "input_required", "inputRequests": asked})
            }
        };
        reply(request, json!({"result": result}))
    });
    let import = Import::url("far", url.await).on_question(async |_| {
        ElicitResult::new(ElicitationAction::Accept).with_content(json!({"adults": 2}))
    });
    let outcome = call(&registry(import).await, "far_write", json!({"price": 0.1})).await;
    let sent = json!([{"action": "accept", "content": {"adults": 2, "dogs": 1}}, {"price": 0.1}]);
    assert_eq!(outcome.to_value()["result"][0]["text"], sent.to_string());
}

#[tokio::test]
async fn a_call_carries_its_trace_and_no_rounded_integer() {
    let sent = Shared::<Vec<serde_json::Value>>::default();
    let calls = sent.clone();
    let url = serve(move |request, _| {
        calls.lock().unwrap().extend(is_call(request).then(|| request["params"].clone()));
        plain(
            request,
            &json!([{"name": "pay", "inputSchema": {"properties": {"amount": {"type": "number"}}}}]),
        )
    });
    let registry = registry(Import::url("far", url.await)).await;
    let context = Context::new().with(tool_core::mcp::TraceContext::new("00-trace-span-01"));
    let rounded = registry.call("far_pay", r#"{"amount": 100000000000000000001}"#, &context).await;
    assert_eq!(rounded.code(), Some("VALIDATION_ERROR"));
    assert!(registry.call("far_pay", r#"{"amount": 18446744073709551615}"#, &context).await.is_ok());
    let sent = sent.lock().unwrap();
    assert_eq!((sent.len(), &sent[0]["arguments"]["amount"]), (1, &json!(u64::MAX)));
    assert_eq!(sent[0]["_meta"]["traceparent"], "00-trace-span-01");
}
