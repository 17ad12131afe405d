//! One tool that does what its arguments say, and a registry around it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tool_core::{
    Context, Decision, Outcome, PendingApproval, Registry, RegistryBuilder, Tool, ToolError, agent_tool,
    tools,
};

pub const SECOND: Duration = Duration::from_secs(1);
pub const DAY: Duration = Duration::from_secs(86_400);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum End {
    Busy,
    Refusal,
    Panic,
}

/// Counts a run, waits, and gives the run's number unless `end` says otherwise.
#[agent_tool]
async fn act(
    key: &str,
    #[arg(default)] seconds: u32,
    end: Option<End>,
    data: Option<Value>,
    #[state] runs: &AtomicU32,
) -> Result<u32, ToolError> {
    let _ = (key, data);
    let run = runs.fetch_add(1, Ordering::SeqCst) + 1;
    tokio::time::sleep(SECOND * seconds).await;
    match end {
        None => Ok(run),
        Some(End::Busy) => Err(ToolError::new("BUSY", "Try later.").retryable()),
        Some(End::Refusal) => Err(ToolError::new("SOLD_OUT", "None left.").user_message("Sorry.")),
        // This skips the panic hook, and so keeps the output clean.
        Some(End::Panic) => std::panic::resume_unwind(Box::new("hunter2")),
    }
}

#[derive(Clone)]
pub struct Rig {
    pub registry: Registry,
    runs: Arc<AtomicU32>,
}

impl Rig {
    pub fn new(options: fn(Tool) -> Tool) -> Self {
        Self::on(Registry::builder(), options)
    }

    pub fn on(builder: RegistryBuilder, options: impl FnOnce(Tool) -> Tool + Send + 'static) -> Self {
        let runs = Arc::new(AtomicU32::new(0));
        let builder = builder.state(Arc::clone(&runs)).tools(tools![act]).configure("act", options);
        Self { registry: builder.build().unwrap(), runs }
    }

    pub fn runs(&self) -> u32 {
        self.runs.load(Ordering::SeqCst)
    }

    pub async fn call(&self, arguments: Value) -> Outcome {
        self.call_as(&ann(), arguments).await
    }

    /// The key is `k` unless `arguments` has one.
    pub async fn call_as(&self, context: &Context, mut arguments: Value) -> Outcome {
        arguments.as_object_mut().unwrap().entry("key").or_insert(json!("k"));
        self.registry.call("act", &arguments.to_string(), context).await
    }

    pub async fn defer(&self) -> PendingApproval {
        let outcome = self.call(json!({})).await;
        outcome.pending().unwrap_or_else(|| panic!("not deferred: {outcome}")).clone()
    }

    pub async fn approve(&self, pending: &PendingApproval) -> Outcome {
        self.registry.resume(pending.clone(), Decision::Approve, &ann()).await
    }

    /// Makes `count` calls, each on a task of its own.
    pub async fn crowd(&self, count: usize, arguments: Value) -> Vec<Outcome> {
        let calls = std::iter::repeat_n((self.clone(), arguments), count);
        let tasks: JoinSet<_> =
            calls.map(|(rig, arguments)| async move { rig.call(arguments).await }).collect();
        tasks.join_all().await
    }
}

pub fn keyed(tool: Tool) -> Tool {
    tool.idempotency_key("key")
}

pub fn asking(tool: Tool) -> Tool {
    tool.confirm("Act on {key}?")
}

pub fn deferring() -> RegistryBuilder {
    Registry::builder().approver(|_| async { Decision::Defer })
}

pub fn ann() -> Context {
    Context::new().principal("ann")
}

pub fn within(seconds: u32) -> Context {
    ann().deadline(tokio::time::Instant::now() + SECOND * seconds)
}

/// The code, or `OK`, with ` (retryable)` if it is.
pub fn verdict(outcome: &Outcome) -> String {
    match outcome.error() {
        None => "OK".to_owned(),
        Some(error) if error.is_retryable() => format!("{} (retryable)", error.code()),
        Some(error) => error.code().to_owned(),
    }
}

/// A list that closures can add to.
#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Vec<String>>>);

impl Journal {
    pub fn note(&self, entry: impl ToString) {
        self.0.lock().unwrap().push(entry.to_string());
    }

    pub fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// A builder whose approver notes each question and gives `decision`.
    pub fn answering(&self, decision: Decision) -> RegistryBuilder {
        let journal = self.clone();
        Registry::builder().approver(move |request| {
            journal.note(request.question);
            std::future::ready(decision.clone())
        })
    }
}
