//! What a host sees of a run: steps, events, usage, limits and a typed answer.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tool_core::agent::{Agent, Conversation, Event, Stop, final_answer};
use tool_core::provider::{Provider, lending};
use tool_core::{Context, Decision, Progress, Registry, Tool};

use crate::scripted::{Model, Ran, answer, calls, conversation, outline};

fn agent(tools: impl IntoIterator<Item = Tool>, context: &Context) -> Agent {
    let tools: Vec<Tool> = tools.into_iter().collect();
    Agent::new(Registry::builder().tools(tools).build().unwrap().view(context).defer_approvals())
}

fn heard(agent: Agent) -> (Agent, Arc<Mutex<Vec<Event>>>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let list = Arc::clone(&events);
    (agent.on_event(move |event| list.lock().unwrap().push(event)), events)
}

/// Each event's type and call, read from its JSON, with repeats joined.
fn summary(events: &Mutex<Vec<Event>>) -> Vec<String> {
    let line = |event: Event| {
        let written = json!(event);
        assert_eq!(serde_json::from_value::<Event>(written.clone()).unwrap(), event);
        let words = [&written["type"], &written["call_id"], &written["result"]["code"]];
        words.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
    };
    let mut lines: Vec<String> = events.lock().unwrap().drain(..).map(line).collect();
    lines.dedup();
    lines
}

fn costing(tokens: u64, mut response: Value) -> Value {
    response["usage"] = json!({"prompt_tokens": tokens, "completion_tokens": 1});
    response
}

