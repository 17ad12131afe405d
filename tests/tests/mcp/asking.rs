//! Arguments that the person fills in: through a client, an approver, a pause and the terminal.

use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tool_core::agent::{Agent, ApprovalCard, Conversation, Stop};
use tool_core::mcp::Server;
use tool_core::provider::Provider;
use tool_core::{
    Context, Decision, PendingApproval, Registry, RegistryBuilder, ToolCall, View, agent_tool, tools,
};

use crate::sdk::{call, from_json, ways};
use crate::servers::{FIXTURE, fixture, soon};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Account {
    /// For every day.
    Checking,
    /// For later.
    Savings,
}

#[derive(Deserialize, JsonSchema)]
struct Receipt {
    copies: u8,
    note: Option<String>,
}

/// Pays a bill, and gives the number of payments so far.
#[agent_tool]
async fn pay(
    #[arg(idempotency_key)] key: String,
    #[arg(default = 5)] cents: u32,
    #[ask("Which account?")] account: Account,
    #[ask("Do you want a receipt?")] receipt: Option<Receipt>,
    #[state] payments: &AtomicU32,
) -> String {
    let (count, receipt) =
        (payments.fetch_add(1, Ordering::Relaxed) + 1, receipt.map(|it| (it.copies, it.note)));
    format!("{count}: {key} {cents} {account:?} {receipt:?}")
}

fn builder() -> RegistryBuilder {
    Registry::builder().state(AtomicU32::new(0)).tools(tools![pay])
}

fn confirming() -> RegistryBuilder {
    builder().configure("pay", |tool| tool.confirm("Pay {cents} from {account}?"))
}

fn deferring(builder: RegistryBuilder) -> View {
    builder.build().unwrap().view(&Context::new()).defer_approvals()
}

const CALL: &str = r#"{"key": "k"}"#;

async fn pause(view: &View) -> PendingApproval {
    from_json(json!(view.call("pay", CALL).await.pending().unwrap()))
}

fn savings() -> Decision {
    Decision::ApproveWith(json!({"account": "savings"}))
}

#[tokio::test]
async fn a_client_shows_the_form_and_then_the_approval() {
    for way in ways() {
        let [client] = way.connect(&Server::new(confirming().build().unwrap())).await;
        let desk = &client.service().desk;
        let filled = json!({"action": "accept", "content": {"account": "savings", "copies": 2}});
        *desk.answers.lock().unwrap() =
            vec![json!({"action": "decline"}), filled, json!({"action": "accept"})];
        assert!(call(&client, "pay", json!({"key": "a"})).await["content"].to_string().contains("DECLINED"));
        let result = call(&client, "pay", json!({"key": "k"})).await;
        assert_eq!(result["structuredContent"]["result"], "1: k 5 Savings Some((2, None))");

        let forms = desk.forms.lock().unwrap().clone();
        let form = &forms[1]["requestedSchema"];
        assert_eq!(form["properties"]["account"]["enum"], json!(["checking", "savings"]));
        assert_eq!(form["properties"]["copies"], json!({"type": "integer", "minimum": 0, "maximum": 255}));
        assert_eq!(
            (&form["properties"]["note"], &form["required"]),
            (&json!({"type": "string"}), &json!(["account"]))
        );
        assert_eq!(forms[1]["message"], "Which account? Do you want a receipt?\n  key: \"k\"");
        assert!(forms[2]["message"].as_str().unwrap().starts_with("Pay 5 from savings?"));
    }
}

