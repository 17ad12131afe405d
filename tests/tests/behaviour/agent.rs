use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use tool_core::agent::{Agent, AgentError, Conversation, Reply, ScriptedModel, Stop};
use tool_core::json::text::chain;
use tool_core::provider::{Provider, ToolChoice};
use tool_core::{CancellationToken, Context};

use crate::scripted::{Model, Ran, answer, calling, calls, conversation, hello, outline, steps};
use crate::support::{echo, registry};

fn agent_as(context: Context) -> (Agent, Ran) {
    let ran = Ran::default();
    let tools = [
        ran.tool("read").read_only(),
        ran.tool("look").read_only(),
        ran.tool("write"),
        ran.tool("mail"),
        ran.tool("finish").ends_turn(),
    ];
    (Agent::new(registry(tools).view(&context)), ran)
}

fn agent() -> (Agent, Ran) {
    agent_as(Context::new())
}

#[tokio::test(start_paused = true)]
async fn reads_run_together_and_every_call_gets_its_result_in_order() {
    for &provider in Provider::ALL {
        let (mut conversation, start) = (hello(provider), Instant::now());
        let model =
            ScriptedModel::new([calling(&["read", "look", "nothing", "write"]), Reply::text("Done.")]);
        let stop = agent().0.run(&mut conversation, &model).await.unwrap();
        assert!(matches!(stop, Stop::Answered(text) if text == "Done."));
        assert_eq!(start.elapsed(), Duration::from_secs(2));
        assert_eq!(
            steps(&conversation),
            ["user", "read: ok", "look: ok", "nothing: UNKNOWN_TOOL", "write: ok", "assistant"]
        );
        let [first, second] = &model.requests()[..] else { panic!("not two requests") };
        assert_eq!(
            second.body[provider.history_field()],
            json!(conversation.history().split_last().unwrap().1)
        );
        assert_eq!(second.body["model"], "m");
        for field in ["tools", "toolConfig"] {
            assert_eq!(first.body[field].to_string(), second.body[field].to_string());
        }
    }
}

