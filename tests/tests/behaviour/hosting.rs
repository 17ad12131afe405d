//! What a host needs to put an agent behind a chat page.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tool_core::agent::{
    Agent, AgentError, Conversation, Entry, Event, Reply, ScriptError, ScriptedModel, Stop, final_answer,
};
use tool_core::provider::{BoxedTransport, Provider, ProviderError, ToolChoice};
use tool_core::{Context, Decision, Tool};

use crate::scripted::{Ran, calling, hello, steps};
use crate::support::{echo, registry};

fn agent<const N: usize>(tools: [Tool; N]) -> Agent {
    Agent::new(registry(tools).view(&Context::new()).defer_approvals())
}

fn pay() -> Tool {
    echo("pay", json!({"type": "object", "properties": {"cents": {"type": "integer", "minimum": 1}}}))
        .confirm("Pay?")
}

fn reloaded(conversation: &Conversation) -> Conversation {
    serde_json::from_value(json!(conversation)).unwrap()
}

fn heard(agent: Agent) -> (Agent, Arc<Mutex<Vec<Event>>>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let list = Arc::clone(&events);
    (agent.on_event(move |event| list.lock().unwrap().push(event)), events)
}

#[tokio::test]
async fn a_run_is_needed_whenever_it_is_not_a_persons_turn() {
    let agent = agent([pay()]);
    for &provider in Provider::ALL {
        let model =
            ScriptedModel::new([Reply::failure("offline"), calling(&["pay", "pay"]), Reply::text("Paid.")]);
        let mut conversation = Conversation::for_model(provider, "m");
        let mut needs = Vec::new();
        let mut note = |conversation: &Conversation| needs.push(reloaded(conversation).needs_run());
        conversation.set_system_prompt("Be brief.");
        note(&conversation);
        conversation.say("Pay twice.");
        note(&conversation);
        agent.step(&mut conversation, &model).await.unwrap_err();
        note(&conversation);
        agent.step(&mut conversation, &model).await.unwrap();
        for card in conversation.cards() {
            note(&conversation);
            conversation.answer(card.id, Decision::Approve).unwrap();
        }
        for _ in 0..2 {
            note(&conversation);
            agent.step(&mut conversation, &model).await.unwrap();
        }
        note(&conversation);
        assert_eq!(needs, [false, true, true, false, false, true, true, false], "{provider}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_that_leaves_the_user_without_a_reply_needs_no_run_until_they_speak() {
    let plain = agent([Ran::default().tool("close").ends_turn()]);
    for &provider in Provider::ALL {
        for (agent, reply) in [
            (plain.clone(), Reply::text("").refused()),
            (plain.clone(), Reply::text("")),
            (plain.clone(), calling(&["close"])),
            (plain.clone().max_steps(1), calling(&["nothing"])),
            (plain.clone().max_history(1), Reply::text("Not sent.")),
        ] {
            let mut conversation = hello(provider);
            assert!(conversation.needs_run());
            let stop = agent.run(&mut conversation, &ScriptedModel::new([reply])).await.unwrap();
            assert!(!reloaded(&conversation).needs_run(), "{provider}: {stop:?}");
            conversation.say("Well?");
            assert!(conversation.needs_run(), "{provider}: {stop:?}");
        }
    }
}

#[tokio::test]
async fn a_card_whose_edit_is_invalid_comes_back_with_the_problem() {
    let ((agent, events), mut conversation) = (heard(agent([pay()])), hello(Provider::Anthropic));
    let model = ScriptedModel::new([calling(&["pay", "pay"]), Reply::text("Paid.")]);
    agent.run(&mut conversation, &model).await.unwrap();
    let [first, second] = conversation.cards().try_into().unwrap();
    conversation.answer(&first.id, Decision::Approve).unwrap();
    conversation.answer(&second.id, Decision::ApproveWith(json!({"cents": 0}))).unwrap();
    assert!(matches!(agent.run(&mut conversation, &model).await, Err(AgentError::NotResumed(_))));

    let mut conversation = reloaded(&conversation);
    let mut card = second.clone();
    card.problem = Some("The arguments are not valid.\ncents must be at least 1, got 0".to_owned());
    assert_eq!(conversation.cards(), [card.clone()]);
    assert_eq!(json!(conversation.transcript())[2]["status"]["card"], json!(card));
    assert_eq!(events.lock().unwrap().last(), Some(&Event::Paused { waiting: vec![card] }));
    assert!(!conversation.needs_run());

    conversation.answer(&second.id, Decision::ApproveWith(json!({"cents": 2}))).unwrap();
    agent.run(&mut conversation, &model).await.unwrap();
    assert_eq!(steps(&conversation), ["user", "pay: ok", "pay: ok", "assistant"]);
}

#[tokio::test]
async fn a_reminder_is_not_the_users_message_in_a_transcript_or_for_trimming() {
    let agent = agent([final_answer::<u8>()]);
    for &provider in Provider::ALL {
        let model =
            ScriptedModel::new([Reply::text("Two."), Reply::call("final_answer", json!({"answer": 2}))]);
        let mut conversation = hello(provider);
        assert!(matches!(agent.run(&mut conversation, &model).await, Ok(Stop::FinalAnswer(_))));
        let mut conversation = reloaded(&conversation);
        conversation.keep_last(1);
        assert_eq!(steps(&conversation), ["user", "assistant", "final_answer: ok"], "{provider}");

        let reminder = model.requests()[1].transcript[2].clone();
        let Entry::User { text } = &reminder else { panic!("the model got no reminder") };
        conversation.say(text);
        assert_eq!(
            conversation.transcript().last(),
            Some(&reminder),
            "the user's own words are never hidden"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn nor_is_a_demand_for_a_call_or_the_opening_of_a_cut_history() {
    let agent = agent([Ran::default().tool("close").ends_turn()])
        .each_step(|step| step.choice = ToolChoice::Required);
    let refusal = ProviderError::from_http(400, None, b"tool_choice is not supported");
    let model = ScriptedModel::new([Reply::provider_error(refusal), calling(&["close"])]);
    let history = json!({"messages": [{"role": "assistant", "content": "Welcome."}]});
    let mut conversation = Conversation::new(Provider::Anthropic, history).unwrap();
    agent.run(&mut conversation, &model).await.unwrap();
    assert_eq!(model.requests()[1].transcript.len(), 3);
    assert_eq!(steps(&conversation), ["assistant", "close: ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_boxed_model_shows_every_word_in_a_spawned_run_and_keeps_its_error() {
    let text = "word ".repeat(1000);
    let (agent, events) = heard(agent([]));
    let model = BoxedTransport::from(ScriptedModel::new([Reply::text(&text)]));
    let run = tokio::spawn(async move {
        agent.run(&mut hello(Provider::Gemini), &model).await.unwrap();
        agent.run(&mut hello(Provider::Gemini), &model).await
    });
    let Err(AgentError::Send(error)) = run.await.unwrap() else { panic!("the script has one reply") };
    assert_eq!(error.downcast::<ScriptError>().unwrap(), ScriptError::RanOut { requests: 2 });
    let shown = json!(*events.lock().unwrap());
    assert_eq!(
        shown.as_array().unwrap().iter().filter_map(|event| event["text"].as_str()).collect::<String>(),
        text
    );
}

#[tokio::test(start_paused = true)]
async fn a_boxed_model_streams_until_its_run_is_dropped() {
    let ((agent, events), mut conversation) = (heard(agent([])), hello(Provider::OpenAiChat));
    let model =
        BoxedTransport::from(ScriptedModel::new([Reply::text("One two")]).pace(Duration::from_secs(2)));
    tokio::time::timeout(Duration::from_secs(3), agent.run(&mut conversation, &model)).await.unwrap_err();
    tokio::time::sleep(Duration::from_secs(9)).await;
    assert_eq!(events.lock().unwrap()[1..], [Event::Text { text: "One ".into() }]);
    assert!(conversation.needs_run());
}
