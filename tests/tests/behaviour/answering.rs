//! Answers by id, edits, external tools, and a user who writes while calls wait.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::agent::{Agent, AgentError, AnswerError, Conversation, Stop};
use tool_core::{
    CallEvent, Confirm, Content, Context, Decision, Next, Outcome, Registry, RegistryBuilder, Tool,
    agent_tool, tools,
};

use crate::scripted::{Model, Ran, answer, calls, conversation, outline};

#[derive(Clone, Default)]
struct Ledger {
    refunds: Arc<Mutex<Vec<(u32, u32)>>>,
    fee: Arc<AtomicU32>,
}

impl Ledger {
    fn cents(&self) -> Vec<u32> {
        self.refunds.lock().unwrap().iter().map(|(cents, _)| *cents).collect()
    }
}

/// Refunds an order.
#[agent_tool(confirm_with = limited)]
async fn refund(#[state] ledger: &Ledger, cents: u32, #[arg(default = 1)] account: u32) -> u32 {
    ledger.refunds.lock().unwrap().push((cents, account));
    cents
}

fn limited(ledger: &Ledger, cents: &u32, _account: &u32) -> Confirm {
    match cents {
        ..=100_000 => {
            Confirm::ask(format!("Refund {cents}, for a fee of {}?", ledger.fee.load(Ordering::SeqCst)))
        }
        _ => Confirm::refuse("That is too much."),
    }
}

struct Desk {
    ledger: Ledger,
    ran: Ran,
    agent: Agent,
    conversation: Conversation,
}

impl Desk {
    /// An agent that has run until the turn `turn` paused.
    async fn paused_in(turn: &[&str], edit: impl FnOnce(RegistryBuilder) -> RegistryBuilder) -> Self {
        let (ledger, ran) = (Ledger::default(), Ran::default());
        let builder = Registry::builder()
            .state(ledger.clone())
            .tools(tools![refund])
            .tools([ran.tool("email"), ran.tool("slow"), ran.tool("resolve").ends_turn()])
            .tool(Tool::external(
                "print",
                "Prints a label.",
                json!({"properties": {"copies": {"type": "integer"}}}),
            ))
            .approval_lifetime(Duration::from_secs(60))
            .approver(|_| async { Decision::Defer });
        let agent = Agent::new(edit(builder).build().unwrap().view(&Context::new().principal("ann")));
        let mut conversation = conversation();
        let stop = agent.run(&mut conversation, Model::new([calls(turn)]).send()).await.unwrap();
        assert!(matches!(stop, Stop::Paused(_)), "{stop:?}");
        Self { ledger, ran, agent, conversation }
    }

    fn ids(&self) -> Vec<String> {
        self.conversation.waiting().iter().map(|pending| pending.id().to_owned()).collect()
    }

    fn answer(&mut self, decision: Decision) {
        self.conversation.answer(&self.ids()[0], decision).unwrap();
    }

    /// Runs a copy that went through JSON, as a host's would.
    async fn run(&mut self) -> Result<Stop, AgentError<&'static str>> {
        self.conversation =
            serde_json::from_str(&serde_json::to_string(&self.conversation).unwrap()).unwrap();
        self.agent.run(&mut self.conversation, Model::new([answer("Done.")]).send()).await
    }

    fn results(&self) -> Vec<String> {
        outline(&self.conversation)
            .iter()
            .filter_map(|line| Some(line.split_once(": ")?.1.to_owned()))
            .collect()
    }

    fn first_result(&self) -> Value {
        serde_json::from_str(self.conversation.history()[2]["content"].as_str().unwrap()).unwrap()
    }
}

const SMALL: &str = r#"refund {"cents":1}"#;
const LARGE: &str = r#"refund {"cents":99999}"#;

