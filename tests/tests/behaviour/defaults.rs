//! The defaults of a call that needs approval are those that held when it was asked about.

mod restored;

use std::cell::Cell;
use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::{
    Confirm, Context, Decision, Outcome, Patch, PendingApproval, Registry, Tool, ToolError, agent_tool, tools,
};

use crate::support::{call, echo};

thread_local!(static NOW: Cell<u32> = const { Cell::new(0) });

fn now() -> u32 {
    NOW.get()
}

/// `None` only while the call is asked about.
fn sometimes() -> Option<u32> {
    Some(now()).filter(|now| *now != 1)
}

/// Builds at time 0, asks at time 1, and approves at time 2.
async fn approve(tools: impl IntoIterator<Item = Tool>, arguments: &str) -> (PendingApproval, Outcome) {
    NOW.set(0);
    let tools = tools.into_iter().map(|tool| tool.name("act").confirm("Act?"));
    let registry = Registry::builder().tools(tools).approver(|_| async { Decision::Defer }).build().unwrap();
    NOW.set(1);
    let pending = registry.call("act", arguments, &Context::new()).await.pending().unwrap().clone();
    NOW.set(2);
    (pending.clone(), registry.resume(pending, Decision::Approve, &Context::new()).await)
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Stamp {
    #[serde(default = "now")]
    at: u32,
    note: Option<String>,
}

#[tokio::test]
async fn a_parameters_default_is_fixed_exactly() {
    /// Acts.
    #[agent_tool]
    async fn act(
        #[arg(default = u128::MAX - u128::from(now()))] wide: u128,
        #[arg(default = 5)] literal: u8,
        #[arg(default = sometimes())] maybe: Option<u32>,
        #[arg(default = Stamp { at: now(), note: None })] stamp: Stamp,
    ) -> String {
        format!("{} {literal} {maybe:?} {}", u128::MAX - wide, stamp.at)
    }

    let (pending, outcome) = approve(tools![act], "{}").await;
    assert_eq!(
        pending.arguments(),
        format!(r#"{{"wide":{},"literal":5,"stamp":{{"at":1}}}}"#, u128::MAX - 1)
    );
    assert_eq!(outcome.to_value()["result"], "1 5 None 1");
}

#[tokio::test]
async fn a_fields_default_is_fixed_wherever_its_struct_was_sent() {
    #[derive(Deserialize, JsonSchema, Serialize)]
    enum Step {
        Wait {
            #[serde(default = "now")]
            until: u32,
        },
        Then {
            next: Vec<Step>,
        },
    }

    /// Acts.
    #[agent_tool]
    async fn act(#[arg(flatten)] flat: Stamp, list: Vec<Stamp>, step: Step, unsent: Option<Stamp>) -> Value {
        json!([flat.at, list[0].at, list[1].at, step, unsent])
    }

    let sent = r#"{"list": [{}, {"at": 9}], "step": {"Then": {"next": [{"Wait": {}}]}}}"#;
    let (_, outcome) = approve(tools![act], sent).await;
    let step = json!({"Then": {"next": [{"Wait": {"until": 1}}]}});
    assert_eq!(outcome.to_value()["result"], json!([1, 1, 9, step, null]));
}

#[tokio::test]
async fn a_fields_default_that_stops_being_none_does_not_run_unseen() {
    #[derive(Deserialize, JsonSchema)]
    struct Target {
        #[serde(default = "sometimes")]
        account: Option<u32>,
    }

    /// Acts.
    #[agent_tool]
    async fn act(target: Target) -> Option<u32> {
        target.account
    }

    let (_, outcome) = approve(tools![act], r#"{"target": {}}"#).await;
    assert!(outcome.json().contains("A default changed"), "{}", outcome.json());
}

#[tokio::test]
async fn a_run_time_default_is_fixed_only_where_the_call_stays_valid() {
    let schema = json!({
        "properties": {
            "size": {"type": "integer", "default": 5},
            "mode": {"enum": ["a"], "default": "none"},
            "page": {"type": "integer", "default": 1},
            "cursor": {"type": "string"},
        },
        "not": {"required": ["page", "cursor"]},
    });
    let (pending, outcome) = approve([echo("act", schema)], r#"{"cursor": "c"}"#).await;
    assert_eq!(pending.arguments(), r#"{"cursor": "c","size":5}"#);
    assert_eq!(outcome.to_value()["result"], json!({"cursor": "c", "size": 5}));
}

#[tokio::test]
async fn a_patchs_default_keeps_null_apart_from_absent() {
    /// Acts.
    #[agent_tool]
    async fn act(
        #[arg(default = Patch::Null)] cleared: Patch<u8>,
        #[arg(default)] kept: Patch<u8>,
    ) -> String {
        format!("{cleared:?} {kept:?}")
    }

    assert_eq!(approve(tools![act], "{}").await.1.to_value()["result"], "Null Absent");
}

#[tokio::test]
async fn a_key_replays_an_approved_call_though_its_default_has_changed() {
    /// Acts.
    #[agent_tool(confirm = "Act?")]
    async fn act(#[arg(idempotency_key)] _key: &str, #[arg(default = now())] at: u32) -> u32 {
        at
    }

    let registry =
        Registry::builder().tools(tools![act]).approver(|_| async { Decision::Defer }).build().unwrap();
    let (context, arguments) = (Context::new(), r#"{"_key": "k"}"#);
    NOW.set(1);
    let pending = registry.call("act", arguments, &context).await.pending().unwrap().clone();
    assert_eq!(
        registry.resume(pending, Decision::Approve, &context).await.json(),
        r#"{"ok":true,"result":1}"#
    );
    NOW.set(2);
    assert_eq!(registry.call("act", arguments, &context).await.json(), r#"{"ok":true,"result":1}"#);
}

fn dollars<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    u32::deserialize(deserializer).map(|dollars| dollars * 100)
}

fn five_dollars() -> u32 {
    500
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Cents(#[serde(deserialize_with = "dollars")] u32);

#[derive(Deserialize, JsonSchema, Serialize)]
struct Payment {
    #[serde(default = "five_dollars", deserialize_with = "dollars")]
    amount: u32,
    #[serde(default)]
    urgent: bool,
}

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(tag = "kind")]
enum Order {
    Pay(Payment),
    Wait {
        #[serde(default = "now")]
        until: u32,
    },
}

#[tokio::test]
async fn a_default_that_reading_would_convert_runs_as_it_does_without_approval() {
    /// Acts.
    #[agent_tool]
    async fn act(
        #[arg(flatten)] payment: Payment,
        order: Order,
        #[arg(default = Cents(300))] tip: Cents,
        #[arg(default = Some(Cents(200)))] fee: Option<Cents>,
    ) -> Value {
        json!([payment.amount, order, tip, fee])
    }

    let sent = r#"{"order": {"kind": "Pay", "urgent": true}}"#;
    let (pending, outcome) = approve(tools![act], sent).await;
    assert_eq!(
        outcome.to_value()["result"],
        json!([500, {"kind": "Pay", "amount": 500, "urgent": true}, 300, 200])
    );
    assert_eq!(outcome.json(), call(tools![act], sent).await.json());
    assert_eq!(pending.question(), "Act? (By default, tip: 300, fee: 200, amount: 500, amount: 500.)");
    assert_eq!(pending.arguments(), r#"{"order": {"kind": "Pay", "urgent": true},"urgent":false}"#);

    let sent =
        r#"{"amount": 500, "urgent": false, "tip": 3, "fee": 1, "order": {"kind": "Wait", "until": 7}}"#;
    let (pending, outcome) = approve(tools![act], sent).await;
    assert_eq!(pending.question(), "Act?");
    assert_eq!(outcome.to_value()["result"], json!([50000, {"kind": "Wait", "until": 7}, 300, 100]));
}

#[tokio::test]
async fn an_unwritten_default_that_changes_is_asked_about_anew() {
    /// Acts.
    #[agent_tool(confirm = "Wait until {until}?")]
    async fn act(#[arg(flatten)] order: Order) -> Value {
        json!([order])
    }

    let registry =
        Registry::builder().tools(tools![act]).approver(|_| async { Decision::Defer }).build().unwrap();
    let context = Context::new();
    NOW.set(1);
    let first = registry.call("act", r#"{"kind": "Wait"}"#, &context).await.pending().unwrap().clone();
    assert_eq!(first.question(), "Wait until 1?");
    NOW.set(2);
    let second = registry.resume(first, Decision::Approve, &context).await.pending().unwrap().clone();
    assert_eq!(second.question(), "Wait until 2?");
    let outcome = registry.resume(second, Decision::Approve, &context).await;
    assert_eq!(outcome.to_value()["result"][0]["until"], 2);
}

#[tokio::test]
async fn a_default_that_is_read_back_as_itself_is_written_whatever_its_type() {
    #[derive(Deserialize, JsonSchema, Serialize)]
    struct Moment(u32);

    #[derive(Deserialize, JsonSchema, Serialize)]
    enum Stage {
        Test,
        Live,
    }

    /// Acts.
    #[agent_tool]
    async fn act(
        #[arg(default = Moment(now()))] at: Moment,
        #[arg(default = if now() == 1 { Stage::Test } else { Stage::Live })] stage: Stage,
        #[arg(default = vec![Some(now().to_string())])] notes: Vec<Option<String>>,
        #[arg(default = uuid::Uuid::from_u128(now().into()))] id: uuid::Uuid,
    ) -> Value {
        json!([at, stage, notes, id.as_u64_pair().1])
    }

    let (pending, outcome) = approve(tools![act], "{}").await;
    assert_eq!(pending.question(), "Act?");
    assert_eq!(outcome.to_value()["result"], json!([1, "Test", ["1"], 1]));
}

#[test]
fn a_default_that_nobody_could_approve_fails_the_build() {
    fn next() -> u32 {
        NOW.replace(now() + 1)
    }

    #[derive(Default, Deserialize, JsonSchema)]
    enum Stage {
        /// The usual one.
        #[default]
        Test,
        Live,
    }

    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only its schema is read")]
    struct Plan {
        #[serde(default)]
        stage: Stage,
        #[serde(default)]
        backup: Option<Stage>,
        plain: Option<Stage>,
        #[serde(default)]
        shown: Option<u8>,
        patch: Patch<Stage>,
        anything: Option<Value>,
        by_flag: std::collections::BTreeMap<String, Option<Stage>>,
        #[serde(default = "next", deserialize_with = "dollars")]
        ticket: u32,
    }

    /// Acts.
    #[agent_tool]
    async fn act(plans: Vec<Plan>) -> usize {
        plans.len()
    }

    assert!(Registry::builder().tools(tools![act]).build().is_ok());
    let problems = tools![act].into_iter().next().unwrap().confirm("Act?").problems();
    assert_eq!(problems.len(), 3, "{problems:?}");
    assert!(problems[0].contains("of `backup`; derive `Serialize`") && problems[1].contains("of `stage`;"));
    assert!(problems[2].starts_with("the default of `ticket` differs each time"), "{problems:?}");
}

#[tokio::test]
async fn a_given_confirm_with_sees_every_default_and_exact_integers() {
    /// Acts.
    #[agent_tool]
    async fn act(id: u128, payment: Payment) -> String {
        format!("{id} {}", payment.amount)
    }

    let tool = tools![act].into_iter().next().unwrap();
    let tool = tool.confirm_with(|arguments, _| async move {
        Confirm::ask(format!(
            "{} {} {}",
            arguments["id"], arguments["payment"]["amount"], arguments["payment"]["urgent"]
        ))
    });
    let (pending, _) = approve([tool], r#"{"id": 100000000000000000001, "payment": {}}"#).await;
    assert!(pending.question().starts_with(r#""100000000000000000001" 500 false"#), "{}", pending.question());
}
