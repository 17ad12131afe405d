//! A seeded simulation that holds two promises against a log of the real effects: what was approved is what runs,
//! once; and "did not run" is said only of a call that did not.
//!
//! Callers drop `resume` and click twice, the store stalls, defaults and questions change between asking and
//! running, and plain `fn`s outlive their deadlines.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, advance, sleep, timeout};
use tool_core::{Batch, Confirm, Context, Decision, Registry, ToolCall, agent_tool, tools};

use crate::fixture::{SECOND, ann, deferring, keyed};
use crate::simulation::Dice;
use crate::stalling::Stalling;

/// What really happened to one ticket, which is one request of a user.
#[derive(Default)]
struct Ticket {
    price: u32,
    /// Each question that a person said yes to.
    approved: Vec<String>,
    /// For each debit, the question that describes it.
    debits: Vec<String>,
    credits: usize,
    emails: usize,
    is_writing: bool,
    has_overlapped: bool,
}

struct World {
    dice: Arc<Dice>,
    tickets: Mutex<HashMap<String, Ticket>>,
    seen: Mutex<BTreeMap<String, u32>>,
}

impl World {
    fn with<T>(&self, ticket: &str, look: impl FnOnce(&mut Ticket) -> T) -> T {
        look(self.tickets.lock().unwrap().entry(ticket.to_owned()).or_default())
    }

    fn saw(&self, event: impl Into<String>) {
        *self.seen.lock().unwrap().entry(event.into()).or_default() += 1;
    }

    fn question(&self, key: &str, account: u32) -> String {
        format!("Move {} from account {account}?", self.with(key, |ticket| ticket.price))
    }
}

/// Another value each time that it is asked.
fn current_account() -> u32 {
    static ACCOUNT: AtomicU32 = AtomicU32::new(0);
    ACCOUNT.fetch_add(1, SeqCst)
}

/// Debits, waits and credits.
#[agent_tool(confirm_with = quote)]
async fn transfer(key: &str, #[arg(default = current_account())] account: u32, #[state] world: &World) {
    let question = world.question(key, account);
    world.with(key, |ticket| ticket.debits.push(question));
    sleep(world.dice.moment()).await;
    world.with(key, |ticket| ticket.credits += 1);
}

fn quote(key: &str, account: &u32, world: &World) -> Confirm {
    Confirm::ask(world.question(key, *account))
}

/// Sends an email.
#[agent_tool]
async fn email(key: &str, #[state] world: &World) {
    world.with(key, |ticket| ticket.emails += 1);
}

/// Blocks, often past its deadline.
#[agent_tool(idempotent, timeout = "500ms")]
fn write(key: &str, #[state] world: &World) {
    world.with(key, |ticket| ticket.has_overlapped |= std::mem::replace(&mut ticket.is_writing, true));
    tokio::runtime::Handle::current().block_on(sleep(world.dice.moment()));
    world.with(key, |ticket| ticket.is_writing = false);
}

fn calls(names: [&str; 2], key: &str) -> [ToolCall; 2] {
    names.map(|name| ToolCall::new(name, json!({"key": key}).to_string()))
}

/// Checks what the model is told of `[transfer, email]`, at the moment that it is told.
fn check_answer(world: &World, key: &str, batch: &Batch) {
    let effects = world.with(key, |ticket| [ticket.debits.len(), ticket.emails]);
    for (outcome, effects) in batch.outcomes().iter().zip(effects) {
        world.saw(outcome.code().unwrap_or("OK"));
        assert!(effects == 0 || !outcome.json().contains("not run"), "{key}: {outcome}");
        assert!(effects == 1 || !outcome.is_ok(), "{key}: {outcome}");
    }
}

/// One click on a saved batch, by a host that may not stay for the answer.
async fn click(registry: &Registry, world: &World, key: &str, saved: &Batch) -> Option<Batch> {
    let decision = Decision::from(world.dice.roll(8) > 0);
    if decision == Decision::Approve {
        world.with(key, |ticket| ticket.approved.push(saved.pending().unwrap().question().to_owned()));
    }
    let (context, patience): (Context, _) = match world.dice.roll(4) {
        0 => (ann().deadline(Instant::now() + world.dice.moment()), SECOND * 25),
        1 => (ann(), world.dice.moment()),
        _ => (ann(), SECOND * 25),
    };
    let Ok(batch) = timeout(patience, registry.resume_batch(saved.clone(), decision, &context)).await else {
        assert!(patience <= SECOND, "{key} hung, or needed a lease to run out");
        world.saw("dropped");
        return None;
    };
    check_answer(world, key, &batch);
    Some(batch)
}