#[tokio::test(start_paused = true)]
async fn a_double_click_answers_one_approval_once() {
    let mut desk = Desk::paused_in(&[SMALL, "email", LARGE], |builder| builder).await;
    let questions: Vec<_> = desk.conversation.waiting().iter().map(|pending| pending.question()).collect();
    assert_eq!(questions, ["Refund 1, for a fee of 0?", "Refund 99999, for a fee of 0?"]);
    let ids = desk.ids();

    desk.conversation.answer(&ids[0], Decision::Approve).unwrap();
    let before = json!(desk.conversation);
    for again in [Decision::Approve, Decision::Decline] {
        assert!(matches!(desk.conversation.answer(&ids[0], again), Err(AnswerError::NotWaiting)));
    }
    assert_eq!(json!(desk.conversation), before);
    assert!(matches!(desk.run().await, Ok(Stop::Paused(pending)) if pending.id() == ids[1]));
    assert!(desk.ledger.cents().is_empty() && desk.ran.names().is_empty());

    desk.answer(Decision::Decline);
    assert!(matches!(desk.run().await, Ok(Stop::Answered(_))));
    assert_eq!(desk.ledger.cents(), [1]);
    assert_eq!(desk.results(), ["ok", "ok", "DECLINED"]);
}

#[tokio::test(start_paused = true)]
async fn calls_run_in_their_order_whatever_the_order_of_answers() {
    let mut desk = Desk::paused_in(&[SMALL, LARGE], |builder| builder).await;
    for id in desk.ids().iter().rev() {
        desk.conversation.answer(id, Decision::Approve).unwrap();
    }
    desk.run().await.unwrap();
    assert_eq!(desk.ledger.cents(), [1, 99999]);
}

#[tokio::test(start_paused = true)]
async fn the_registrys_approver_is_asked_once_for_each_call() {
    let asked = Arc::new(AtomicU32::new(0));
    let counter = Arc::clone(&asked);
    let mut desk = Desk::paused_in(&[LARGE, SMALL], |builder| {
        builder.approver(move |request| {
            counter.fetch_add(1, Ordering::SeqCst);
            async move { if request.arguments["cents"] == 1 { Decision::Approve } else { Decision::Defer } }
        })
    })
    .await;
    assert_eq!((desk.ids().len(), desk.ledger.cents()), (1, vec![]));
    desk.answer(Decision::Approve);
    desk.run().await.unwrap();
    assert_eq!((desk.ledger.cents(), asked.load(Ordering::SeqCst)), (vec![99999, 1], 2));
}

#[tokio::test(start_paused = true)]
async fn an_edit_runs_and_the_model_is_told() {
    let mut desk = Desk::paused_in(&[LARGE], |builder| builder).await;
    desk.answer(Decision::ApproveWith(json!({"cents": 500})));
    desk.run().await.unwrap();
    assert_eq!(desk.ledger.cents(), [500]);
    assert_eq!(
        desk.first_result(),
        json!({"ok": true, "result": 500, "user_changed_arguments_to": {"cents": 500}})
    );
}

