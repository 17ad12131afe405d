//! The defaults of a call that needs approval are those that held when it was asked about.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::{Context, Decision, Outcome, Patch, PendingApproval, Registry, Tool, agent_tool, tools};

use crate::support::echo;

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
    #[serde(tag = "kind")]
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

    let sent = r#"{"list": [{}, {"at": 9}], "step": {"kind": "Then", "next": [{"kind": "Wait"}]}}"#;
    let (_, outcome) = approve(tools![act], sent).await;
    let step = json!({"kind": "Then", "next": [{"kind": "Wait", "until": 1}]});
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
