//! An agent that waits for approval.

use std::sync::Arc;
use std::time::Duration;

use tool_core::agent::{Agent, AgentError, Conversation, Stop};
use tool_core::store::MemoryStore;
use tool_core::{CancellationToken, Context, Decision, Registry};
use tool_core_tests::durable::Durable;
use tool_core_tests::repricing;

use crate::scripted::{Model, Ran, answer, calls, conversation, outline};

// Each test has a thread of its own, and so its shops share one store.
thread_local!(static STORE: Arc<MemoryStore> = Arc::default());

fn shop(ran: &Ran) -> Registry {
    let pay = ran.tool("pay").scopes(["pay"]).confirm("Pay?");
    Registry::builder()
        .tools([ran.tool("reserve"), pay, ran.tool("mail"), ran.tool("close").confirm("Close?").ends_turn()])
        .approver(|_| async { Decision::Defer })
        .store(STORE.with(Arc::clone))
        .approval_lifetime(Duration::from_secs(60))
        .build()
        .unwrap()
}

fn ann() -> Context {
    Context::new().principal("ann").scopes(["pay"])
}

async fn paused(agent: &Agent) -> Conversation {
    let mut conversation = conversation();
    let stop = agent.run(&mut conversation, Model::new([calls(&["reserve", "pay", "mail"])]).send()).await;
    assert!(matches!(stop, Ok(Stop::Paused(pending)) if pending.question() == "Pay?"));
    conversation
}

/// Answers the first call that waits, and says how the run ends, in a word or an error code.
async fn resume(agent: &Agent, conversation: &mut Conversation, decision: Decision) -> String {
    let first = conversation.waiting()[0].clone();
    conversation.answer(first.id(), decision).unwrap();
    go_on(agent, conversation).await
}

