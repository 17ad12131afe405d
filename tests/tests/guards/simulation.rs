//! 100,000 calls on a paused clock, with everything going wrong at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tool_core::{CancellationToken, Context, Decision, Outcome, Registry, ToolError, agent_tool, tools};

const CALLERS: u64 = 200;
const CALLS_EACH: u64 = 500;

/// A principal and a key.
type Owner = (String, String);

struct World {
    dice: Dice,
    effects: Mutex<HashMap<Owner, u32>>,
    answers: Mutex<HashMap<Owner, String>>,
    codes: Mutex<HashMap<String, u32>>,
}

pub struct Dice(Mutex<u64>);

impl Dice {
    pub fn seeded() -> Self {
        Self(Mutex::new(std::env::var("SIMULATION_SEED").map_or(7, |seed| seed.parse().unwrap())))
    }

    /// SplitMix64.
    pub fn roll(&self, sides: u64) -> u64 {
        let mut state = self.0.lock().unwrap();
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % sides
    }

    pub fn moment(&self) -> Duration {
        Duration::from_millis(self.roll(1000))
    }
}

fn quiet_panic() -> ! {
    std::panic::resume_unwind(Box::new("simulated"))
}

/// Has an effect, unless it fails in a way that may be retried.
#[agent_tool(retries = 2, timeout = "900ms", confirm = "Charge?", caller_rate_limit = "30/second")]
async fn charge(
    #[arg(idempotency_key)] key: &str,
    #[arg(rename = "cents")] _cents: u32,
    #[state] world: &World,
    #[context] context: &Context,
) -> Result<Owner, ToolError> {
    if world.dice.roll(3) == 0 {
        // A pause longer than any backoff keeps its jitter, which has no seed, out of the run.
        return Err(ToolError::new("BUSY", "Try later.").retry_after(Duration::from_millis(500)));
    }
    let owner = (context.get_principal().unwrap().to_owned(), key.to_owned());
    *world.effects.lock().unwrap().entry(owner.clone()).or_default() += 1;
    sleep(world.dice.moment()).await;
    match world.dice.roll(10) {
        0 => quiet_panic(),
        1 => Err(ToolError::new("REFUSED", "The card was refused.")),
        _ => Ok(owner),
    }
}

/// One call by an unreliable caller, who may not stay for the outcome.
async fn call(registry: &Registry, world: &World, (principal, key): &Owner) -> Option<Outcome> {
    let arguments = json!({"key": key, "cents": u32::from(world.dice.roll(30) == 0)}).to_string();
    let (token, context) = (CancellationToken::new(), Context::new().principal(principal));
    let context = match world.dice.roll(6) {
        0 => return timeout(world.dice.moment(), registry.call("charge", &arguments, &context)).await.ok(),
        1 => context.deadline(Instant::now() + world.dice.moment()),
        2 => {
            let (token, moment) = (token.clone(), world.dice.moment());
            tokio::spawn(async move {
                sleep(moment).await;
                token.cancel();
            });
            context
        }
        _ => context,
    };
    let context = context.cancellation(token);
    let outcome = registry.call("charge", &arguments, &context).await;
    match outcome.pending() {
        Some(pending) => Some(registry.resume(pending.clone(), Decision::Approve, &context).await),
        None => Some(outcome),
    }
}

async fn caller(registry: Registry, world: Arc<World>, opened: Instant) {
    for _ in 0..CALLS_EACH {
        // Keys move on with the clock, so that some are new, some are held and some are settled.
        let owner = (
            format!("p{}", world.dice.roll(4)),
            (opened.elapsed().as_secs() * 25 + world.dice.roll(50)).to_string(),
        );
        let outcome = timeout(Duration::from_secs(25), call(&registry, &world, &owner)).await;
        let Some(outcome) = outcome.expect("a waiter hung, or needed a lease to run out") else { continue };
        *world.codes.lock().unwrap().entry(outcome.code().unwrap_or("OK").to_owned()).or_default() += 1;
        if outcome.is_ok() {
            assert_eq!(outcome.to_value()["result"], json!(owner));
        }
        if outcome.is_replayed() || outcome.attempts() > 0 && outcome.code() != Some("BUSY") {
            let mut answers = world.answers.lock().unwrap();
            assert_eq!(answers.entry(owner).or_insert_with(|| outcome.json().to_owned()), outcome.json());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_keyed_effect_repeats_and_no_waiter_hangs() {
    let (effects, answers, codes) = Default::default();
    let world = Arc::new(World { dice: Dice::seeded(), effects, answers, codes });
    let shared = Arc::clone(&world);
    let builder = Registry::builder().approver(move |_| {
        let (moment, roll) = (shared.dice.moment() / 4, shared.dice.roll(10));
        async move {
            sleep(moment).await;
            match roll {
                0 => quiet_panic(),
                1 => Decision::Decline,
                2 => Decision::Defer,
                _ => Decision::Approve,
            }
        }
    });
    let registry = builder.state(Arc::clone(&world)).tools(tools![charge]).build().unwrap();
    let callers = (0..CALLERS).map(|_| caller(registry.clone(), Arc::clone(&world), Instant::now()));
    callers.collect::<tokio::task::JoinSet<()>>().join_all().await;
    timeout(Duration::from_secs(25), registry.finish_running()).await.unwrap();

    let (effects, codes) = (world.effects.lock().unwrap(), world.codes.lock().unwrap());
    assert_eq!(effects.iter().find(|(_, count)| **count > 1), None);
    assert!(effects.len() > 5000, "only {} keys took effect", effects.len());
    let expected = "OK BUSY REFUSED INTERNAL_ERROR OUTCOME_UNKNOWN TIMEOUT CANCELLED DECLINED IDEMPOTENCY_CONFLICT RATE_LIMITED";
    assert!(expected.split(' ').all(|code| codes.contains_key(code)), "{codes:?}");
}