#[tokio::test]
async fn the_model_neither_sees_nor_sets_an_asked_argument() {
    let view = deferring(builder());
    assert!(!view.registry().definitions()[0].parameters().to_string().contains("account"));
    let outcome = view.call("pay", r#"{"key": "k", "account": "savings"}"#).await;
    assert_eq!((outcome.code(), outcome.pending()), (Some("VALIDATION_ERROR"), None));
    let unasked = view.registry().call("pay", CALL, &Context::new()).await;
    assert_eq!(unasked.code(), Some("CONFIRMATION_REQUIRED"));
}

#[tokio::test]
async fn a_wrong_answer_leaves_the_form_open_and_a_right_one_runs_once() {
    let view = deferring(builder());
    let pending = pause(&view).await;
    assert_eq!(ApprovalCard::from(&pending).form.unwrap()["required"], json!(["account"]));
    let wrong = [json!({"account": "gold"}), json!({"account": "savings", "cents": 900}), json!("savings")];
    for decision in wrong.map(Decision::ApproveWith).into_iter().chain([Decision::Approve]) {
        let outcome = view.resume(pending.clone(), decision).await;
        assert_eq!((outcome.code(), outcome.used_approval()), (Some("VALIDATION_ERROR"), false));
    }
    let paid = view.resume(pending.clone(), savings()).await;
    assert_eq!(paid.for_model().json(), r#"{"ok":true,"result":"1: k 5 Savings None"}"#);
    assert_eq!(view.resume(pending, savings()).await.code(), Some("CONFIRMATION_REQUIRED"));
    // The key's outcome comes without a second question.
    assert_eq!(view.call("pay", CALL).await, paid);
}

#[tokio::test]
async fn an_edit_of_the_approval_keeps_the_answer() {
    let view = deferring(confirming());
    let approval = view.resume(pause(&view).await, savings()).await.pending().unwrap().clone();
    assert_eq!(approval.form(), None);
    let outcome = view.resume(approval, Decision::ApproveWith(json!({"key": "k", "cents": 7}))).await;
    assert_eq!(outcome.parse::<String>().unwrap(), "1: k 7 Savings None");
}

#[tokio::test]
async fn an_approver_fills_the_form_in_also_ahead_of_the_call() {
    let answering = || {
        let answer = |form: Option<Value>| if form.is_some() { savings() } else { Decision::Approve };
        deferring(confirming().approver(move |request| async move { answer(request.form) }))
    };
    assert_eq!(answering().call("pay", CALL).await.parse::<String>().unwrap(), "1: k 5 Savings None");
    let view = answering();
    let (pending, decision) = view.ask_ahead(&ToolCall::new("pay", CALL)).await.unwrap();
    assert_eq!(view.resume(pending, decision).await.parse::<String>().unwrap(), "1: k 5 Savings None");
}

#[tokio::test]
async fn an_agent_pauses_for_the_form_and_then_for_the_approval() {
    let agent = Agent::new(deferring(confirming()));
    let mut conversation =
        Conversation::new(Provider::OpenAiChat, json!({"model": "m", "messages": "Pay"})).unwrap();
    let call = json!({"id": "1", "type": "function", "function": {"name": "pay", "arguments": CALL}});
    let send = |request: Value| {
        let choice = if request["messages"].as_array().unwrap().last().unwrap()["role"] == "tool" {
            json!({"finish_reason": "stop", "message": {"role": "assistant", "content": "Paid."}})
        } else {
            json!({"finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [call]}})
        };
        std::future::ready(Ok::<_, &str>(json!({"choices": [choice]})))
    };
    for (has_form, decision) in [(true, savings()), (false, Decision::Approve)] {
        assert!(matches!(agent.run(&mut conversation, send).await, Ok(Stop::Paused(_))));
        conversation = from_json(json!(conversation));
        let card = ApprovalCard::from(&conversation.waiting()[0]);
        assert_eq!(card.form.is_some(), has_form);
        conversation.answer(card.id, decision).unwrap();
    }
    agent.run(&mut conversation, send).await.unwrap();
    assert!(json!(conversation.history()).to_string().contains("1: k 5 Savings None"));
}

#[test]
fn a_type_that_no_form_can_show_fails_the_build() {
    /// Invites people.
    #[agent_tool]
    async fn invite(#[ask("Whom?")] names: Vec<String>) -> usize {
        names.len()
    }
    let problem = Registry::builder().tools(tools![invite]).build().unwrap_err().to_string();
    assert!(problem.contains("a form cannot show `names`"), "{problem}");
    let unasked = builder().configure("pay", |tool| tool.edit_options(|options| options.asks.clear()));
    assert!(unasked.build().unwrap_err().to_string().contains("`asks`"));
}

const GREET: &str = "test_input_required_result_elicitation";

#[tokio::test]
async fn yes_fills_no_form_in() {
    let output = soon(fixture(&["call", GREET, "--yes"]).output()).await.unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        String::from_utf8(output.stderr).unwrap(),
        "What is your name?\nThere is no terminal to ask at.\n"
    );
}

#[tokio::test]
#[ignore = "needs util-linux's `script`, for a terminal"]
async fn the_terminal_asks_for_each_field() {
    let mut command = tokio::process::Command::new("script");
    command.args(["-qec", &format!("'{FIXTURE}' call {GREET}"), "/dev/null"]);
    let mut child =
        command.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    keyboard.write_all(b"Ann\n").await.unwrap();
    let shown = String::from_utf8(soon(child.wait_with_output()).await.unwrap().stdout).unwrap();
    assert!(shown.contains("name (string):") && shown.contains("Hello, Ann!"), "{shown}");
}

#[tokio::test]
async fn an_answer_or_an_edit_whose_integer_was_rounded_runs_nothing() {
    /// Credits an account.
    #[agent_tool]
    async fn credit(#[ask("Which account?")] account: u128) -> String {
        account.to_string()
    }

    /// Debits an account.
    #[agent_tool(confirm = "Debit {account}?")]
    async fn debit(account: u128) -> String {
        account.to_string()
    }

    let view = deferring(Registry::builder().tools(tools![credit, debit]));
    let wide = "100000000000000000001";
    for (name, arguments) in [("credit", "{}"), ("debit", r#"{"account": 1}"#)] {
        let pending = view.call(name, arguments).await.pending().unwrap().clone();
        let rounded = serde_json::from_str(&format!(r#"{{"account": {wide}}}"#)).unwrap();
        let refused = view.resume(pending.clone(), Decision::ApproveWith(rounded)).await;
        assert!(refused.json().contains("has lost digits"), "{refused}");
        let outcome = view.resume(pending, Decision::ApproveWith(json!({"account": wide}))).await;
        assert_eq!(outcome.to_value()["result"], wide);
    }
}
