//! What a thread sends from step to step, and after a refusal.

use serde_json::{Value, json};
use tool_core::agent::{Agent, Conversation, Stop};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{ProviderError, Server, Thread, ToolChoice};
use tool_core::search::search_tools;
use tool_core::{Content, Context, Registry, View, tools};

use crate::content::show;
use crate::echoes::png;
use crate::script::{ended, items, response};
use crate::server::{callable, check, listed, signature_of, signed_response};
use crate::support::echo;

fn office(has_search: bool) -> View {
    let plain = ["apple", "brick", "cloud"].map(|name| echo(name, json!({})));
    let builder =
        Registry::builder().state(Content::from_iter([png(2001, 1)])).tools(tools![show]).tools(plain);
    builder.tools(has_search.then(search_tools)).build().unwrap().view(&Context::new())
}

fn thread(provider: Provider) -> Thread {
    let mut thread = Thread::new(provider, json!({"model": "m"})).unwrap();
    thread.say("Hello");
    thread
}

fn request(thread: &mut Thread, view: &View, choice: ToolChoice) -> Value {
    let offered = thread.shortlist(view.clone(), |_| false);
    thread.prepare(view, &offered, &choice).unwrap().request.to_value()
}

/// Makes a request that the strict server accepts, has the model answer with `calls`, and gives the request.
async fn step(thread: &mut Thread, whole: &View, narrowed: &View, calls: &[(&str, Value)]) -> Value {
    let (provider, id) = (thread.provider(), format!("t{}", thread.history().len()));
    let offered = thread.shortlist(narrowed.clone(), |_| false);
    let next = thread.prepare(whole, &offered, &ToolChoice::Auto).unwrap();
    let request = next.request.to_value();
    check(provider, &request).unwrap();
    let turn = next.export.read(&signed_response(provider, &request, &id, calls)).unwrap();
    let batch = next.callable.call_batch(turn.calls).await;
    assert!(batch.outcomes().iter().all(|outcome| outcome.is_ok()), "{batch:?}");
    thread.add_turn(whole, turn.messages, batch.calls().iter().zip(batch.outcomes()));
    request
}

fn call(name: &str) -> [(&str, Value); 1] {
    [(name, json!({}))]
}

fn search(query: &str) -> [(&str, Value); 1] {
    [("search_tools", json!({"query": query, "limit": 1}))]
}

fn thinking(request: &Value) -> usize {
    items(&request["messages"]).iter().filter_map(|message| signature_of(&message["content"][0])).count()
}

fn refusal(status: u16, message: &str) -> ProviderError {
    ProviderError::from_http(status, None, json!({"error": {"message": message}}).to_string().as_bytes())
}

#[tokio::test]
async fn searches_change_neither_the_list_nor_earlier_messages() {
    for provider in [Anthropic, OpenAiResponses] {
        let (view, mut thread) = (office(true), thread(provider));
        let mut last = step(&mut thread, &view, &view, &search("apple")).await;
        for calls in [search("brick"), call("apple"), search("apple"), call("brick")] {
            thread = serde_json::from_value(json!(thread)).unwrap();
            let next = step(&mut thread, &view, &view, &calls).await;
            assert_eq!(next["tools"].to_string(), last["tools"].to_string());
            assert!(
                items(&next[provider.history_field()]).starts_with(items(&last[provider.history_field()]))
            );
            last = next;
        }
        assert_eq!(callable(&last), ["apple", "brick", "search_tools"]);
        assert_eq!(thinking(&last), if provider == Anthropic { 4 } else { 0 });
    }
}

#[tokio::test]
async fn narrowing_keeps_the_list_where_there_are_allowed_lists() {
    for (provider, server, count) in [
        (OpenAiChat, Server::Official, 4),
        (OpenAiResponses, Server::Official, 4),
        (Gemini, Server::Official, 4),
        (OpenAiChat, Server::Compatible, 1),
        (Anthropic, Server::Official, 1),
    ] {
        let (view, mut thread) = (office(false), thread(provider));
        thread.set_target(server);
        let first = step(&mut thread, &view, &view, &call("apple")).await;
        let second = step(&mut thread, &view, &view.clone().names(["brick"]), &call("brick")).await;
        assert_eq!((callable(&second), listed(&second).len()), (vec!["brick"], count));
        assert_eq!(first["tools"] == second["tools"], count == 4);
    }
}

#[test]
fn a_tool_that_the_caller_has_no_scope_for_is_not_even_listed() {
    let registry = crate::support::registry([
        echo("open", json!({})),
        echo("secret", json!({})).scopes(["admin"]),
        search_tools(),
    ]);
    let whole = registry.view(&Context::new().scopes(["admin"]));
    for &provider in Provider::ALL {
        let request = thread(provider)
            .prepare(&whole, &registry.view(&Context::new()), &ToolChoice::Auto)
            .unwrap()
            .request
            .to_value();
        assert!(!request.to_string().contains("secret"), "{request}");
    }
}

