//! A host whose run is dropped, or which is killed, at every await of a conversation, and then goes on.
//!
//! Each life of the host has a tokio runtime, so a kill also ends its detached tasks. The store, the last save and the
//! effects outlive it. `SIMULATION_SEED` starts from another seed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tool_core::agent::{Agent, AgentError, CallStatus, Conversation, Entry, Reply, ScriptedModel, Stop};
use tool_core::provider::Provider;
use tool_core::store::{Answer, Claim, Claimed, Id, MemoryStore, Notary, Store, Update, Window};
use tool_core::{Context, Decision, Outcome, PendingApproval, Registry, Tool, codes};
use tool_core_tests::histories;

const TOOLS: [&str; 7] = ["approved", "approved", "keyed", "approved_keyed", "external", "plain", "read"];
const TURNS_WITH_CALLS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// The run's future is dropped, and the host saves what the conversation then holds.
    Drop,
    /// The run's future is dropped, and the host goes on with the conversation that it has in memory.
    DropInMemory,
    /// The run's future is dropped with its conversation. Detached tasks run on.
    DropUnsaved,
    Kill,
}

/// All that outlives the host.
struct World {
    seed: u64,
    fault: Fault,
    /// The numbers of the awaits at which it strikes.
    strikes: Vec<usize>,
    awaits: AtomicUsize,
    struck: Notify,
    store: MemoryStore,
    saved: Mutex<String>,
    /// The arguments of each run of each job. Every call of the model names a job of its own.
    effects: Mutex<BTreeMap<String, Vec<Value>>>,
    /// The arguments that a saved answer has approved, by job.
    approved: Mutex<BTreeMap<String, Value>>,
}

impl World {
    /// The same choice for the same seed and subject.
    fn roll(&self, subject: impl Hash, sides: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        (self.seed, subject).hash(&mut hasher);
        hasher.finish() as usize % sides
    }

    /// One await. The paused clock moves only once every task waits, so a fault comes before this ends.
    async fn wait(&self) {
        if self.strikes.contains(&self.awaits.fetch_add(1, Ordering::Relaxed)) {
            self.struck.notify_one();
        }
        sleep(Duration::from_millis(1)).await;
    }

    /// A request to something outside, which can be cut before it arrives or before its answer does.
    async fn remote<T>(&self, work: impl Future<Output = T>) -> T {
        self.wait().await;
        let answer = work.await;
        self.wait().await;
        answer
    }

    fn take_effect(&self, arguments: Value) {
        self.effects.lock().unwrap().entry(job(&arguments)).or_default().push(arguments);
    }

    fn load(&self) -> Conversation {
        serde_json::from_str(&self.saved.lock().unwrap()).unwrap()
    }

    fn save(&self, conversation: &Conversation) {
        histories::check(conversation.provider(), conversation.history()).unwrap();
        *self.saved.lock().unwrap() = serde_json::to_string(conversation).unwrap();
    }
}

fn job(arguments: &Value) -> String {
    arguments["job"].as_str().unwrap().to_owned()
}

struct RemoteStore(Arc<World>);

impl Store for RemoteStore {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        Box::pin(self.0.remote(async { self.0.store.claim(claim).await }))
    }

    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool> {
        Box::pin(self.0.remote(async move { self.0.store.update(claim, update).await }))
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        self.0.store.admit(windows, count)
    }

    fn notary(&self) -> Answer<'_, Notary> {
        Box::pin(self.0.remote(async { self.0.store.notary().await }))
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        self.0.store.spend(approval, keep)
    }
}

fn agent(world: &Arc<World>) -> Agent {
    let parameters = json!({
        "type": "object",
        "properties": {"job": {"type": "string"}, "cents": {"type": "integer"}},
        "required": ["job", "cents"],
    });
    let tool = |name: &str| {
        let world = Arc::clone(world);
        Tool::dynamic(name, "Does a job.", parameters.clone(), move |arguments, _| {
            let world = Arc::clone(&world);
            async move {
                world.remote(async { world.take_effect(arguments) }).await;
                Ok(json!("done"))
            }
        })
    };
    let tools = [
        tool("approved").confirm("Do it?"),
        tool("keyed").idempotency_key("job"),
        tool("approved_keyed").confirm("Do it?").idempotency_key("job"),
        Tool::external("external", "The host does a job.", parameters.clone()),
        tool("plain"),
        tool("read").read_only(),
    ];
    let registry = Registry::builder().tools(tools).store(RemoteStore(Arc::clone(world))).build().unwrap();
    Agent::new(registry.view(&Context::new().principal("ann")).defer_approvals())
}

