//! Making a history shorter.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tool_core::agent::{Agent, Conversation, Entry, Reply, ScriptedModel, Stop};
use tool_core::provider::Provider;
use tool_core::{Context, Decision};
use tool_core_tests::histories::check;

use crate::scripted::{Ran, hello, steps};
use crate::support::registry;

fn agent() -> Agent {
    let ran = Ran::default();
    Agent::new(
        registry([ran.tool("read").read_only(), ran.tool("pay").confirm("Pay?")])
            .view(&Context::new())
            .defer_approvals(),
    )
}

fn bytes(conversation: &Conversation) -> usize {
    json!(conversation.history()).to_string().len()
}

/// One message of the user, and the run that follows it.
#[derive(Clone, Debug)]
struct Exchange {
    /// How many calls each step has.
    steps: Vec<usize>,
    /// If not, the run ends at its step limit.
    is_answered: bool,
    follows_instructions: bool,
}

fn exchange() -> impl Strategy<Value = Exchange> {
    (vec(1..4_usize, 0..4), any::<bool>(), any::<bool>()).prop_map(
        |(steps, is_answered, follows_instructions)| Exchange {
            is_answered: is_answered || steps.is_empty(),
            steps,
            follows_instructions,
        },
    )
}

async fn converse(provider: Provider, exchanges: &[Exchange]) -> Conversation {
    let mut conversation = Conversation::new(provider, json!({})).unwrap();
    for (number, exchange) in exchanges.iter().enumerate() {
        if exchange.follows_instructions
            && matches!(provider, Provider::OpenAiChat | Provider::OpenAiResponses)
        {
            conversation
                .history_mut()
                .push(json!({"role": "developer", "content": format!("Rule {number}")}));
        }
        conversation.say(&format!("Question {number}"));
        let step =
            |&calls: &usize| (0..calls).fold(Reply::text(""), |reply, _| reply.and_call("read", json!({})));
        let model = ScriptedModel::new(exchange.steps.iter().map(step).chain([Reply::text("Done.")]));
        let limit = exchange.steps.len() + usize::from(exchange.is_answered);
        agent().max_steps(limit).run(&mut conversation, &model).await.unwrap();
    }
    let history = conversation.history_mut();
    for position in (1..history.len()).rev() {
        if history[position]["type"] == "function_call" && history[position - 1]["type"] != "function_call" {
            let call = history[position]["call_id"].clone();
            history.insert(position, json!({"type": "reasoning", "id": call, "summary": []}));
        }
    }
    conversation
}

/// Checks what holds after any trimming.
fn assert_sound(whole: &Conversation, trimmed: &Conversation) {
    check(trimmed.provider(), trimmed.history()).unwrap();
    let mut rest = whole.history().iter();
    assert!(trimmed.history().iter().all(|kept| rest.any(|message| message == kept)));
    for message in whole.history() {
        let has_kept_call = |id: &Value| trimmed.history().iter().any(|kept| kept["call_id"] == *id);
        if message["role"] == "developer" || (message["type"] == "reasoning" && has_kept_call(&message["id"]))
        {
            assert!(trimmed.history().contains(message), "{message} is gone");
        }
    }
    assert_eq!(trimmed.history().last(), whole.history().last());
    assert_eq!(questions(trimmed).last(), questions(whole).last());
}

fn questions(conversation: &Conversation) -> Vec<Entry> {
    conversation.transcript().into_iter().filter(|entry| matches!(entry, Entry::User { .. })).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_trimmed_history_is_one_that_its_provider_accepts(exchanges in vec(exchange(), 1..5)) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        for &provider in Provider::ALL {
            let whole = runtime.block_on(converse(provider, &exchanges));
            // Each limit is one byte under the last size, so every cut that there is gets made.
            let mut limit = bytes(&whole);
            loop {
                let mut trimmed = whole.clone();
                let fits = trimmed.trim_to(limit);
                assert_sound(&whole, &trimmed);
                assert_eq!(fits, bytes(&trimmed) <= limit);
                if !fits {
                    // A question and one step, with no more than three calls.
                    assert!(trimmed.transcript().len() <= 4, "{provider:?}: {:?}", steps(&trimmed));
                    break;
                }
                let mut exact = whole.clone();
                assert!(exact.trim_to(bytes(&trimmed)) && exact.history() == trimmed.history());
                limit = bytes(&trimmed) - 1;
            }
            for count in 0..6 {
                let mut trimmed = whole.clone();
                trimmed.keep_last(count);
                assert_sound(&whole, &trimmed);
                assert_eq!(questions(&trimmed).len(), count.clamp(1, exchanges.len()), "{provider:?}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_checker_refuses_a_history_that_lacks_any_part_of_a_step() {
    for &provider in Provider::ALL {
        let one_step = Exchange { steps: vec![2], is_answered: false, follows_instructions: false };
        let whole = converse(provider, &[one_step]).await.history().to_vec();
        for position in (0..whole.len()).filter(|&position| whole[position]["type"] != "reasoning") {
            let mut history = whole.clone();
            history.remove(position);
            assert!(check(provider, &history).is_err(), "{provider:?} without message {position}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn one_long_run_that_fills_its_history_goes_on_once_trimmed() {
    for &provider in Provider::ALL {
        let reads = vec![Reply::call("read", json!({})); 20];
        let model = ScriptedModel::new(reads.into_iter().chain([Reply::text("Done.")]));
        let (agent, mut conversation, mut trims) = (agent().max_history(2000), hello(provider), 0);
        while let Stop::HistoryFull = agent.run(&mut conversation, &model).await.unwrap() {
            assert!(conversation.trim_to(1000));
            trims += 1;
        }
        assert!(trims > 1);
        assert_eq!(steps(&conversation)[..2], ["user", "read: ok"]);
        assert_eq!(model.requests().len(), 21);
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_turn_outlasts_trimming() {
    for &provider in Provider::ALL {
        let model =
            ScriptedModel::new([Reply::text("Hi."), Reply::call("pay", json!({})), Reply::text("Paid.")]);
        let (agent, mut conversation) = (agent(), hello(provider));
        agent.run(&mut conversation, &model).await.unwrap();
        conversation.say("Pay.");
        let Ok(Stop::Paused(pending)) = agent.run(&mut conversation, &model).await else {
            panic!("no pause")
        };
        assert!(!conversation.trim_to(0));
        conversation.answer(pending.id(), Decision::Approve).unwrap();
        agent.run(&mut conversation, &model).await.unwrap();
        assert_eq!(steps(&conversation), ["user", "pay: ok", "assistant"]);
    }
}

#[test]
fn claude_keeps_the_step_with_the_runs_thinking_and_the_one_with_the_users_last_words() {
    let mut history = vec![json!({"role": "user", "content": "Go."})];
    for name in ["thinks", "plain", "hears", "other", "last"] {
        let thinking =
            (name == "thinks").then(|| json!({"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}));
        let words = (name == "hears").then(|| json!({"type": "text", "text": "Hurry."}));
        let call = json!({"type": "tool_use", "id": name, "name": name, "input": {}});
        let result = json!({"type": "tool_result", "tool_use_id": name, "content": "Fine."});
        history.push(
            json!({"role": "assistant", "content": Value::from_iter(thinking.into_iter().chain([call]))}),
        );
        history.push(json!({"role": "user", "content": Value::from_iter([result].into_iter().chain(words))}));
    }
    let mut conversation = Conversation::new(Provider::Anthropic, json!({"messages": history})).unwrap();
    conversation.trim_to(0);
    assert_eq!(steps(&conversation), ["user", "thinks: ok", "hears: ok", "user", "last: ok"]);
}