/// A response with reasoning and a call to `read`, and the part of it that must be sent back.
fn reasoned_call(provider: Provider) -> (Value, Vec<Value>) {
    match provider {
        Provider::OpenAiChat => {
            let mut response = calls(&["read { }"]);
            let message = &mut response["choices"][0]["message"];
            message["reasoning_content"] = json!("Hm.");
            message["tool_calls"][0]["extra_content"] = json!({"google": {"thought_signature": "c2ln"}});
            let echoed = vec![message.clone()];
            (response, echoed)
        }
        Provider::OpenAiResponses => {
            let items = vec![
                json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"}),
                json!({"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "read", "arguments": "{ }"}),
            ];
            (json!({"status": "completed", "output": items}), items)
        }
        Provider::Anthropic => {
            let content = json!([
                {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"},
                {"type": "tool_use", "id": "c1", "name": "read", "input": {}},
            ]);
            let echoed = vec![json!({"role": "assistant", "content": content})];
            (json!({"stop_reason": "tool_use", "content": content}), echoed)
        }
        Provider::Gemini => {
            let part = json!({"functionCall": {"name": "read", "args": {}}, "thoughtSignature": "c2ln"});
            let content = json!({"role": "model", "parts": [part]});
            (json!({"candidates": [{"finishReason": "STOP", "content": content}]}), vec![content])
        }
        Provider::Bedrock => {
            let message = json!({"role": "assistant", "content": [
                {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}},
                {"toolUse": {"toolUseId": "c1", "name": "read", "input": {}}},
            ]});
            (json!({"stopReason": "tool_use", "output": {"message": message}}), vec![message])
        }
        _ => panic!("no response for {provider:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn the_assistants_turn_is_echoed_untouched() {
    for &provider in Provider::ALL {
        let ((agent, ran), (response, echoed)) = (agent(), reasoned_call(provider));
        let mut conversation = Conversation::new(provider, json!({})).unwrap();
        conversation.say("Hello");
        let mut model = Model::new([response.clone(), response]);
        agent.max_steps(2).run(&mut conversation, model.send()).await.unwrap();
        let sent = model.requests[1][provider.history_field()].as_array().unwrap();
        assert_eq!(json!(sent[1..sent.len() - 1]).to_string(), json!(echoed).to_string());
        assert_eq!(ran.names(), ["read", "read"], "{provider:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn bedrock_gets_alternating_roles_and_nobody_gets_a_blank_message() {
    let agent = agent().0.max_steps(1);
    let mut conversation = Conversation::new(Provider::Bedrock, json!({"messages": null})).unwrap();
    let mut model = Model::new(vec![reasoned_call(Provider::Bedrock).0; 2]);
    for said in [["Hello", "Anyone?"], [" \n", "Go on."]] {
        said.iter().for_each(|text| conversation.say(text));
        agent.run(&mut conversation, model.send()).await.unwrap();
    }
    let [first, _, last] = &model.requests[1]["messages"].as_array().unwrap()[..] else { panic!() };
    assert_eq!(first["content"], json!([{"text": "Hello"}, {"text": "Anyone?"}]));
    assert!(last["content"][0]["toolResult"].is_object());
    assert_eq!(last["content"].as_array().unwrap()[1..], [json!({"text": "Go on."})]);
}

#[test]
fn a_request_of_the_wrong_shape_is_refused() {
    let refusal = |request| Conversation::new(Provider::Gemini, request).unwrap_err().to_string();
    assert_eq!(refusal(json!([])), "a request must be a JSON object");
    assert_eq!(refusal(json!({"contents": 1})), "the request's `contents` must be an array");
}

#[tokio::test(start_paused = true)]
async fn the_step_limit_leaves_no_call_unanswered_and_the_next_run_starts_afresh() {
    let (agent, mut conversation) = (agent().0.max_steps(2), conversation());
    let model = ScriptedModel::new(vec![calling(&["read"]); 9]);
    for requests in [2, 4] {
        assert!(matches!(agent.run(&mut conversation, &model).await, Ok(Stop::StepLimit)));
        assert_eq!(model.requests().len(), requests);
        assert_eq!(steps(&conversation).last().unwrap(), "read: ok");
    }
}

#[tokio::test(start_paused = true)]
async fn each_step_has_its_own_choice_and_view_and_both_govern_dispatch() {
    let (agent, ran) = agent();
    let agent = agent.each_step(|step| match step.number {
        0 => step.choice = ToolChoice::Tool("read".into()),
        1 => (step.view, step.choice) = (step.view.clone().names(["look"]), ToolChoice::Required),
        2 => step.choice = ToolChoice::None,
        _ => assert_eq!(step.history.len(), 8),
    });
    let mut conversation = conversation();
    let mut model = Model::new([calls(&["read"]), calls(&["write", "look"]), calls(&["mail"]), answer("")]);
    agent.run(&mut conversation, model.send()).await.unwrap();
    let only_look =
        json!({"mode": "required", "tools": [{"type": "function", "function": {"name": "look"}}]});
    let only_look = json!({"type": "allowed_tools", "allowed_tools": only_look});
    assert_eq!(
        model.requests.iter().map(|request| request["tool_choice"].clone()).collect::<Value>(),
        json!([{"type": "function", "function": {"name": "read"}}, only_look, "none", "auto"])
    );
    assert_eq!((model.offered(1), model.offered(3).len()), (model.offered(0), 5));
    assert_eq!(ran.names(), ["read", "look"]);
}

#[tokio::test]
async fn choosing_a_tool_that_is_not_on_offer_fails_before_anything_is_sent() {
    let agent = agent().0.each_step(|step| step.choice = ToolChoice::Tool("nothing".into()));
    let model = ScriptedModel::new([]);
    let error = agent.run(&mut conversation(), &model).await.unwrap_err();
    assert_eq!(error.to_string(), "the chosen tool `nothing` is not on offer");
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn strict_mode_is_sent_on_request() {
    let closed = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let agent = Agent::new(registry([echo("echo", closed)]).view(&Context::new()));
    for (agent, is_strict) in [(agent.clone(), false), (agent.strict(), true)] {
        let mut model = Model::new([answer("")]);
        agent.run(&mut conversation(), model.send()).await.unwrap();
        assert_eq!(model.requests[0]["tools"][0]["function"]["strict"], is_strict);
    }
}

#[tokio::test(start_paused = true)]
async fn the_host_hears_what_the_model_says_before_the_calls_run() {
    let ((agent, ran), heard) = (agent(), Arc::new(Mutex::new(Vec::new())));
    let hears = Arc::clone(&heard);
    let agent =
        agent.each_turn(move |turn| hears.lock().unwrap().push((turn.text.clone(), ran.names().len())));
    let model =
        ScriptedModel::new([Reply::text("Saving.").and_call("write", json!({})), Reply::text("Saved.")]);
    agent.run(&mut conversation(), &model).await.unwrap();
    assert_eq!(*heard.lock().unwrap(), [("Saving.".to_owned(), 0), ("Saved.".to_owned(), 1)]);
}

#[tokio::test(start_paused = true)]
async fn a_control_tool_ends_the_run_only_if_it_succeeds() {
    let mut conversation = conversation();
    let model = ScriptedModel::new([calling(&["finish {"]), calling(&["finish", "read"])]);
    let Ok(Stop::EndedTurn(call, outcome)) = agent().0.run(&mut conversation, &model).await else {
        panic!("it did not end its turn")
    };
    assert_eq!((&*call.name, outcome.json()), ("finish", r#"{"ok":true,"result":"done"}"#));
    assert_eq!(steps(&conversation)[1..], ["finish: MALFORMED_ARGUMENTS", "finish: ok", "read: ok"]);
}

#[tokio::test(start_paused = true)]
async fn calls_of_cut_off_and_refused_turns_never_run() {
    let (cut_off, refused) = (calling(&["write"]).cut_off(), calling(&["write"]).refused());
    let not_run = "write: MALFORMED_ARGUMENTS";
    for (replies, stop, last) in [
        (vec![Reply::text("Once upon").cut_off()], r#"CutOff("Once upon")"#, "assistant"),
        (vec![cut_off.clone(), Reply::text("Too long.")], r#"Answered("Too long.")"#, "assistant"),
        (vec![cut_off.clone(), cut_off], r#"CutOff("")"#, not_run),
        (vec![Reply::text("No.").refused()], r#"Refused("No.")"#, "assistant"),
        (vec![refused], r#"Refused("")"#, not_run),
    ] {
        for &provider in Provider::ALL {
            let ((agent, ran), mut conversation) = (agent(), hello(provider));
            let stopped = agent.run(&mut conversation, &ScriptedModel::new(replies.clone())).await.unwrap();
            assert_eq!(format!("{stopped:?}"), stop, "{provider:?}");
            assert_eq!(steps(&conversation).last().unwrap(), last, "{provider:?}");
            assert!(ran.names().is_empty());
        }
    }
}

#[tokio::test]
async fn a_turn_that_the_provider_paused_goes_on() {
    let says = |reason, text| json!({"stop_reason": reason, "content": [{"type": "text", "text": text}]});
    let mut conversation = Conversation::new(Provider::Anthropic, json!({"messages": "Hello"})).unwrap();
    let mut model = Model::new([says("pause_turn", "Looking."), says("end_turn", "Found.")]);
    let stop = agent().0.run(&mut conversation, model.send()).await.unwrap();
    assert!(matches!(stop, Stop::Answered(text) if text == "Found."));
}

#[tokio::test(start_paused = true)]
async fn cancelling_ends_a_request_that_hangs() {
    let (token, mut conversation) = (CancellationToken::new(), conversation());
    let (agent, _) = agent_as(Context::new().cancellation(token.clone()));
    let hang = |_| {
        token.cancel();
        std::future::pending::<Result<Value, ()>>()
    };
    assert!(matches!(agent.run(&mut conversation, hang).await, Ok(Stop::Cancelled)));
    assert_eq!(outline(&conversation), ["user"]);
    // An empty script would fail any request.
    assert!(matches!(agent.run(&mut conversation, &ScriptedModel::new([])).await, Ok(Stop::Cancelled)));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_among_the_calls_keeps_their_results_even_in_the_last_step() {
    let (agent, _) = agent_as(Context::new().deadline(Instant::now() + Duration::from_millis(1500)));
    let (mut conversation, model) =
        (conversation(), ScriptedModel::new([calling(&["write", "mail", "read"])]));
    assert!(matches!(agent.max_steps(1).run(&mut conversation, &model).await, Ok(Stop::Cancelled)));
    assert_eq!(steps(&conversation)[1..], ["write: ok", "mail: OUTCOME_UNKNOWN", "read: CANCELLED"]);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_tells_the_model_that_its_calls_may_have_run() {
    let ((agent, ran), mut conversation) = (agent(), conversation());
    let model = ScriptedModel::new([calling(&["write", "mail"])]);
    timeout(Duration::from_millis(1500), agent.run(&mut conversation, &model)).await.unwrap_err();
    assert_eq!(ran.names(), ["write"]);
    assert_eq!(steps(&conversation), ["user", "write: ok", "mail: OUTCOME_UNKNOWN"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_request_keeps_the_history_and_is_made_again_without_repeating_a_tool() {
    let ((agent, ran), mut conversation) = (agent(), conversation());
    let agent = agent.each_step(|step| {
        if step.number == 0 {
            step.choice = ToolChoice::Tool("write".into());
        }
    });
    let mut first = Model::new([calls(&["write"])]);
    assert!(matches!(agent.run(&mut conversation, first.send()).await, Err(AgentError::Send("offline"))));
    assert_eq!(outline(&conversation), ["user", "assistant", "write: ok"]);

    let mut second = Model::new([json!({"error": {"message": "Overloaded"}}), answer("Done.")]);
    let unreadable = agent.run(&mut conversation, second.send()).await.unwrap_err();
    assert_eq!(unreadable.to_string(), "the provider answered with an error: `Overloaded`");

    let mut after_more = conversation.clone();
    assert!(matches!(agent.run(&mut conversation, second.send()).await, Ok(Stop::Answered(_))));
    assert_eq!(second.requests, [first.requests[1].clone(), first.requests[1].clone()]);
    assert_eq!(ran.names(), ["write"]);

    after_more.say("Something else.");
    agent.run(&mut after_more, second.send()).await.unwrap_err();
    assert_eq!(second.requests[2]["tool_choice"], first.requests[0]["tool_choice"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_can_be_spawned() {
    let task = tokio::spawn(async {
        let (agent, mut conversation) = (agent().0, conversation());
        let send = |_| async { Ok::<_, std::io::Error>(answer("Hi.")) };
        let stop = agent.run(&mut conversation, send).await;
        (stop, agent.step(&mut conversation, send).await)
    });
    assert!(matches!(task.await.unwrap(), (Ok(Stop::Answered(_)), Ok(Some(Stop::Answered(_))))));
}

#[tokio::test]
async fn a_failed_request_gives_its_cause_once_whatever_its_type() {
    async fn failed<E>(error: E) -> AgentError<E> {
        let mut error = Some(error);
        let send = |_| std::future::ready(Err(error.take().unwrap()));
        agent().0.run(&mut conversation(), send).await.unwrap_err()
    }
    let io = anyhow::Error::from(failed(std::io::Error::other("offline")).await);
    assert!(io.source().unwrap().is::<std::io::Error>());
    assert_eq!(format!("{io:#}"), "the request failed: offline");

    let nested = failed(anyhow::anyhow!("offline").context("no route")).await;
    assert_eq!(format!("{:#}", anyhow::Error::from(nested)), "the request failed: no route: offline");
    let boxed: Box<dyn Error> = failed(Box::<dyn Error>::from("offline")).await.into();
    assert_eq!([boxed.to_string(), boxed.source().unwrap().to_string()], ["the request failed", "offline"]);
    let text: Box<dyn Error> = failed("offline".to_owned()).await.into();
    assert_eq!(chain(&*text), "the request failed: offline");
}