/// It makes the same calls whenever it sees the same history, as a real model may after a restart.
fn model(world: &Arc<World>) -> ScriptedModel {
    let world = Arc::clone(world);
    ScriptedModel::from_fn(move |transcript| {
        let turn = transcript.iter().filter(|entry| matches!(entry, Entry::Assistant { .. })).count();
        let calls = if turn < TURNS_WITH_CALLS { 1 + world.roll(turn, 4) } else { 0 };
        (0..calls).fold(Reply::text("Well."), |reply, index| {
            let tool = TOOLS[world.roll((turn, index), TOOLS.len())];
            reply.and_call(tool, json!({"job": format!("{tool} {turn}.{index}"), "cents": 1}))
        })
    })
}

/// What the user, or the browser that runs external tools, does about a call that waits.
fn react(world: &World, conversation: &mut Conversation, pending: &PendingApproval) {
    let mut arguments: Value = serde_json::from_str(pending.arguments()).unwrap();
    // Someone who is asked again after a fault may answer otherwise.
    let choice = world.roll((job(&arguments), world.awaits.load(Ordering::Relaxed)), 6);
    let decision = match (choice, pending.awaits_result()) {
        (0, _) => return conversation.say("Never mind."),
        (1, _) => Decision::Decline,
        (_, true) => Decision::Provide(Outcome::ok("done")),
        (2, false) => {
            arguments["cents"] = json!(2);
            Decision::ApproveWith(arguments.clone())
        }
        (_, false) => Decision::Approve,
    };
    if !decision.is_decline() {
        world.approved.lock().unwrap().insert(job(&arguments), arguments);
    }
    conversation.answer(pending.id(), decision).unwrap();
}

/// Saves after every step and every answer, as the manual says.
async fn converse(world: &World, agent: &Agent, model: &ScriptedModel, conversation: &mut Conversation) {
    for _ in 0..100 {
        if let Some(pending) = conversation.waiting().last().cloned() {
            // Whoever is handed a call may run it at once, whatever they then answer.
            for handed in conversation.waiting().iter().filter(|pending| pending.awaits_result()) {
                let arguments: Value = serde_json::from_str(handed.arguments()).unwrap();
                world.effects.lock().unwrap().insert(job(&arguments), vec![arguments]);
            }
            react(world, conversation, &pending);
        } else {
            match world.remote(agent.step(conversation, model)).await {
                Ok(Some(Stop::Answered(_))) => return world.save(conversation),
                Ok(None | Some(Stop::Paused(_))) | Err(AgentError::NotResumed(_)) => {}
                other => panic!("{other:?}"),
            }
        }
        world.save(conversation);
    }
    panic!("it does not end: {:#?}", conversation.transcript());
}

/// One life of the host. It says whether the conversation came to its end.
async fn live(world: &Arc<World>) -> bool {
    let (agent, model) = (agent(world), model(world));
    let mut conversation = world.load();
    loop {
        let is_over = matches!(conversation.transcript().last(), Some(Entry::Assistant { .. }));
        if !is_over {
            tokio::select! {
                biased;
                () = world.struck.notified() => {
                    match world.fault {
                        Fault::Kill => return false,
                        Fault::Drop | Fault::DropInMemory => world.save(&conversation),
                        Fault::DropUnsaved => {}
                    }
                    if world.fault != Fault::DropInMemory {
                        conversation = world.load();
                    }
                    continue;
                }
                ended = timeout(Duration::from_secs(3600), converse(world, &agent, &model, &mut conversation)) => {
                    ended.expect("it hangs");
                }
            }
        }
        // What a dropped run has left running takes its effect.
        sleep(Duration::from_secs(1)).await;
        return true;
    }
}

