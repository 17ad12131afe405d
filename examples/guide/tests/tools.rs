use tool_core::Context;

#[tokio::test]
async fn gifts_fit_the_budget() {
    let registry = shop::registry().unwrap();

    let found = registry.call("find_gifts", r#"{"budget": 10}"#, &Context::new()).await;
    assert_eq!(found.json(), r#"{"ok":true,"result":[{"name":"mug","dollars":9}]}"#);

    let refused = registry.call("find_gifts", r#"{"budget": 0}"#, &Context::new()).await;
    assert_eq!(refused.code(), Some("VALIDATION_ERROR"));
}

#[test]
fn schemas() {
    tool_core::assert_tools_snapshot!(shop::registry().unwrap().definitions());
}

#[tokio::test]
async fn an_order_waits_for_approval_and_runs_once() {
    use tool_core::Decision;

    let view = shop::registry().unwrap().view(&Context::new().principal("ann")).defer_approvals();
    let waiting = view.call("order_gift", r#"{"name": "mug"}"#).await;
    let pending = waiting.pending().unwrap();
    assert_eq!(pending.question(), "Order one mug?");

    let ordered = view.resume(pending.clone(), Decision::Approve).await;
    assert_eq!(ordered.parse::<String>().unwrap(), "Ordered a mug for $9.");

    let second_click = view.resume(pending.clone(), Decision::Approve).await;
    assert_eq!(second_click.code(), Some("CONFIRMATION_REQUIRED"));
}
