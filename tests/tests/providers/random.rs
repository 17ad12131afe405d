//! Long random conversations, every request of which a strict server must accept.

use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{Thread, ToolChoice};
use tool_core::search::search_tools;
use tool_core::{Context, Registry, View, tools};

use crate::content::{every_kind, show};
use crate::script::{ended, items};
use crate::server::{callable, check, signature_of, signed_response};
use crate::support::echo;

const TOPICS: [&str; 7] = ["apple", "brick", "cloud", "drum", "eagle", "flute", "grape"];

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }
}

fn registry(per_topic: usize, has_search: bool) -> Registry {
    let tools = TOPICS.iter().flat_map(|topic| {
        (0..per_topic).map(move |n| {
            let tool = echo(&format!("{topic}_{n}"), json!({})).read_only();
            if n == 0 { tool.scopes(["admin"]) } else { tool }
        })
    });
    let builder = Registry::builder().state(every_kind()).tools(tools![show]).tools(tools);
    builder.tools(has_search.then(search_tools)).build().unwrap()
}

fn random_calls<'a>(dice: &mut Dice, callable: &[&'a str]) -> Vec<(&'a str, Value)> {
    let call = |_| match dice.below(8) {
        0..3 => ("search_tools", json!({"query": dice.pick(&TOPICS), "limit": dice.pick(&[1, 5, 20])})),
        3 => (dice.pick(&["maps.city find", "", "apple_0"]), json!({})),
        4 => ("show", dice.pick(&[json!({}), json!("{"), json!([1]), Value::Null])),
        _ if callable.is_empty() => ("show", json!({})),
        _ => (dice.pick(callable), json!({})),
    };
    let count = callable.len().min(1) + 2;
    let mut calls: Vec<_> = (0..count).map(call).collect();
    calls.truncate(dice.below(4));
    calls
}

/// Calls `change` on every object in `value`.
fn each_object(value: &mut Value, change: &mut impl FnMut(&mut serde_json::Map<String, Value>)) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(|item| each_object(item, change)),
        Value::Object(object) => {
            change(object);
            object.values_mut().for_each(|member| each_object(member, change));
        }
        _ => {}
    }
}

/// Makes `response` odd in one of the ways in which real ones are.
fn make_odd(dice: &mut Dice, provider: Provider, mut response: Value, turn: &str) -> Value {
    let is_call_id = |id: &Value| id.as_str().is_some_and(|id| id.starts_with(&format!("{turn}_")));
    match (dice.below(14), provider) {
        (0, _) => each_object(&mut response, &mut |object| object.retain(|_, id| !is_call_id(id))),
        (1 | 2, _) => {
            let odd = json!(dice.pick(&["x", "", "functions.a b:0"]));
            each_object(&mut response, &mut |object| {
                object.values_mut().filter(|id| is_call_id(id)).for_each(|id| *id = odd.clone())
            });
        }
        (3, _) => {
            let blank = json!(dice.pick(&["", "\n\n"]));
            each_object(&mut response, &mut |object| {
                object.values_mut().filter(|text| **text == "Done.").for_each(|text| *text = blank.clone())
            });
        }
        (4, _) => {
            return ended(
                provider,
                response,
                dice.pick(&[json!("max_tokens"), json!("refusal"), Value::Null]),
            );
        }
        (5, Anthropic) => {
            let search = json!({"type": "server_tool_use", "id": format!("srv{turn}"), "name": "web_search", "input": {}});
            response["content"].as_array_mut().unwrap().push(search);
        }
        (5, OpenAiResponses) => {
            let custom = json!({"type": "custom_tool_call", "call_id": format!("own{turn}"), "name": "sql", "input": "1"});
            response["output"].as_array_mut().unwrap().push(custom);
        }
        _ => {}
    }
    response
}