#[tokio::test]
async fn thinking_stays_until_what_it_is_bound_to_changes() {
    type Edit = fn(&mut Thread);
    let edits: [(Edit, usize); 5] = [
        (
            |thread| {
                thread
                    .history_mut()
                    .push(json!({"role": "user", "content": [{"type": "text", "text": "More"}]}))
            },
            2,
        ),
        (|thread| thread.history_mut()[2]["content"][0]["cache_control"] = json!({"type": "ephemeral"}), 2),
        (|thread| drop(thread.settings_mut().insert("max_tokens".into(), json!(9))), 2),
        (|thread| drop(thread.settings_mut().insert("system".into(), json!("Be brief."))), 0),
        (|thread| drop(thread.history_mut().drain(..2)), 0),
    ];
    for (edit, left) in edits {
        let (view, mut thread) = (office(false), thread(Anthropic));
        step(&mut thread, &view, &view, &call("apple")).await;
        step(&mut thread, &view, &view, &call("apple")).await;
        edit(&mut thread);
        assert_eq!(thinking(&request(&mut thread, &view, ToolChoice::Auto)), left);
    }
}

#[tokio::test]
async fn a_conversation_on_the_server_is_sent_only_what_is_new() {
    let (view, mut thread) = (office(false), thread(OpenAiResponses));
    thread.settings_mut().insert("conversation".into(), json!("conv_1"));
    step(&mut thread, &view, &view, &call("apple")).await;
    thread.say("And?");
    assert_eq!(request(&mut thread, &view, ToolChoice::Auto)["input"], json!(thread.history()[4..]));
    assert_eq!(thread.history()[4]["type"], "function_call_output");
}

#[tokio::test]
async fn large_images_go_once_claude_has_over_twenty() {
    let (view, mut thread) = (office(false), thread(Anthropic));
    let mut counts = Vec::new();
    for _ in 0..22 {
        counts.push(
            step(&mut thread, &view, &view, &call("show")).await.to_string().matches("image/png").count(),
        );
    }
    assert_eq!(counts[20..], [20, 0]);
}

#[tokio::test]
async fn refused_media_is_taken_out_newest_first_and_comes_back_if_that_did_not_help() {
    for &provider in Provider::ALL {
        let (view, mut thread) = (office(false), thread(provider));
        step(&mut thread, &view, &view, &call("show")).await;
        step(&mut thread, &view, &view, &call("show")).await;
        let before = request(&mut thread, &view, ToolChoice::Auto);
        for unrelated in [
            refusal(500, "Retry immediately, or see the documentation."),
            refusal(401, "No image for you."),
            refusal(429, "Too many images."),
        ] {
            assert!(!thread.recover(&unrelated));
        }
        for left in [1, 0] {
            assert!(thread.recover(&refusal(400, "invalid message format")));
            let sent = request(&mut thread, &view, ToolChoice::Auto);
            check(provider, &sent).unwrap();
            assert_eq!(
                [
                    sent.to_string().matches("iVBOR").count(),
                    sent.to_string().matches("left out here").count()
                ],
                [left, 2 - left]
            );
        }
        assert!(!thread.recover(&refusal(400, "invalid message format")));
        assert_eq!(request(&mut thread, &view, ToolChoice::Auto), before);
    }
}

#[tokio::test]
async fn an_agent_goes_on_after_a_refusal_of_media_or_a_malformed_call() {
    let no_images =
        json!({"error": {"code": 500, "message": "image input is not supported", "type": "server_error"}});
    let malformed =
        json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": "Bad call"}]});
    for (provider, failures, is_answered) in [
        (OpenAiChat, vec![no_images], true),
        (Bedrock, vec![ended(Bedrock, response(Bedrock, "m", &[]), json!("malformed_tool_use"))], true),
        (Gemini, vec![malformed.clone(); 2], true),
        (Gemini, vec![malformed; 3], false),
    ] {
        let mut script = [response(provider, "a", &call("show"))]
            .into_iter()
            .chain(failures)
            .chain([response(provider, "b", &[])]);
        let mut conversation = Conversation::new(provider, json!({})).unwrap();
        conversation.say("Hello");
        let send = |_| std::future::ready(script.next().ok_or("no more"));
        match Agent::new(office(false)).run(&mut conversation, send).await {
            Ok(stop) => assert!(is_answered && matches!(stop, Stop::Answered(_))),
            Err(error) => assert!(!is_answered && error.to_string().contains("Bad call"), "{error}"),
        }
    }
}

