//! The model that users test their agents with.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tool_core::agent::{
    Agent, AgentError, Conversation, Entry, Event, Reply, ScriptError, ScriptedModel, Stop, search_tools,
};
use tool_core::provider::{Provider, ProviderError, Usage};
use tool_core::{Context, ToolCall};
use tool_core_tests::histories;

use crate::scripted::{Ran, hello, steps};
use crate::support::registry;

fn agent(ran: &Ran) -> Agent {
    Agent::new(registry([ran.tool("read").read_only(), ran.tool("write")]).view(&Context::new()))
}

#[tokio::test(start_paused = true)]
async fn it_calls_answers_and_records_on_every_provider() {
    for &provider in Provider::ALL {
        let (ran, mut conversation) = (Ran::default(), hello(provider));
        let usage = Usage { input: 30, cached: 10, output: 7, ..Usage::default() };
        let model = ScriptedModel::new([
            Reply::text("Looking.").and_call("read", json!({})).and_call("write", json!({})).usage(usage),
            Reply::calls([ToolCall::new("write", "{").id("own")]),
            Reply::text("Done."),
        ]);
        let stop = agent(&ran).run(&mut conversation, &model).await.unwrap();
        assert!(matches!(stop, Stop::Answered(text) if text == "Done."));
        assert_eq!((ran.names(), conversation.usage()), (vec!["read".to_owned(), "write".to_owned()], usage));
        histories::check(provider, conversation.history()).unwrap();

        let (requests, transcript) = (model.requests(), conversation.transcript());
        assert_eq!(steps(&conversation)[..4], ["user", "assistant", "read: ok", "write: ok"]);
        assert!(matches!(&transcript[4], Entry::Call { call_id, .. } if call_id == "own"));
        assert!(transcript[4].result().unwrap().code.is_some());
        assert_eq!(requests[2].transcript, transcript[..5]);
        assert_eq!(requests[0].tools, ["read", "write"]);
        assert_eq!(requests[0].body["model"], "m");
    }
}

#[tokio::test(start_paused = true)]
async fn it_records_the_tools_on_offer_though_more_are_listed() {
    let ran = Ran::default();
    let tools = [search_tools(), ran.tool("read").read_only(), ran.tool("write")];
    let searching = Agent::new(registry(tools).view(&Context::new()));
    let narrowed = agent(&ran).each_step(|step| step.view = step.view.clone().names(["write"]));
    for &provider in Provider::ALL {
        let search = Reply::call("search_tools", json!({"query": "write"}));
        let model = ScriptedModel::new([search, Reply::text("Found."), Reply::text("Done.")]);
        searching.run(&mut hello(provider), &model).await.unwrap();
        narrowed.run(&mut hello(provider), &model).await.unwrap();
        let offered: Vec<_> = model.requests().into_iter().map(|request| request.tools.join(" ")).collect();
        assert_eq!(offered, ["search_tools", "search_tools write", "write"], "{provider:?}");
    }
}

#[tokio::test]
async fn it_fails_when_told_to_and_when_it_runs_out() {
    let busy = ProviderError::from_http(529, None, b"");
    let model = ScriptedModel::new([Reply::failure("offline"), Reply::provider_error(busy.clone())]);
    let (agent, mut conversation) = (agent(&Ran::default()), hello(Provider::Gemini));
    let mut fail = async || agent.run(&mut conversation, &model).await.unwrap_err();
    assert!(matches!(fail().await, AgentError::Send(ScriptError::Failed(message)) if message == "offline"));
    assert!(matches!(fail().await, AgentError::Provider(error) if error == busy));
    let ran_out = anyhow::Error::from(fail().await);
    assert_eq!(format!("{ran_out:#}"), "the request failed: the script has no reply for request 3");
}

#[tokio::test(start_paused = true)]
async fn a_function_goes_on_after_a_restart_with_new_ids() {
    let mut conversation = hello(Provider::Anthropic);
    for _ in 0..3 {
        let model = ScriptedModel::from_fn(|transcript| match transcript.last() {
            Some(Entry::User { .. }) => Reply::call("read", json!({})),
            _ => Reply::text("Done."),
        });
        agent(&Ran::default()).run(&mut conversation, &model).await.unwrap();
        conversation = serde_json::from_value::<Conversation>(json!(conversation)).unwrap();
        conversation.say("Again.");
    }
    let ids = conversation.transcript().into_iter().filter_map(|entry| match entry {
        Entry::Call { call_id, .. } => Some(call_id),
        _ => None,
    });
    assert_eq!(ids.collect::<Vec<_>>(), ["call_1", "call_2", "call_3"]);
}

#[tokio::test(start_paused = true)]
async fn text_comes_word_by_word_at_its_pace_on_a_spawned_task() {
    let (words, start) = (Arc::new(Mutex::new(Vec::new())), tokio::time::Instant::now());
    let heard = Arc::clone(&words);
    let agent = agent(&Ran::default()).on_event(move |event| {
        if let Event::Text { text } = event {
            heard.lock().unwrap().push((text, start.elapsed().as_secs()));
        }
    });
    let model = ScriptedModel::new([Reply::text("Grüß dich")]).pace(Duration::from_secs(1));
    let task = tokio::spawn(async move { agent.run(&mut hello(Provider::Bedrock), &model).await });
    task.await.unwrap().unwrap();
    assert_eq!(*words.lock().unwrap(), [("Grüß ".to_owned(), 1), ("dich".to_owned(), 2)]);
}
