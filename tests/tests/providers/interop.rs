//! Whole conversations, checked by the providers' own Python SDKs.

use std::process::Command;

use serde_json::{Value, json};
use tool_core::agent::{Agent, Conversation, Stop};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::ToolChoice;
use tool_core::search::search_tools;
use tool_core::{Context, Registry, tools};
use tool_core_tests::zoo;

use crate::content::{every_kind, show};
use crate::script::{ended, response};

/// Each request and response of one conversation.
async fn converse(provider: Provider, is_strict: bool) -> Vec<Value> {
    let builder = Registry::builder().state(every_kind()).tools(tools![show]).tools(zoo::tools());
    // The plain conversation also has the model search, and a step with fewer tools.
    let builder = builder.tools((!is_strict).then(search_tools));
    let agent =
        Agent::new(builder.build().unwrap().view(&Context::new())).always_offer(["unit_enum", "show"]);
    let agent = agent.each_step(|step| {
        if step.number == 3 {
            step.view = step.view.clone().names(["anything"]);
        }
        step.choice = match step.number {
            0 => ToolChoice::Required,
            1 => ToolChoice::Tool("show".into()),
            2 | 3 => ToolChoice::Auto,
            _ => ToolChoice::None,
        }
    });
    let agent = if is_strict { agent.strict() } else { agent };
    let too_long = match provider {
        OpenAiChat => "length",
        OpenAiResponses => "max_output_tokens",
        Gemini => "MAX_TOKENS",
        _ => "max_tokens",
    };
    let speed = |speed| ("unit_enum", json!({"value": speed}));
    let mut script = [
        response(
            provider,
            "a",
            &[speed("slow"), speed("warp"), ("search_tools", json!({"query": "anything"}))],
        ),
        response(provider, "b", &[("show", json!({})), ("show", json!({}))]),
        ended(provider, response(provider, "c", &[speed("slow")]), json!(too_long)),
        response(provider, "d", &[("anything", json!({"value": {"$ref": u64::MAX}}))]),
        response(provider, "e", &[]),
    ]
    .into_iter();
    let mut conversation = Conversation::for_model(provider, "m");
    conversation.set_system_prompt("Be brief.");
    conversation.set_max_output_tokens(1024);
    conversation.thread_mut().set_cache_tools(true);
    conversation.say("Go.");
    let mut exchanges = Vec::new();
    let send = |request| {
        let response = script.next().unwrap();
        exchanges.push(json!({"provider": provider, "request": request, "response": response}));
        async { Ok::<_, String>(response) }
    };
    assert!(matches!(agent.run(&mut conversation, send).await.unwrap(), Stop::Answered(_)));
    assert_eq!(exchanges.len(), 5);
    exchanges
}

/// What the SDKs find wrong with each exchange, or null.
fn verdicts(exchanges: &[Value]) -> Vec<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!(exchanges).to_string()).unwrap();
    let python =
        std::env::var_os("INTEROP_PYTHON").expect("set INTEROP_PYTHON to a Python that has the SDKs");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/interop/check_providers.py");
    let output = Command::new(python).arg(script).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// `exchange` with the last `right` of one side replaced by `wrong`.
fn spoilt(exchange: &Value, side: &str, right: &str, wrong: &str) -> Value {
    let text = exchange[side].to_string();
    let (before, after) = text.rsplit_once(right).unwrap_or_else(|| panic!("no {right} in {text}"));
    let mut spoilt = exchange.clone();
    spoilt[side] = serde_json::from_str(&[before, wrong, after].concat()).unwrap();
    spoilt
}

#[tokio::test]
#[ignore = "needs the providers' Python SDKs"]
async fn the_official_sdks_accept_whole_conversations_and_refuse_spoilt_ones() {
    let (mut right, mut wrong) = (Vec::new(), Vec::new());
    // An optional key and a value, both deep inside lists, and a key that a response must have.
    for (provider, key, value, needed) in [
        (OpenAiChat, "\"filename\"", "\"mp3\"", "\"finish_reason\""),
        (OpenAiResponses, "\"filename\"", "\"input_image\"", "\"call_id\""),
        (Anthropic, "\"is_error\"", "\"image/png\"", "\"signature\""),
        (Gemini, "\"mimeType\"", "\"NONE\"", "\"args\""),
        (Bedrock, "\"status\"", "\"png\"", "\"toolUseId\""),
    ] {
        right.extend(converse(provider, false).await);
        right.extend(converse(provider, true).await);
        let [.., earlier, last] = &right[..] else { unreachable!() };
        wrong.push(spoilt(last, "request", key, "\"bogus\""));
        wrong.push(spoilt(last, "request", value, "\"bogus\""));
        wrong.push(spoilt(earlier, "response", needed, "\"bogus\""));
    }
    let verdicts = verdicts(&[&right[..], &wrong[..]].concat());
    assert_eq!(verdicts.len(), right.len() + wrong.len());
    for (at, (exchange, verdict)) in right.iter().chain(&wrong).zip(verdicts).enumerate() {
        assert_eq!(verdict.is_null(), at < right.len(), "exchange {at}, {}: {verdict}", exchange["provider"]);
    }
}