#[tokio::test(start_paused = true)]
async fn an_invalid_edit_leaves_the_call_waiting_and_a_forbidden_one_is_refused() {
    let mut desk = Desk::paused_in(&[SMALL], |builder| builder).await;
    let ids = desk.ids();
    for edit in [json!({"cents": -1}), json!({"cents": 1, "extra": 1}), json!("text")] {
        desk.answer(Decision::ApproveWith(edit));
        assert!(matches!(desk.run().await, Err(AgentError::NotResumed(_))));
        assert_eq!(desk.ids(), ids);
    }
    desk.answer(Decision::ApproveWith(json!({"cents": 100_001})));
    desk.run().await.unwrap();
    assert_eq!((desk.ledger.cents(), desk.results()), (vec![], vec!["FORBIDDEN".to_owned()]));
    let told = desk.first_result()["error"]["message"].clone();
    assert_eq!(told, r#"The user changed the arguments of this call to {"cents":100001}. That is too much."#);
}

#[tokio::test(start_paused = true)]
async fn an_edit_does_not_approve_what_has_changed_since_the_question() {
    let mut desk = Desk::paused_in(&[LARGE], |builder| builder).await;
    desk.ledger.fee.store(9, Ordering::SeqCst);
    desk.answer(Decision::ApproveWith(json!({"cents": 5})));
    assert!(
        matches!(desk.run().await, Ok(Stop::Paused(pending)) if pending.question() == "Refund 5, for a fee of 9?")
    );
    desk.answer(Decision::Approve);
    desk.run().await.unwrap();
    assert_eq!(desk.first_result()["user_changed_arguments_to"], json!({"cents": 5}));

    let mut desk = Desk::paused_in(&[r#"refund {"cents":1,"account":7}"#], |builder| builder).await;
    desk.answer(Decision::ApproveWith(json!({"cents": 5})));
    assert!(
        matches!(desk.run().await, Ok(Stop::Paused(pending)) if pending.arguments() == r#"{"cents":5,"account":1}"#)
    );
    assert!(desk.ledger.cents().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_edit_keeps_a_fixed_argument_and_cannot_set_it() {
    let fixed = |builder: RegistryBuilder| {
        builder.remove("refund").tools(tools![refund].map(|tool| tool.fix_argument("account", 3)))
    };
    let mut desk = Desk::paused_in(&[LARGE], fixed).await;
    for account in [3, 4] {
        desk.answer(Decision::ApproveWith(json!({"cents": 5, "account": account})));
        assert!(matches!(desk.run().await, Err(AgentError::NotResumed(_))));
    }
    desk.answer(Decision::ApproveWith(json!({"cents": 5})));
    desk.run().await.unwrap();
    assert_eq!(*desk.ledger.refunds.lock().unwrap(), [(5, 3)]);
    assert_eq!(desk.first_result()["user_changed_arguments_to"], json!({"cents": 5}));
}

#[tokio::test(start_paused = true)]
async fn a_key_goes_by_the_edited_arguments() {
    for is_deferred in [true, false] {
        let parameters = json!({"properties": {"key": {"type": "string"}, "n": {}}, "required": ["key"]});
        let pay = Tool::dynamic("pay", "Pays.", parameters, |arguments: Value, _| async move {
            Ok(arguments["n"].clone())
        });
        let edit = || Decision::ApproveWith(json!({"key": "k", "n": 2}));
        let approver = move |_| async move { if is_deferred { Decision::Defer } else { edit() } };
        let registry =
            Registry::builder().tool(pay.confirm("Pay?").idempotency_key("key")).approver(approver);
        let view = registry.build().unwrap().view(&Context::new().principal("ann"));

        let mut outcome = view.call("pay", r#"{"key":"k","n":1}"#).await;
        if let Some(pending) = outcome.pending().cloned() {
            outcome = view.resume(pending, edit()).await;
        }
        assert_eq!(
            (outcome.parse::<u8>().unwrap(), outcome.edited_arguments()),
            (2, Some(r#"{"key":"k","n":2}"#))
        );
        assert!(view.call("pay", r#"{"key":"k","n":2}"#).await.is_replayed());
        assert!(!view.call("pay", r#"{"key":"k","n":1}"#).await.is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn another_approver_is_named_to_observers() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let observer = move |event: &CallEvent| {
        if event.code.is_none() {
            log.lock().unwrap().push(format!("{:?} {:?}", event.principal, event.approver));
        }
    };
    let mut desk = Desk::paused_in(&[LARGE, "email"], |builder| builder.observer(observer)).await;
    desk.conversation.answer_as("maria", &desk.ids()[0], Decision::Approve).unwrap();
    desk.run().await.unwrap();
    assert_eq!(*seen.lock().unwrap(), [r#"Some("ann") Some("maria")"#, r#"Some("ann") None"#]);
}

#[tokio::test(start_paused = true)]
async fn a_new_message_declines_what_waits_and_ends_no_turn() {
    let mut desk = Desk::paused_in(&[SMALL, LARGE, "email", "resolve"], |builder| builder).await;
    desk.answer(Decision::Approve);
    desk.conversation.say("Wait.");
    assert!(desk.conversation.waiting().is_empty());
    assert!(matches!(desk.run().await, Ok(Stop::Answered(_))));
    assert_eq!(desk.results(), ["ok", "DECLINED", "CANCELLED", "CANCELLED"]);
    assert_eq!(outline(&desk.conversation)[6..], ["user", "assistant"]);
    assert_eq!((desk.ledger.cents(), desk.ran.names()), (vec![1], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_new_message_gets_past_an_expired_approval_even_if_it_was_approved() {
    for approves in [false, true] {
        let mut desk = Desk::paused_in(&[SMALL], |builder| builder).await;
        if approves {
            desk.answer(Decision::Approve);
        }
        tokio::time::advance(Duration::from_secs(61)).await;
        desk.conversation.say("Hello?");
        assert!(matches!(desk.run().await, Ok(Stop::Answered(_))));
        assert!(desk.ledger.cents().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_declined_call_keeps_its_turn_from_ending_the_run() {
    let mut desk = Desk::paused_in(&[SMALL, "resolve"], |builder| builder).await;
    desk.answer(Decision::Decline);
    assert!(matches!(desk.run().await, Ok(Stop::Answered(_))));
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_keeps_what_is_known_of_each_call() {
    let mut desk = Desk::paused_in(&[SMALL, "email", "slow", "resolve"], |builder| builder).await;
    desk.answer(Decision::Approve);
    tokio::time::timeout(Duration::from_millis(1500), desk.run()).await.unwrap_err();
    assert_eq!(desk.results(), ["ok", "ok", "OUTCOME_UNKNOWN", "CANCELLED"]);
    assert!(matches!(desk.run().await, Ok(Stop::Answered(_))));
    assert_eq!((desk.ledger.cents(), desk.ran.names()), (vec![1], vec!["email".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn a_run_dropped_in_an_approved_call_does_not_skip_it() {
    let pay = Ran::default().tool("pay").confirm("Pay?");
    let mut desk = Desk::paused_in(&["pay", "resolve"], |builder| builder.tool(pay)).await;
    desk.answer(Decision::Approve);
    tokio::time::timeout(Duration::from_millis(500), desk.run()).await.unwrap_err();
    let stop = desk.agent.run(&mut desk.conversation, Model::new([answer("Done.")]).send()).await;
    assert!(matches!(stop, Ok(Stop::Answered(_))));
    assert_eq!(desk.results(), ["OUTCOME_UNKNOWN", "OUTCOME_UNKNOWN"]);
    assert!(desk.ran.names().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_result_for_a_tool_that_has_left_the_view_may_have_taken_effect() {
    let mut desk = Desk::paused_in(&["print"], |builder| builder).await;
    desk.answer(Decision::Provide(Outcome::ok("printed")));
    desk.agent = desk.agent.clone().each_step(|step| step.view = step.view.clone().names(["email"]));
    desk.run().await.unwrap();
    assert_eq!(desk.results(), ["OUTCOME_UNKNOWN"]);
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_another_store_issued_may_have_been_used() {
    let mut first = Desk::paused_in(&[SMALL, "email"], |builder| builder).await;
    first.answer(Decision::Approve);
    let mut restarted = Desk::paused_in(&[SMALL], |builder| builder).await;
    restarted.conversation = first.conversation.clone();
    first.run().await.unwrap();
    restarted.run().await.unwrap();
    assert_eq!(restarted.results(), ["OUTCOME_UNKNOWN", "OUTCOME_UNKNOWN"]);
    assert!(!json!(restarted.conversation.history()).to_string().contains("did not run"));
    assert!(restarted.ledger.cents().is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_external_call_is_validated_waits_and_takes_only_a_result() {
    let mut desk =
        Desk::paused_in(&[r#"print {"copies":"2"}"#, r#"print {"copies":[]}"#, SMALL], |builder| builder)
            .await;
    let waiting: Vec<_> =
        desk.conversation.waiting().iter().map(|call| (call.arguments(), call.awaits_result())).collect();
    assert_eq!(waiting, [(r#"{"copies":2}"#, true), (r#"{"cents":1,"account":1}"#, false)]);
    let ids = desk.ids();
    for (id, decision) in [(&ids[0], Decision::Approve), (&ids[1], Decision::Provide(Outcome::ok(1)))] {
        assert!(matches!(desk.conversation.answer(id, decision), Err(AnswerError::WrongKind(_))));
    }
    desk.answer(Decision::Provide(Outcome::ok("printed")));
    desk.answer(Decision::Approve);
    desk.run().await.unwrap();
    assert_eq!(desk.results(), ["ok", "VALIDATION_ERROR", "ok"]);
    assert_eq!(desk.first_result(), json!({"ok": true, "result": "printed"}));
}

#[tokio::test(start_paused = true)]
async fn an_external_call_without_a_result_may_have_run() {
    let mut desk = Desk::paused_in(&["print"], |builder| builder).await;
    desk.conversation.say("Never mind.");
    desk.run().await.unwrap();
    assert_eq!(desk.results(), ["OUTCOME_UNKNOWN"]);
}

#[tokio::test(start_paused = true)]
async fn an_external_tool_is_approved_first_counted_once_and_held_to_its_limits() {
    let tool =
        Tool::external("print", "Prints.", json!({})).confirm("Print?").rate_limit("2/hour").max_output(300);
    let redacted = tool.layer(|next: Next| async move {
        let outcome = next.run().await;
        if outcome.json().contains("secret") { Outcome::ok("hidden") } else { outcome }
    });
    let view = Registry::builder().tool(redacted).build().unwrap().view(&Context::new()).defer_approvals();
    let mut handed_over = Vec::new();
    for _ in 0..2 {
        let asked = view.call("print", "{}").await.pending().cloned().unwrap();
        assert!(!view.resume(asked.clone(), Decision::Provide(Outcome::ok(1))).await.is_ok());
        handed_over.push(view.resume(asked, Decision::Approve).await.pending().cloned().unwrap());
    }
    assert_eq!(view.call("print", "{}").await.code(), Some("RATE_LIMITED"));
    let provide = |call: usize, text: String| {
        view.resume(handed_over[call].clone(), Decision::Provide(Outcome::ok(text)))
    };
    assert_eq!(provide(0, "secret".into()).await.parse::<String>().unwrap(), "hidden");
    assert_eq!(provide(1, "x".repeat(400)).await.code(), Some("OUTPUT_TOO_LARGE"));
}

#[tokio::test]
async fn an_edit_is_told_in_a_result_of_blocks_too() {
    let tool = Tool::dynamic("show", "Shows.", json!({"properties": {"n": {}}}), |_, _| async {
        Ok(Content::text("Shown."))
    });
    let registry = Registry::builder()
        .tool(tool.confirm("Show?"))
        .approver(|_| async { Decision::ApproveWith(json!({"n": 2})) });
    let outcome = registry.build().unwrap().call("show", "{}", &Context::new()).await;
    let told = Content::text(r#"The user changed the arguments of this call to {"n":2}."#)
        .and(tool_core::Block::text("Shown."));
    assert_eq!(outcome.for_model().content(), Some(&told));
}

#[test]
fn an_external_tool_has_no_retries() {
    let tool = Tool::external("print", "Prints.", json!({})).read_only().retries(1);
    assert!(Registry::builder().tool(tool).build().unwrap_err().to_string().contains("no retries"));
}
