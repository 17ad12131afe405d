use std::sync::Arc;

use serde_json::json;
use tokio::time::advance;
use tool_core::store::MemoryStore;
use tool_core::{Context, Decision, PendingApproval};
use tool_core_tests::servers::{Sqlite, open_sql};

use crate::fixture::{DAY, Rig, SECOND, ann, asking, deferring, keyed, verdict};

#[tokio::test(start_paused = true)]
async fn a_saved_approval_runs_once() {
    let rig = Rig::on(deferring(), asking);
    let outcome = rig.call(json!({"seconds": "1"})).await;
    let saved = serde_json::to_string(outcome.pending().unwrap()).unwrap();
    let pending: PendingApproval = serde_json::from_str(&saved).unwrap();
    assert_eq!((&*verdict(&outcome), rig.runs()), ("CONFIRMATION_REQUIRED", 0));
    assert!(!outcome.json().contains(pending.id()));
    assert_eq!((pending.question(), pending.arguments()), ("Act on k?", r#"{"seconds":1,"key":"k"}"#));

    let again = rig.registry.resume(pending.clone(), Decision::Defer, &ann()).await;
    assert_eq!(again.pending(), Some(&pending));
    assert_eq!(verdict(&rig.approve(&pending).await), "OK");
    advance(DAY - SECOND * 600).await;
    assert_eq!((&*verdict(&rig.approve(&pending).await), rig.runs()), ("CONFIRMATION_REQUIRED", 1));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn resumed_many_times_at_once_it_runs_once() {
    let rig = Rig::on(deferring(), asking);
    for round in 1..=50 {
        let clicks = std::iter::repeat_n((rig.clone(), rig.defer().await), 8);
        let tasks: tokio::task::JoinSet<_> =
            clicks.map(|(rig, pending)| async move { rig.approve(&pending).await }).collect();
        let successes = tasks.join_all().await.iter().filter(|outcome| outcome.is_ok()).count();
        assert_eq!((successes, rig.runs()), (1, round));
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_to_any_field_voids_it() {
    let other = crate::support::echo("other", json!({}));
    let rig = Rig::on(deferring().tool(other), asking);
    let pending = rig.defer().await;
    let changes = json!({
        "version": 2, "id": "new", "tool": "other", "arguments": r#"{"key":"x"}"#, "question": "Fine?",
        "principal": "bob", "call_id": "c", "expires_at_ms": u64::MAX, "signature": "",
    });
    for field in json!(pending).as_object().unwrap().keys() {
        let mut altered = json!(pending);
        altered[field] = changes[field].clone();
        let altered: PendingApproval = serde_json::from_value(altered).unwrap();
        let context = Context::new().principal(altered.principal().unwrap());
        let outcome = rig.registry.resume(altered, Decision::Approve, &context).await;
        assert_eq!((&*verdict(&outcome), outcome.attempts()), ("CONFIRMATION_REQUIRED", 0), "{field}");
    }
    assert_eq!(verdict(&rig.approve(&pending).await), "OK");
}

#[tokio::test(start_paused = true)]
async fn only_its_principal_with_the_scope_and_the_view_can_resume_it() {
    let rig = Rig::on(deferring(), |tool| keyed(asking(tool)).scopes(["act"]));
    let allowed = ann().scopes(["act"]);
    let pending = rig.call_as(&allowed, json!({})).await.pending().unwrap().clone();
    for context in [ann(), Context::new().scopes(["act"]), allowed.clone().principal("bob")] {
        for decision in [Decision::Approve, Decision::Decline] {
            assert_eq!(verdict(&rig.registry.resume(pending.clone(), decision, &context).await), "FORBIDDEN");
        }
    }
    let outside =
        rig.registry.view(&allowed).names(["other"]).resume(pending.clone(), Decision::Approve).await;
    assert_eq!((&*verdict(&outside), rig.runs()), ("UNKNOWN_TOOL", 0));
    assert_eq!(verdict(&rig.registry.resume(pending, Decision::Approve, &allowed).await), "OK");
}

#[tokio::test(start_paused = true)]
async fn a_declined_or_expired_one_cannot_be_approved() {
    let rig = Rig::on(deferring(), asking);
    let (declined, expired) = (rig.defer().await, rig.defer().await);
    assert_eq!(verdict(&rig.registry.resume(declined.clone(), Decision::Decline, &ann()).await), "DECLINED");
    assert_eq!(verdict(&rig.approve(&declined).await), "CONFIRMATION_REQUIRED");
    advance(DAY + SECOND * 600).await;
    assert!(rig.approve(&expired).await.json().contains("expired"));
    assert_eq!(rig.runs(), 0);
}

#[tokio::test(start_paused = true)]
async fn another_registry_needs_the_store() {
    let store = Arc::new(MemoryStore::default());
    let sharing = || Rig::on(deferring().store(Arc::clone(&store)), asking);
    let pending = sharing().defer().await;
    assert_eq!(verdict(&Rig::new(asking).approve(&pending).await), "CONFIRMATION_REQUIRED");
    assert_eq!(verdict(&sharing().approve(&pending).await), "OK");
    assert_eq!(verdict(&sharing().approve(&pending).await), "CONFIRMATION_REQUIRED");
}

#[tokio::test]
async fn with_a_signing_key_another_registry_needs_that_too() {
    let database = Sqlite::new();
    let store = open_sql(&database.url()).await;
    let signing = |byte| Rig::on(deferring().store(store.clone()).signing_key([byte; 32]), asking);
    let pending = signing(1).defer().await;
    assert_eq!(verdict(&signing(2).approve(&pending).await), "CONFIRMATION_REQUIRED");
    assert_eq!(verdict(&signing(1).approve(&pending).await), "OK");
}

#[tokio::test(start_paused = true)]
async fn two_approvals_of_one_key_run_once() {
    let rig = Rig::on(deferring(), |tool| keyed(asking(tool)));
    let (first, second) = (rig.defer().await, rig.defer().await);
    assert_eq!(verdict(&rig.approve(&first).await), "OK");
    assert!(rig.approve(&second).await.is_replayed() && rig.call(json!({})).await.is_replayed());
    assert_eq!(rig.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn one_that_the_rate_limit_refuses_stays_open() {
    let rig = Rig::on(deferring(), |tool| asking(tool).rate_limit("1/minute"));
    let (first, second) = (rig.defer().await, rig.defer().await);
    assert_eq!(verdict(&rig.approve(&first).await), "OK");
    assert_eq!(verdict(&rig.approve(&second).await), "RATE_LIMITED (retryable)");
    advance(SECOND * 60).await;
    assert_eq!(verdict(&rig.approve(&second).await), "OK");
}

#[tokio::test(start_paused = true)]
async fn the_outcome_tells_whether_it_is_used_up() {
    let rig = Rig::on(deferring(), |tool| asking(tool).rate_limit("1/minute"));
    let (first, second) = (rig.defer().await, rig.defer().await);
    assert!(rig.approve(&first).await.used_approval());
    assert!(!rig.approve(&second).await.used_approval());
    assert!(rig.registry.resume(second, Decision::Decline, &ann()).await.used_approval());
}

#[tokio::test(start_paused = true)]
async fn confirm_with_can_still_refuse_on_resume() {
    let rig = Rig::on(deferring(), |tool| {
        tool.confirm_with(|_, context| async move {
            match context.has_scope("frozen") {
                true => tool_core::Confirm::refuse("The account is frozen."),
                false => tool_core::Confirm::ask("Act?"),
            }
        })
    });
    let outcome = rig.registry.resume(rig.defer().await, Decision::Approve, &ann().scopes(["frozen"])).await;
    assert_eq!((&*verdict(&outcome), rig.runs()), ("FORBIDDEN", 0));
}
