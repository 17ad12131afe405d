use std::sync::OnceLock;

use serde_json::json;
use tool_core::{CancellationToken, Confirm, Context, Decision, Registry, agent_tool, tools};

use crate::fixture::{DAY, Journal, Rig, SECOND, ann, asking, keyed, verdict, within};

#[tokio::test(start_paused = true)]
async fn without_an_approver_nothing_runs() {
    let rig = Rig::new(asking);
    let outcome = rig.call(json!({})).await;
    assert_eq!((&*verdict(&outcome), outcome.pending(), rig.runs()), ("CONFIRMATION_REQUIRED", None, 0));
}

#[tokio::test(start_paused = true)]
async fn each_call_is_asked_about_with_its_repaired_arguments() {
    let seen = Journal::default();
    let journal = seen.clone();
    let builder = Registry::builder().approver(move |request| {
        journal.note(format!("{} {:?} {}", request.tool, request.context.get_principal(), request.arguments));
        async { Decision::Approve }
    });
    let rig = Rig::on(builder, asking);
    for _ in 0..2 {
        assert_eq!(verdict(&rig.call(json!({"seconds": "2", "end": null})).await), "OK");
    }
    assert_eq!(seen.entries(), [r#"act Some("ann") {"seconds":2,"key":"k"}"#; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_declined_call_does_not_run_and_frees_its_key() {
    let asked = Journal::default();
    let rig = Rig::on(asked.answering(Decision::DeclineWith("Too dear.".into())), |tool| keyed(asking(tool)));
    for seconds in [1, 2] {
        let outcome = rig.call(json!({"seconds": seconds})).await;
        assert!(verdict(&outcome) == "DECLINED" && outcome.json().contains("Too dear."), "{outcome}");
    }
    assert_eq!((asked.entries().len(), rig.runs()), (2, 0));
}

/// Sends.
#[agent_tool(rename_all = "camelCase", confirm = "Send \"{subject_line}\" {{x{copies}}} to {to}, cc {cc}?")]
async fn send(subject_line: &str, #[arg(default = 1)] copies: u8, to: Vec<String>, cc: Option<&str>) {
    let _ = (subject_line, copies, to, cc);
}

#[tokio::test]
async fn argument_text_cannot_add_lines_or_close_a_quote() {
    let asked = Journal::default();
    let registry = asked.answering(Decision::Decline).tools(tools![send]).build().unwrap();
    let arguments =
        json!({"subjectLine": "Hi\" \\\n\r\u{1b}[2K\u{202e}\u{2028}{to} é", "to": ["a\nb\u{85}"]});
    assert_eq!(verdict(&registry.call("send", &arguments.to_string(), &ann()).await), "DECLINED");
    let expected = r#"Send "Hi\" \\\n\r\u001b[2K\u202e\u2028{to} é" {x1} to ["a\nb\u0085"], cc (none)?"#;
    assert_eq!(asked.entries(), [expected]);
}

struct Allowance(u32);

/// Refunds.
#[agent_tool(confirm_with = by_amount)]
fn refund(cents: u32, note: &str, #[state] _allowance: &Allowance, #[context] _context: &Context) -> String {
    format!("{cents} {note}")
}

fn by_amount(cents: &u32, note: &str, allowance: &Allowance, context: &Context) -> Confirm {
    match *cents {
        cents if cents <= allowance.0 => Confirm::Allow,
        ..=1000 => Confirm::ask(format!("{}: {cents} for {note}?", context.get_principal().unwrap())),
        _ => Confirm::refuse("Too much."),
    }
}

#[tokio::test]
async fn confirm_with_allows_asks_or_refuses() {
    let asked = Journal::default();
    let registry =
        asked.answering(Decision::Approve).state(Allowance(10)).tools(tools![refund]).build().unwrap();
    for (cents, expected) in [(10, "OK"), (11, "OK"), (1001, "FORBIDDEN")] {
        let arguments = json!({"cents": cents, "note": "a\nb"}).to_string();
        assert_eq!(verdict(&registry.call("refund", &arguments, &ann()).await), expected);
    }
    assert_eq!(asked.entries(), [r"ann: 11 for a\nb?"]);
}

/// Pays.
#[agent_tool(confirm_with = slowly, timeout = "5s")]
async fn pay(seconds: u32) -> u32 {
    seconds
}

async fn slowly(seconds: &u32) -> Confirm {
    assert_ne!(*seconds, 0);
    tokio::time::sleep(SECOND * *seconds).await;
    Confirm::ask("Pay?")
}

#[tokio::test(start_paused = true)]
async fn an_async_confirm_with_that_hangs_or_panics_fails_closed() {
    let asked = Journal::default();
    let registry = asked.answering(Decision::Approve).tools(tools![pay]).build().unwrap();
    for (seconds, expected, attempts) in
        [(4, "OK", 1), (6, "TIMEOUT (retryable)", 0), (0, "INTERNAL_ERROR", 0)]
    {
        let outcome = registry.call("pay", &json!({"seconds": seconds}).to_string(), &ann()).await;
        assert_eq!((&*verdict(&outcome), outcome.attempts()), (expected, attempts));
    }
    assert_eq!(asked.entries(), ["Pay?"]);
}

#[tokio::test(start_paused = true)]
async fn allow_does_not_waive_a_confirm_question() {
    let rig = Rig::new(|tool| asking(tool).confirm_with(|_, _| async { Confirm::Allow }));
    assert_eq!(verdict(&rig.call(json!({})).await), "CONFIRMATION_REQUIRED");
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_a_person_is_not_part_of_the_tools_timeout() {
    let builder = Registry::builder().approver(|_| async {
        tokio::time::sleep(SECOND * 3600).await;
        Decision::Approve
    });
    let rig = Rig::on(builder, |tool| keyed(asking(tool)).timeout("5s"));
    assert!(rig.crowd(2, json!({"seconds": 4})).await.iter().all(|outcome| outcome.is_ok()));
    assert_eq!(rig.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_approver_that_never_answers_runs_nothing() {
    let rig = Rig::on(Registry::builder().approver(|_| std::future::pending()), |tool| keyed(asking(tool)));
    assert_eq!(verdict(&rig.call_as(&within(5), json!({})).await), "TIMEOUT (retryable)");
    let started = tokio::time::Instant::now();
    assert_eq!(verdict(&rig.call(json!({"seconds": 1})).await), "CONFIRMATION_REQUIRED");
    assert_eq!((started.elapsed(), rig.runs()), (DAY, 0));
}

#[tokio::test(start_paused = true)]
async fn an_approver_that_panics_runs_nothing_and_frees_the_key() {
    let builder = Registry::builder().approver(|request| async move {
        assert!(request.arguments.get("data").is_none());
        Decision::Approve
    });
    let rig = Rig::on(builder, |tool| keyed(asking(tool)));
    assert_eq!((&*verdict(&rig.call(json!({"data": 1})).await), rig.runs()), ("INTERNAL_ERROR", 0));
    assert_eq!(verdict(&rig.call(json!({})).await), "OK");
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_comes_after_a_cancellation_runs_nothing_and_costs_nothing() {
    for options in [|tool| tool, keyed] {
        let token = CancellationToken::new();
        let context = ann().cancellation(token.clone());
        let builder = Registry::builder().approver(move |_| {
            token.cancel();
            async { Decision::Approve }
        });
        let rig = Rig::on(builder, move |tool| options(asking(tool)).rate_limit("1/day"));
        assert_eq!(verdict(&rig.call_as(&context, json!({})).await), "CANCELLED");
        rig.registry.finish_running().await;
        assert_eq!(rig.runs(), 0);
        assert_eq!(verdict(&rig.call(json!({})).await), "OK");
    }
}

#[tokio::test(start_paused = true)]
async fn a_keyed_call_made_with_the_approvers_context_outlives_its_caller_too() {
    static INNER: OnceLock<Rig> = OnceLock::new();
    let inner = INNER.get_or_init(|| Rig::new(keyed));
    let builder = Registry::builder().approver(move |request| async move {
        let call = inner.call_as(&request.context, json!({"seconds": 5}));
        tokio::time::timeout(SECOND, call).await.is_err().into()
    });
    assert_eq!(verdict(&Rig::on(builder, |tool| keyed(asking(tool))).call(json!({})).await), "OK");
    assert_eq!((&*verdict(&inner.call(json!({"seconds": 5})).await), inner.runs()), ("OK", 1));
}

#[tokio::test]
async fn each_argument_that_the_question_leaves_out_is_listed_exactly() {
    let seen = Journal::default();
    let journal = seen.clone();
    let builder = Registry::builder().approver(move |request| {
        journal.note(request.prompt());
        async { Decision::Defer }
    });
    let rig = Rig::on(builder, asking);
    let arguments =
        "{\"key\": \"k\", \"data\": {\"b\\u0063c\":\r\n [100000000000000000000, \"a b\\n\u{202e}\"]}}";
    let outcome = rig.registry.call("act", arguments, &ann()).await;
    let pending: tool_core::PendingApproval = serde_json::from_value(json!(outcome.pending())).unwrap();
    let expected = "Act on k?\n  data: {\"bcc\":[100000000000000000000,\"a b\\n\\u202e\"]}\n  seconds: 0";
    assert_eq!([&seen.entries()[0], &pending.prompt()], [expected; 2]);
    assert_eq!(
        pending.unmentioned().iter().map(|argument| &*argument.name).collect::<Vec<_>>(),
        ["data", "seconds"]
    );
}

#[tokio::test]
async fn the_name_of_an_argument_cannot_pass_for_a_line_of_the_prompt() {
    let open = crate::support::echo("echo", json!({})).confirm("Go on?");
    let registry = Registry::builder().tool(open).build().unwrap();
    let outcome = registry.view(&ann()).defer_approvals().call("echo", r#"{"a: 1\n  b": 2}"#).await;
    assert_eq!(outcome.pending().unwrap().prompt(), "Go on?\n  \"a: 1\\n  b\": 2");
}
