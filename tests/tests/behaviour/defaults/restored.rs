//! A default that has not changed since it was shown runs as its Rust value.

use super::*;

fn redact<S: serde::Serializer>(_: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str("***")
}

fn token() -> String {
    "secret".to_owned()
}

fn careful() -> Mode {
    Mode { level: 1, dry_run: true }
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Mode {
    level: u8,
    #[serde(skip)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Key(#[serde(serialize_with = "redact")] String);

#[derive(Deserialize, JsonSchema, Serialize)]
struct Job {
    #[serde(default = "careful")]
    mode: Mode,
    #[serde(default = "token", serialize_with = "redact", rename = "to/ken")]
    token: String,
    #[serde(default = "now")]
    at: u32,
}

/// Runs jobs.
#[agent_tool(confirm = "Run?")]
async fn run_jobs(
    jobs: Vec<Job>,
    #[arg(default = careful())] cleanup: Mode,
    #[arg(default = Key(token()))] key: Key,
) -> Value {
    let jobs: Vec<Value> = jobs.iter().map(|job| json!([job.mode.dry_run, job.token, job.at])).collect();
    json!([jobs, cleanup.dry_run, key.0])
}

#[tokio::test]
async fn a_default_that_writing_would_change_runs_as_its_rust_value_and_a_sent_one_as_it_was_sent() {
    let sent = r#"{"jobs": [{}, {"to/ken": "***", "mode": {"level": 1}}]}"#;
    let (pending, outcome) = approve(tools![run_jobs], sent).await;
    let jobs = json!([[true, "secret", 1], [false, "***", 1]]);
    assert_eq!(outcome.to_value()["result"], json!([jobs, true, "secret"]));
    let job = json!({"mode": {"level": 1}, "to/ken": "***", "at": 1});
    let shown = json!({"jobs": [job, job], "cleanup": {"level": 1}, "key": "***"});
    assert_eq!(serde_json::from_str::<Value>(pending.arguments()).unwrap(), shown);
    assert!(!serde_json::to_string(&pending).unwrap().contains("secret"));
}

#[tokio::test]
async fn a_default_that_an_edit_leaves_alone_still_runs_as_its_rust_value() {
    let registry =
        Registry::builder().tools(tools![run_jobs]).approver(|_| async { Decision::Defer }).build().unwrap();
    let context = Context::new();
    let pending = registry.call("run_jobs", r#"{"jobs": [{}]}"#, &context).await.pending().unwrap().clone();
    let pending: PendingApproval = serde_json::from_str(&serde_json::to_string(&pending).unwrap()).unwrap();
    let mut edit: Value = serde_json::from_str(pending.arguments()).unwrap();
    (edit["key"], edit["jobs"][0]["at"]) = (json!("mine"), json!(9));
    let outcome = registry.resume(pending, Decision::ApproveWith(edit), &context).await;
    assert_eq!(outcome.to_value()["result"], json!([[[true, "secret", 9]], true, "mine"]));
}

#[tokio::test]
async fn a_default_follows_its_item_when_an_edit_removes_another() {
    let registry =
        Registry::builder().tools(tools![run_jobs]).approver(|_| async { Decision::Defer }).build().unwrap();
    let (context, sent) = (Context::new(), r#"{"jobs": [{"at": 7}, {"to/ken": "***", "at": 8}, {"at": 9}]}"#);
    let pending = registry.call("run_jobs", sent, &context).await.pending().unwrap().clone();
    let mut edit: Value = serde_json::from_str(pending.arguments()).unwrap();
    edit["jobs"].as_array_mut().unwrap().remove(0);
    let outcome = registry.resume(pending, Decision::ApproveWith(edit), &context).await;
    assert_eq!(outcome.to_value()["result"][0], json!([[true, "***", 8], [true, "secret", 9]]));
}

#[tokio::test]
async fn a_default_with_a_hashed_map_is_restored_and_a_null_beside_it_stays_null() {
    #[derive(Deserialize, JsonSchema, Serialize)]
    struct Plan {
        labels: HashMap<String, u8>,
        #[serde(skip)]
        dry_run: bool,
    }

    fn plan() -> Plan {
        Plan { labels: (0..8).map(|number| (number.to_string(), number)).collect(), dry_run: true }
    }

    /// Acts.
    #[agent_tool]
    async fn act(
        #[arg(default = plan())] plan: Plan,
        #[arg(default = sometimes())] host: Option<u32>,
    ) -> Value {
        json!([plan.dry_run, host])
    }

    assert_eq!(approve(tools![act], "{}").await.1.to_value()["result"], json!([true, null]));
}

#[tokio::test]
async fn an_approval_grows_with_its_arguments_and_not_with_their_keys_times_their_items() {
    /// Acts.
    #[agent_tool]
    async fn act(queues: HashMap<String, Vec<Job>>) -> usize {
        queues.values().flatten().filter(|job| job.token == "secret").count()
    }

    let sent = json!({"queues": {"k".repeat(10_000): vec![json!({}); 1000]}});
    let (pending, outcome) = approve(tools![act], &sent.to_string()).await;
    assert!(serde_json::to_string(&pending).unwrap().len() < 3 * pending.arguments().len());
    assert_eq!(outcome.to_value()["result"], 1000);
}

#[tokio::test]
async fn a_call_does_not_run_with_another_default_than_its_confirm_with_function_allowed() {
    fn while_the_clock_ticks(mode: &Mode) -> Confirm {
        NOW.set(now() + 1);
        if mode.dry_run { Confirm::Allow } else { Confirm::ask("Clean for real?") }
    }

    /// Cleans.
    #[agent_tool(confirm_with = while_the_clock_ticks)]
    async fn clean(#[arg(default = Mode { level: now() as u8, dry_run: true })] mode: Mode) -> bool {
        mode.dry_run
    }

    let registry =
        Registry::builder().tools(tools![clean]).approver(|_| async { Decision::Defer }).build().unwrap();
    let outcome = registry.call("clean", "{}", &Context::new()).await;
    assert!(outcome.json().contains("A default changed"), "{outcome}");
    assert_eq!(outcome.attempts(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_a_changed_default_stops_reports_the_attempt_that_was_made() {
    fn unless_dry(mode: &Mode) -> Confirm {
        if mode.dry_run { Confirm::Allow } else { Confirm::ask("Clean for real?") }
    }

    /// Cleans.
    #[agent_tool(confirm_with = unless_dry, idempotent, retries = 2)]
    async fn clean(
        #[arg(default = Mode { level: now() as u8, dry_run: true })] _mode: Mode,
    ) -> Result<(), ToolError> {
        NOW.set(now() + 1);
        Err(ToolError::new("BUSY", "Try later.").retryable())
    }

    let registry =
        Registry::builder().tools(tools![clean]).approver(|_| async { Decision::Defer }).build().unwrap();
    let outcome = registry.call("clean", "{}", &Context::new()).await;
    assert_eq!((outcome.code(), outcome.attempts()), (Some("BUSY"), 1));
}

#[tokio::test]
async fn a_confirm_with_function_that_allows_the_approved_text_too_lets_a_ticking_default_run() {
    fn while_the_clock_ticks(_: &[Job]) -> Confirm {
        NOW.set(now() + 1);
        Confirm::Allow
    }

    /// Runs jobs.
    #[agent_tool(confirm_with = while_the_clock_ticks)]
    async fn run(jobs: Vec<Job>) -> Value {
        json!([jobs[0].token, jobs[0].at])
    }

    let registry =
        Registry::builder().tools(tools![run]).approver(|_| async { Decision::Defer }).build().unwrap();
    for time in [10, 20] {
        NOW.set(time);
        let outcome = registry.call("run", r#"{"jobs": [{}]}"#, &Context::new()).await;
        assert_eq!(outcome.to_value()["result"], json!(["secret", time]));
    }
}

#[tokio::test]
async fn a_confirm_with_function_gets_the_defaults_that_the_tool_will() {
    fn unless_dry(mode: &Mode) -> Confirm {
        if mode.dry_run { Confirm::Allow } else { Confirm::ask("Clean for real?") }
    }

    /// Cleans.
    #[agent_tool(confirm_with = unless_dry)]
    async fn clean(#[arg(default = careful())] mode: Mode) -> bool {
        mode.dry_run
    }

    let registry =
        Registry::builder().tools(tools![clean]).approver(|_| async { Decision::Defer }).build().unwrap();
    assert_eq!(registry.call("clean", "{}", &Context::new()).await.to_value()["result"], true);
}

#[tokio::test]
async fn what_was_shown_runs_at_whichever_evaluation_a_default_changes() {
    thread_local!(static VALUE_AT: Cell<fn(u32) -> u32> = const { Cell::new(|_| 0) });
    thread_local!(static TURNING_POINT: Cell<u32> = const { Cell::new(0) });

    fn next() -> u32 {
        VALUE_AT.get()(NOW.replace(now() + 1))
    }

    #[derive(Deserialize, JsonSchema, Serialize)]
    struct Region {
        #[serde(default = "next")]
        number: u32,
    }

    /// Acts.
    #[agent_tool(confirm = "Act?")]
    async fn act(from: Region, #[arg(default = Region { number: next() })] to: Region) -> Value {
        json!({"from": from, "to": to})
    }

    let changes_once: fn(u32) -> u32 = |count| u32::from(count >= TURNING_POINT.get());
    let goes_round: fn(u32) -> u32 = |count| count / (1 + TURNING_POINT.get() % 8) % 2;
    for (value_at, turning_point) in
        (0..400).map(|point| (changes_once, point)).chain((0..8).map(|point| (goes_round, point)))
    {
        NOW.set(0);
        VALUE_AT.set(value_at);
        TURNING_POINT.set(turning_point);
        let registry =
            Registry::builder().tools(tools![act]).approver(|_| async { Decision::Defer }).build().unwrap();
        let pending =
            registry.call("act", r#"{"from": {}}"#, &Context::new()).await.pending().unwrap().clone();
        let shown: Value = serde_json::from_str(pending.arguments()).unwrap();
        let outcome = registry.resume(pending, Decision::Approve, &Context::new()).await;
        assert_eq!(outcome.to_value()["result"], shown, "turning at {turning_point}");
        assert!(now() < 400, "some evaluations are never the turning point");
    }
}