async fn go_on(agent: &Agent, conversation: &mut Conversation) -> String {
    match agent.run(conversation, Model::new([answer("Done.")]).send()).await {
        Ok(stop) => format!("{stop:?}").split('(').next().unwrap().to_owned(),
        Err(AgentError::NotResumed(error)) => error.code().to_owned(),
        Err(error) => panic!("{error}"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_saved_conversation_is_resumed_by_another_registry() {
    let (here, there) = (Ran::default(), Ran::default());
    let saved = serde_json::to_string(&paused(&Agent::new(shop(&here).view(&ann()))).await).unwrap();
    assert_eq!(here.names(), ["reserve"]);

    let agent = Agent::new(shop(&there).view(&ann()));
    let mut conversation: Conversation = serde_json::from_str(&saved).unwrap();
    assert_eq!(outline(&conversation), ["user"]);
    assert!(matches!(agent.run(&mut conversation, Model::new([]).send()).await, Ok(Stop::Paused(_))));
    assert_eq!(resume(&agent, &mut conversation, Decision::Defer).await, "Paused");
    assert_eq!(resume(&agent, &mut conversation, Decision::Approve).await, "Answered");
    assert_eq!(there.names(), ["pay", "mail"]);
    assert_eq!(
        outline(&conversation),
        ["user", "assistant", "reserve: ok", "pay: ok", "mail: ok", "assistant"]
    );
}

#[tokio::test(start_paused = true)]
async fn resuming_twice_runs_nothing_twice() {
    let ran = Ran::default();
    let agent = Agent::new(shop(&ran).view(&ann()));
    let mut first = paused(&agent).await;
    let (mut second, mut third) = (first.clone(), first.clone());
    let ends = tokio::join!(
        resume(&agent, &mut first, Decision::Approve),
        resume(&agent, &mut second, Decision::Approve)
    );
    assert_eq!([ends.0, ends.1], ["Answered", "Answered"]);
    // A stale copy is not told that the user declined what has in fact run.
    assert_eq!(resume(&agent, &mut third, Decision::Decline).await, "Answered");
    assert_eq!(third.history(), second.history());
    assert_eq!(outline(&second)[3], "pay: OUTCOME_UNKNOWN");
    assert!(!second.history()[3].to_string().contains("did not run"), "{}", second.history()[3]);
    assert_eq!(outline(&second)[4], "mail: OUTCOME_UNKNOWN");
    assert_eq!(ran.names(), ["reserve", "pay", "mail"]);
}

#[tokio::test(start_paused = true)]
async fn the_model_hears_why_a_call_was_declined() {
    let ran = Ran::default();
    let agent = Agent::new(shop(&ran).view(&ann()));
    let mut conversation = paused(&agent).await;
    assert_eq!(
        resume(&agent, &mut conversation, Decision::DeclineWith("Too dear.".into())).await,
        "Answered"
    );
    assert_eq!(outline(&conversation)[3], "pay: DECLINED");
    assert!(conversation.history()[3].to_string().contains("Too dear."));
    assert!(!ran.names().contains(&"pay".to_owned()));
}

#[tokio::test(start_paused = true)]
async fn only_the_caller_can_answer_and_only_while_still_allowed() {
    let (ran, token) = (Ran::default(), CancellationToken::new());
    let registry = shop(&ran);
    let agent = |context: Context| Agent::new(registry.view(&context));
    let mut conversation = paused(&agent(ann())).await;
    token.cancel();
    for (context, decision, end) in [
        (ann().principal("bob"), Decision::Approve, "FORBIDDEN"),
        (ann().principal("bob"), Decision::Decline, "FORBIDDEN"),
        (Context::new().principal("ann"), Decision::Approve, "FORBIDDEN"),
    ] {
        assert_eq!(resume(&agent(context), &mut conversation, decision).await, end);
        assert!(conversation.pending().is_some());
    }
    assert_eq!(
        resume(&agent(ann().cancellation(token)), &mut conversation, Decision::Approve).await,
        "Cancelled"
    );
    assert_eq!(ran.names(), ["reserve"]);
    assert_eq!(go_on(&agent(ann()), &mut conversation).await, "Answered");
    assert_eq!(ran.names(), ["reserve", "pay", "mail"]);
}

#[tokio::test(start_paused = true)]
async fn an_expired_approval_can_only_be_declined() {
    let ran = Ran::default();
    let agent = Agent::new(shop(&ran).view(&ann()));
    let mut conversation = paused(&agent).await;
    tokio::time::advance(Duration::from_secs(61)).await;
    assert_eq!(resume(&agent, &mut conversation, Decision::Approve).await, "CONFIRMATION_REQUIRED");
    assert_eq!(resume(&agent, &mut conversation, Decision::Decline).await, "Answered");
    assert_eq!(ran.names(), ["reserve"]);
}

#[tokio::test(start_paused = true)]
async fn a_resumed_step_has_the_view_it_had_and_counts_towards_the_limit() {
    let ran = Ran::default();
    let agent = Agent::new(shop(&ran).view(&ann())).max_steps(1).each_step(|step| {
        if step.number > 0 || step.history.len() > 1 {
            step.view = step.view.clone().filter(|_| false);
        }
    });
    assert_eq!(resume(&agent, &mut paused(&agent).await, Decision::Approve).await, "StepLimit");
    assert_eq!(ran.names(), ["reserve", "pay", "mail"]);
}

#[tokio::test(start_paused = true)]
async fn a_turn_with_two_approvals_can_end_the_run() {
    let (agent, mut conversation) = (Agent::new(shop(&Ran::default()).view(&ann())), conversation());
    agent.run(&mut conversation, Model::new([calls(&["pay", "close"])]).send()).await.unwrap();
    assert_eq!(resume(&agent, &mut conversation, Decision::Approve).await, "Paused");
    assert_eq!(conversation.pending().unwrap().question(), "Close?");
    assert_eq!(resume(&agent, &mut conversation, Decision::Approve).await, "EndedTurn");
    assert_eq!(outline(&conversation), ["user", "assistant", "pay: ok", "close: ok"]);
}

/// Users have files like this one. If it no longer opens, add a version; do not change the file.
#[tokio::test(start_paused = true)]
async fn a_conversation_saved_as_version_1_still_resumes() {
    let (saved, ran) = (include_str!("../../fixtures/conversation-v1.json"), Ran::default());
    let mut conversation: Conversation = serde_json::from_str(saved).unwrap();
    let registry = shop(&ran).edit().store(Durable::default()).signing_key([7; 32]).build().unwrap();
    assert_eq!(
        resume(&Agent::new(registry.view(&ann())), &mut conversation, Decision::Approve).await,
        "Answered"
    );
    assert_eq!(ran.names(), ["pay", "mail"]);
    assert_eq!(
        outline(&conversation),
        ["user", "assistant", "reserve: ok", "pay: ok", "mail: ok", "user", "assistant"]
    );
    let later = saved.replace(r#""version": "1""#, r#""version": "3""#);
    assert!(serde_json::from_str::<Conversation>(&later).is_err());
}

#[tokio::test(start_paused = true)]
async fn a_question_that_has_changed_pauses_the_turn_again() {
    let ran = Ran::default();
    let tools = [repricing::charge(2), ran.tool("mail")];
    let registry = Registry::builder().tools(tools).approver(|_| async { Decision::Defer }).build().unwrap();
    let (agent, mut conversation) = (Agent::new(registry.view(&ann())), conversation());
    agent.run(&mut conversation, Model::new([calls(&["charge", "mail"])]).send()).await.unwrap();
    assert_eq!(conversation.pending().unwrap().question(), "Charge $1?");
    assert_eq!(resume(&agent, &mut conversation, Decision::Approve).await, "Paused");
    assert_eq!(conversation.pending().unwrap().question(), "Charge $2?");
    assert!(ran.names().is_empty());
    assert_eq!(resume(&agent, &mut conversation, Decision::Approve).await, "Answered");
    assert_eq!(outline(&conversation)[2..4], ["charge: ok", "mail: ok"]);
}