#[tokio::test]
async fn a_model_that_cannot_be_forced_is_asked_and_only_the_chosen_tool_runs() {
    let (view, mut thread, choice) = (office(false), thread(Anthropic), ToolChoice::Tool("apple".into()));
    assert_eq!(request(&mut thread, &view, choice.clone())["tool_choice"]["type"], "tool");
    assert!(
        thread.recover(&refusal(
            400,
            r#"tool_choice: type "tool" and "any" are not supported for this model."#
        ))
    );
    request(&mut thread, &view, choice.clone());
    let next = thread.prepare(&view, &view, &choice).unwrap();
    assert_eq!(next.request.fields()["tool_choice"]["type"], "auto");
    assert_eq!(next.callable.call("brick", "{}").await.code(), Some("UNKNOWN_TOOL"));
    assert_eq!(thread.history()[1..], [Anthropic.user_message("Call the tool `apple` now.")]);

    thread.settings_mut()["model"] = json!("another");
    assert_eq!(request(&mut thread, &view, choice)["tool_choice"]["type"], "tool");
}

#[tokio::test]
async fn a_server_that_lacks_a_feature_gets_requests_without_it() {
    for (provider, message, feature) in [
        (Anthropic, "tools.0.defer_loading: Extra inputs are not permitted", "defer_loading"),
        (Anthropic, "Unknown block type tool_reference", "tool_reference"),
        (Anthropic, "Invalid `signature` in `thinking` block", "signature"),
        (OpenAiResponses, "Invalid value: 'additional_tools'", "additional_tools"),
        (OpenAiResponses, "The encrypted content could not be verified.", "encrypted_content"),
    ] {
        let (view, mut thread) = (office(true), thread(provider));
        step(&mut thread, &view, &view, &search("apple")).await;
        assert!(request(&mut thread, &view, ToolChoice::Auto).to_string().contains(feature));
        assert!(thread.recover(&refusal(400, message)));
        assert!(
            !step(&mut thread, &view, &view, &call("apple")).await.to_string().contains(feature),
            "{feature}"
        );
    }
}

#[tokio::test]
async fn a_model_that_takes_no_words_after_results_gets_a_turn_between_them() {
    for (provider, message) in [
        (Bedrock, "Conversation blocks and tool result blocks cannot be provided in the same turn."),
        (OpenAiChat, "Unexpected role 'user' after role 'tool'"),
    ] {
        let (view, mut thread) = (office(false), thread(provider));
        step(&mut thread, &view, &view, &call("apple")).await;
        thread.say("And?");
        assert!(thread.recover(&refusal(400, message)));
        let sent = request(&mut thread, &view, ToolChoice::Auto);
        assert_eq!([&sent["messages"][3]["role"], &sent["messages"][4]["role"]], ["assistant", "user"]);
    }
}

#[test]
fn settings_that_a_provider_asks_for_are_added() {
    let (view, mut gemini, mut anthropic) = (office(false), thread(Gemini), thread(Anthropic));
    assert!(gemini.recover(&refusal(400, "Please enable tool_config.include_server_side_tool_invocations")));
    assert_eq!(
        request(&mut gemini, &view, ToolChoice::Auto)["toolConfig"]["includeServerSideToolInvocations"],
        true
    );

    let mut body = response(Anthropic, "t", &[]);
    body["container"] = json!({"id": "box"});
    anthropic.keep_container(&view.export(Anthropic).read(&body).unwrap());
    assert_eq!(request(&mut anthropic, &view, ToolChoice::Auto)["container"], "box");
    assert!(
        anthropic.recover(&refusal(404, "Container not found"))
            && !anthropic.settings().contains_key("container")
    );
}

#[test]
fn a_saved_conversation_of_version_one_is_a_thread() {
    let thread: Thread = serde_json::from_str(include_str!("../../fixtures/conversation-v1.json")).unwrap();
    assert_eq!(
        (thread.provider(), thread.found(), thread.history().len()),
        (OpenAiChat, &["mail".to_owned()][..], 1)
    );
}

#[tokio::test]
async fn media_comes_back_if_the_connection_breaks_before_a_remedy_has_helped() {
    let view = office(false);
    let mut conversation = Conversation::new(Anthropic, json!({})).unwrap();
    *conversation.thread_mut() = thread(Anthropic);
    step(conversation.thread_mut(), &view, &view, &call("show")).await;
    let refused = json!({"type": "error", "error": {"type": "invalid_request_error", "message": "invalid message format"}});
    let (mut answers, mut had_image) = (vec![Err("offline"), Ok(refused)], Vec::new());
    let send = |request: Value| {
        had_image.push(request.to_string().contains("iVBOR"));
        std::future::ready(answers.pop().unwrap())
    };
    Agent::new(view).run(&mut conversation, send).await.unwrap_err();
    assert_eq!(had_image, [true, false]);
    assert!(json!(conversation).to_string().contains("iVBOR"));
}