async fn approve_a_transfer(registry: Registry, world: Arc<World>, key: String) {
    let tool = if world.dice.roll(2) == 0 { "transfer" } else { "keyed_transfer" };
    let mut saved = registry.call_batch(calls([tool, "email"], &key), &ann()).await;
    check_answer(&world, &key, &saved);
    for _ in 0..4 {
        if saved.pending().is_none() {
            return;
        }
        if world.dice.roll(3) == 0 {
            // No call is on its way to the tool now, or this could change the price after the last look at it.
            sleep(SECOND * 10).await;
            world.with(&key, |ticket| ticket.price += 1);
        }
        let click = || click(&registry, &world, &key, &saved);
        let (first, second) =
            if world.dice.roll(3) == 0 { tokio::join!(click(), click()) } else { (click().await, None) };
        if let Some(asked_anew) =
            [first, second].into_iter().flatten().find(|batch| batch.pending().is_some())
        {
            world.saw("asked anew");
            saved = asked_anew;
        }
    }
}

async fn write_twice(registry: Registry, world: Arc<World>, key: String) {
    let outcomes = match world.dice.roll(2) {
        0 => registry.call_batch(calls(["write"; 2], &key), &ann()).await.outcomes().to_vec(),
        _ => {
            let [call, _] = calls(["keyed_write"; 2], &key);
            let once = async || registry.call(&call.name, &call.arguments, &ann()).await;
            vec![once().await, once().await, once().await]
        }
    };
    for outcome in outcomes {
        world.saw(format!("write {}", outcome.code().unwrap_or("OK")));
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_approved_runs_once_and_the_model_is_told_the_truth() {
    let dice = Arc::new(Dice::seeded());
    let world =
        Arc::new(World { dice: Arc::clone(&dice), tickets: Mutex::default(), seen: Mutex::default() });
    let tools = tools![transfer, email, write].and(tools![transfer, write].prefix("keyed").map(keyed));
    let builder = deferring().store(Stalling::new(move |_| dice.roll(20) == 0)).state(Arc::clone(&world));
    let registry = builder.tools(tools).build().unwrap();

    let transfers =
        (0..3000).map(|key| approve_a_transfer(registry.clone(), Arc::clone(&world), format!("t{key}")));
    transfers.collect::<JoinSet<()>>().join_all().await;
    registry.finish_running().await;

    // A paused clock does not move by itself while a plain `fn` runs.
    let clock = tokio::spawn(async {
        loop {
            advance(Duration::from_millis(1)).await;
            std::thread::yield_now();
        }
    });
    let writes = (0..200).map(|key| write_twice(registry.clone(), Arc::clone(&world), format!("w{key}")));
    writes.collect::<JoinSet<()>>().join_all().await;
    registry.finish_running().await;
    while world.tickets.lock().unwrap().values().any(|ticket| ticket.is_writing) {
        sleep(SECOND).await;
    }
    clock.abort();

    for (key, ticket) in world.tickets.lock().unwrap().iter() {
        assert!(ticket.debits.len() <= 1 && ticket.emails <= 1, "{key} repeated an effect");
        assert!(ticket.debits.iter().all(|debit| ticket.approved.contains(debit)), "{key} ran unapproved");
        assert_eq!(ticket.credits, ticket.debits.len(), "{key} stopped half way");
        assert!(!ticket.has_overlapped, "{key} had two writes at once");
    }
    let seen = world.seen.lock().unwrap();
    let codes = [
        "OK",
        "DECLINED",
        "TIMEOUT",
        "CANCELLED",
        "INTERNAL_ERROR",
        "OUTCOME_UNKNOWN",
        "CONFIRMATION_REQUIRED",
    ];
    for event in codes.into_iter().chain(["dropped", "asked anew", "write OUTCOME_UNKNOWN"]) {
        assert!(seen.contains_key(event), "no {event} in {seen:?}");
    }
}