#[tokio::test(start_paused = true)]
async fn events_come_in_order_and_the_hosts_own_progress_listener_still_hears() {
    let copy = Tool::dynamic("copy", "Copies.", json!({}), |_, context: Context| async move {
        context.report(Progress::new(1).of(2));
        Ok(json!("copied"))
    });
    let reports = Arc::new(Mutex::new(Vec::new()));
    let list = Arc::clone(&reports);
    let context = Context::new().on_progress(move |progress| list.lock().unwrap().push(progress.done));
    let (agent, events) = heard(agent([copy, Ran::default().tool("pay").confirm("Pay?")], &context));
    let (mut conversation, mut model) =
        (conversation(), Model::new([calls(&["copy", "nothing", "pay"]), answer("Done.")]));

    let Stop::Paused(pending) = agent.run(&mut conversation, model.send()).await.unwrap() else { panic!() };
    let last = json!(events.lock().unwrap().last());
    assert_eq!(last["waiting"][0]["id"], pending.id());
    assert!(!last.to_string().contains("signature"));
    let drafts = ["request", "call_draft copy", "call_draft nothing", "call_draft pay", "usage"];
    let ran = [
        "call_start copy",
        "progress copy",
        "call_end copy",
        "call_start nothing",
        "call_end nothing UNKNOWN_TOOL",
    ];
    assert_eq!(summary(&events), [&drafts[..], &ran, &["call_start pay", "paused"]].concat());
    assert_eq!(*reports.lock().unwrap(), [1.0]);

    conversation.answer(pending.id(), Decision::Approve).unwrap();
    agent.run(&mut conversation, model.send()).await.unwrap();
    assert_eq!(summary(&events), ["call_end pay", "request", "text", "usage"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_without_an_id_gets_one_that_the_provider_never_sees() {
    let (agent, events) = heard(agent([Ran::default().tool("pay").confirm("Pay?")], &Context::new()));
    let mut conversation = Conversation::new(Provider::Gemini, json!({"contents": "Pay twice."})).unwrap();
    let call = json!({"functionCall": {"name": "pay", "args": {}}});
    let turn = json!({"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [call, call]}}]});
    agent.run(&mut conversation, Model::new([turn]).send()).await.unwrap();
    let waiting = conversation.waiting().to_vec();
    assert_eq!(
        waiting.iter().map(|pending| pending.call_id().unwrap()).collect::<Vec<_>>(),
        ["call-0-0", "call-0-1"]
    );
    assert!(summary(&events).contains(&"call_draft call-0-1".to_owned()));
    for pending in waiting {
        conversation.answer(pending.id(), Decision::Approve).unwrap();
    }
    assert!(agent.step(&mut conversation, Model::new([]).send()).await.unwrap().is_none());
    assert_eq!(conversation.history().len(), 3);
    assert!(!json!(conversation.history()).to_string().contains("call-0"));
}

#[tokio::test(start_paused = true)]
async fn usage_is_counted_for_a_run_and_for_the_conversation_and_a_budget_stops_a_run() {
    let ran = Ran::default();
    let (agent, mut conversation) =
        (agent([ran.tool("look")], &Context::new()).token_budget(100), conversation());
    let mut model =
        Model::new([costing(59, calls(&["look"])), costing(39, calls(&["look"])), costing(5, answer("Hi."))]);
    assert!(agent.step(&mut conversation, model.send()).await.unwrap().is_none());
    let mut conversation: Conversation = serde_json::from_value(json!(conversation)).unwrap();
    assert!(conversation.needs_run());
    assert!(matches!(agent.run(&mut conversation, model.send()).await, Ok(Stop::TokenBudget)));
    assert_eq!((conversation.run_usage().input, ran.names().len()), (98, 2));

    assert!(matches!(agent.run(&mut conversation, model.send()).await, Ok(Stop::Answered(_))));
    assert_eq!(
        (conversation.run_usage().input, conversation.usage().input, conversation.usage().output),
        (5, 103, 3)
    );
    assert!(!conversation.needs_run());
}

#[tokio::test]
async fn a_send_closure_can_borrow_and_settings_can_change() {
    let (agent, mut conversation, mut models) = (agent([], &Context::new()), conversation(), Vec::new());
    for model in ["small", "large"] {
        conversation.settings_mut().insert("model".into(), model.into());
        let send = async |request: Value| {
            models.push(request["model"].clone());
            Ok::<_, String>(answer("Hi."))
        };
        agent.run(&mut conversation, lending(send)).await.unwrap();
    }
    assert_eq!(models, ["small", "large"]);
}

#[tokio::test]
async fn a_history_over_its_limit_is_kept_and_not_sent() {
    let long = Tool::dynamic("read", "Reads.", json!({}), |_, _| async { Ok(json!("x".repeat(600))) });
    let (agent, mut conversation) = (agent([long], &Context::new()).max_history(1500), conversation());
    let mut model = Model::new([calls(&["read"]), calls(&["read"]), answer("Done.")]);
    assert!(matches!(agent.run(&mut conversation, model.send()).await, Ok(Stop::HistoryFull)));
    assert_eq!((model.requests.len(), conversation.history().len()), (2, 5));
    conversation.history_mut().drain(1..3);
    assert!(matches!(agent.run(&mut conversation, model.send()).await, Ok(Stop::Answered(_))));
}

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Triage {
    priority: u8,
    ticket: u128,
}

const TRIAGE: &str =
    r#"final_answer {"answer":{"priority":"2","ticket":340282366920938463463374607431768211455}}"#;

#[tokio::test]
async fn a_typed_answer_is_asked_for_until_it_is_valid_and_its_turn_has_no_failure() {
    let (agent, mut conversation) = (agent([final_answer::<Triage>()], &Context::new()), conversation());
    let invalid = calls(&[r#"final_answer {"answer":{"priority":256,"ticket":1}}"#]);
    let mut model =
        Model::new([answer("It is urgent."), invalid, calls(&["nothing", TRIAGE]), calls(&[TRIAGE])]);
    let Ok(Stop::FinalAnswer(outcome)) = agent.run(&mut conversation, model.send()).await else { panic!() };
    assert_eq!(outcome.parse::<Triage>().unwrap(), Triage { priority: 2, ticket: u128::MAX });
    assert_eq!(
        outline(&conversation)[..5],
        ["user", "assistant", "user", "assistant", "final_answer: VALIDATION_ERROR"]
    );
    assert_eq!(model.requests.len(), 4);
}

#[tokio::test]
async fn a_model_that_never_gives_its_typed_answer_is_reminded_twice() {
    let agent = agent([final_answer::<Vec<u8>>()], &Context::new());
    let mut model = Model::new([answer("No."), answer("No!"), answer("Never.")]);
    assert!(
        matches!(agent.run(&mut conversation(), model.send()).await, Ok(Stop::Answered(text)) if text == "Never.")
    );
}

#[tokio::test(start_paused = true)]
async fn one_span_covers_the_calls_of_a_run() {
    let logs = crate::support::Logs::capture();
    let mut model = Model::new([calls(&["pay"]), calls(&["pay"]), answer("Done.")]);
    agent([Ran::default().tool("pay")], &Context::new())
        .run(&mut conversation(), model.send())
        .await
        .unwrap();
    let text = logs.text();
    let closed: Vec<&str> = text.lines().filter(|line| line.contains("close time.busy")).collect();
    assert!(closed.len() == 3 && closed.iter().all(|line| line.contains("invoke_agent{")), "{text}");
}