fn simulate(seed: u64, fault: Fault, strikes: Vec<usize>) -> Arc<World> {
    let provider = Provider::ALL[seed as usize % Provider::ALL.len()];
    let (saved, start) = (json!(crate::scripted::hello(provider)).to_string(), Instant::now());
    let world = Arc::new(World {
        seed,
        fault,
        strikes,
        awaits: AtomicUsize::new(0),
        struck: Notify::new(),
        store: MemoryStore::default(),
        saved: Mutex::new(saved),
        effects: Mutex::default(),
        approved: Mutex::default(),
    });
    let mut now = start;
    loop {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        let is_over = runtime.unwrap().block_on(async {
            // A new runtime's clock starts afresh, and the store's must not go back.
            tokio::time::sleep_until(now).await;
            let is_over = live(&world).await;
            now = Instant::now();
            is_over
        });
        if is_over {
            return world;
        }
    }
}

/// Checks the promises, and gives each call's tool and code.
fn judge(world: &World) -> Vec<String> {
    let (transcript, effects) = (world.load().transcript(), world.effects.lock().unwrap());
    let case = format!("seed {}, {:?} at {:?}", world.seed, world.fault, world.strikes);
    let mut seen = Vec::new();
    for job in effects.keys() {
        let is_told =
            |entry: &Entry| matches!(entry, Entry::Call { arguments, .. } if arguments.contains(job));
        assert!(transcript.iter().any(is_told), "{case}: `{job}` ran, and is not in the history");
    }
    for entry in &transcript {
        let Entry::Call { tool, arguments, status, .. } = entry else { continue };
        let CallStatus::Done { result } = status else { panic!("{case}: {entry:?} has no result") };
        let job = job(&serde_json::from_str(arguments).unwrap());
        let runs = effects.get(&job).map_or(&[][..], Vec::as_slice);
        let code = result.code.as_deref().unwrap_or("ok");
        let case = format!("{case}: `{job}` ran as {runs:?}, and the model reads {}", result.text);

        let is_guarded = tool.contains("approved") || tool.contains("keyed");
        assert!(!is_guarded || runs.len() <= 1, "{case}");
        if let (true, [arguments]) = (tool.contains("approved"), runs) {
            assert_eq!(Some(arguments), world.approved.lock().unwrap().get(&job), "{case}");
        }
        let denies =
            [codes::DECLINED, codes::CANCELLED].contains(&code) || result.text.contains("did not run");
        assert!(!denies || runs.is_empty() || tool == "read", "{case}");
        assert!(code != "ok" || !runs.is_empty(), "{case}");
        seen.push(format!("{tool}: {code}"));
        seen.extend(result.edited_arguments.is_some().then(|| "edited".to_owned()));
    }
    seen
}

fn strike_everywhere(fault: Fault) {
    let first = std::env::var("SIMULATION_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut seen = BTreeSet::new();
    for seed in first..first + 10 {
        let calm = simulate(seed, fault, Vec::new());
        let calm_results = judge(&calm);
        assert!(!calm_results.iter().any(|line| line == "approved: OUTCOME_UNKNOWN"), "{calm_results:?}");
        for strike in 0..calm.awaits.load(Ordering::Relaxed) {
            // Every other case is struck again while it recovers.
            let again =
                (calm.roll(("again", strike), 2) == 0).then(|| strike + 1 + calm.roll(("when", strike), 12));
            seen.extend(judge(&simulate(seed, fault, [strike].into_iter().chain(again).collect())));
        }
    }
    for expected in [
        "approved: ok",
        "approved: DECLINED",
        "approved: OUTCOME_UNKNOWN",
        "keyed: ok",
        "external: ok",
        "edited",
    ] {
        assert!(seen.contains(expected), "no case has `{expected}`: {seen:?}");
    }
}

#[test]
fn a_run_that_is_dropped_and_saved() {
    strike_everywhere(Fault::Drop);
}

#[test]
fn a_run_that_is_dropped_with_its_conversation() {
    strike_everywhere(Fault::DropUnsaved);
}

#[test]
fn a_run_that_is_dropped_and_goes_on_in_memory() {
    strike_everywhere(Fault::DropInMemory);
}

#[test]
fn a_host_that_is_killed() {
    strike_everywhere(Fault::Kill);
}