/// Does to `thread` what a host may do between two steps.
fn meddle(dice: &mut Dice, thread: &mut Thread, step: usize) {
    match dice.below(40) {
        0 => {
            let count = dice.below(thread.history().len());
            thread.history_mut().drain(..count);
        }
        1 if thread.provider() != OpenAiResponses => {
            let position = dice.below(thread.history().len());
            thread.history_mut().remove(position);
        }
        2 => drop(
            thread
                .settings_mut()
                .insert("system".into(), json!([{"type": "text", "text": step.to_string()}])),
        ),
        3 => thread.set_strict(dice.one_in(2)),
        4 => thread.set_cache_tools(dice.one_in(2)),
        5..9 => *thread = serde_json::from_value(json!(thread)).unwrap(),
        _ => return,
    }
    thread.say("Go on.");
}

fn offer(dice: &mut Dice, thread: &Thread, whole: &View) -> (View, ToolChoice) {
    let narrowed = match dice.below(16) {
        0 => whole.clone().filter(|_| dice.one_in(2)),
        1 => whole.clone().filter(|_| dice.one_in(100)),
        2 => whole.clone().with_context(Context::new()),
        _ => whole.clone(),
    };
    let names: Vec<&str> = narrowed.definitions().map(|tool| tool.name()).collect();
    let choice = match dice.below(16) {
        0 => ToolChoice::None,
        1 if !names.is_empty() => ToolChoice::Required,
        2 if !names.is_empty() => ToolChoice::Tool(dice.pick(&names).to_owned()),
        _ => ToolChoice::Auto,
    };
    let is_wanted = |name: &str| name == "show" || choice == ToolChoice::Tool(name.to_owned());
    (thread.shortlist(narrowed.clone(), |tool| is_wanted(tool.name())), choice)
}

/// Gives how many thinking blocks went back.
async fn converse(provider: Provider, registry: &Registry, seed: u64) -> usize {
    let (mut dice, mut thinking) = (Dice(seed), 0);
    let whole = registry.view(&Context::new().scopes(["admin"]));
    let mut thread = Thread::new(provider, json!({"model": "m"})).unwrap();
    thread.say("Hello");
    for step in 0..80 {
        meddle(&mut dice, &mut thread, step);
        let (offered, choice) = offer(&mut dice, &thread, &whole);
        let next = thread.prepare(&whole, &offered, &choice).unwrap();
        let request = next.request.to_value();
        if let Err(problem) = check(provider, &request) {
            panic!(
                "{provider:?}, seed {seed}, step {step}: {problem}\n{}",
                request[provider.history_field()]
            );
        }
        let mut can_run: Vec<&str> = next.callable.definitions().map(|tool| tool.name()).collect();
        can_run.sort_unstable();
        assert_eq!(callable(&request), can_run, "{provider:?}, seed {seed}, step {step}");
        thinking += items(&request["messages"])
            .iter()
            .filter_map(|message| signature_of(&message["content"][0]))
            .count();

        let id = format!("t{step}");
        let response = signed_response(provider, &request, &id, &random_calls(&mut dice, &can_run));
        let turn = next.export.read_text(&make_odd(&mut dice, provider, response, &id).to_string()).unwrap();
        let batch = next.callable.call_batch(turn.calls).await;
        thread.add_turn(&whole, turn.messages, batch.calls().iter().zip(batch.outcomes()));
        if batch.calls().is_empty() || dice.one_in(8) {
            thread.say("And?");
        }
    }
    thinking
}

#[tokio::test]
async fn a_strict_server_accepts_every_request_and_the_model_sees_what_can_run() {
    let seeds = std::env::var("SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    for (kind, registry) in (0..).zip([registry(17, true), registry(2, true), registry(2, false)]) {
        for (&provider, seed) in
            Provider::ALL.iter().flat_map(|provider| (0..seeds).map(move |seed| (provider, seed)))
        {
            let thinking = converse(provider, &registry, seed * 3 + kind).await;
            // Dropping all thinking each time would pass too.
            assert!(thinking > 0 || !matches!(provider, Anthropic | Bedrock), "{provider:?}, seed {seed}");
        }
    }
}
