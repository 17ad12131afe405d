use serde_json::json;
use tool_core::{Context, Decision, Effect, Registry, View, agent_tool, tools};

use crate::fixture::{Journal, Rig, ann, asking, keyed, verdict};
use crate::support::registry;

/// Reads.
#[agent_tool(read_only, tags("orders"))]
async fn read_order() {}

/// Writes.
#[agent_tool(tags("orders"), scopes("orders:write", "staff"))]
async fn write_order(count: u32) -> u32 {
    count
}

/// Sends.
#[agent_tool(tags("mail"), confirm = "Send {key}?", rate_limit = "10/hour", caller_rate_limit = "5/minute")]
async fn send(#[arg(idempotency_key)] key: String) -> String {
    key
}

fn names(view: &View) -> Vec<&str> {
    view.definitions().map(|tool| tool.name()).collect()
}

#[tokio::test]
async fn a_caller_needs_every_scope_to_see_or_call_a_tool() {
    let registry = registry(tools![read_order, write_order]);
    let partial = registry.view(&ann().scopes(["orders:write"]));
    assert_eq!(names(&partial), ["read_order"]);
    // Permission comes first, so invalid arguments reveal nothing of the schema.
    assert_eq!(verdict(&partial.call("write_order", "{").await), "FORBIDDEN");
    assert!(!partial.call("write_ordr", "{}").await.json().contains("write_order"));

    let full = registry.view(&ann().scopes(["staff", "orders:write"]));
    assert_eq!(names(&full), ["read_order", "write_order"]);
    assert!(full.call("write_ordr", "{}").await.json().contains("write_order"));
    assert_eq!(verdict(&full.call("write_order", r#"{"count": 1}"#).await), "OK");
}

#[tokio::test]
async fn a_view_only_narrows_and_governs_calls_too() {
    let all = registry(tools![read_order, write_order, send]).view(&ann().scopes(["staff", "orders:write"]));
    let orders = all.clone().tags(["orders"]);
    assert_eq!(names(&orders), ["read_order", "write_order"]);
    assert_eq!(names(&orders.clone().names(["send", "write_order"])), ["write_order"]);
    assert_eq!(names(&all.effects([Effect::ReadOnly])), ["read_order"]);
    assert_eq!(verdict(&orders.call("send", r#"{"key": "k"}"#).await), "UNKNOWN_TOOL");
    assert!(!orders.call("sendd", "{}").await.json().contains("Did you mean"));
}

#[tokio::test]
async fn a_stored_result_needs_the_scope_too() {
    let rig = Rig::new(|tool| keyed(tool).scopes(["act"]));
    assert_eq!(verdict(&rig.call_as(&ann().scopes(["act"]), json!({})).await), "OK");
    assert_eq!(verdict(&rig.call(json!({})).await), "FORBIDDEN");
}

#[tokio::test]
async fn nobody_is_asked_about_a_forbidden_or_invalid_call() {
    let asked = Journal::default();
    let rig = Rig::on(asked.answering(Decision::Approve), |tool| asking(tool).scopes(["act"]));
    assert_eq!(verdict(&rig.call(json!({})).await), "FORBIDDEN");
    let invalid = rig.call_as(&Context::new().scopes(["act"]), json!({"seconds": -1})).await;
    assert_eq!(verdict(&invalid), "VALIDATION_ERROR");
    assert!(asked.entries().is_empty());
}

#[test]
fn guards_show_in_the_definition_as_configured() {
    let builder = Registry::builder().tools(tools![send]);
    let registry =
        builder.configure("send", |tool| tool.rate_limit("3/day").retries(2).scopes(["mail"])).build();
    let shown = json!(registry.unwrap().definition("send"));
    let expected = json!({
        "confirm": "Send {key}?", "rate_limit": "3/day", "caller_rate_limit": "5/minute",
        "idempotency_key": "key", "retries": 2, "scopes": ["mail"],
    });
    for (option, value) in expected.as_object().unwrap() {
        assert_eq!(&shown[option], value, "{option}");
    }
}

#[test]
fn a_wrong_configuration_fails_the_build() {
    let error = Registry::builder()
        .tools(tools![write_order])
        .configure("write_ordr", |tool| tool)
        .configure("write_order", |tool| tool.rate_limit("often").confirm("{nothing}").retries(1))
        .tools(tools![read_order])
        .configure("read_order", |tool| tool.idempotency_key("absent"))
        .signing_key("short")
        .key_lease(std::time::Duration::ZERO)
        .build()
        .unwrap_err();
    let parts = [
        "did you mean `write_order`",
        "not a rate limit",
        "`nothing`",
        "`retries`",
        "required string",
        "32 bytes",
        "10 ms",
    ];
    for part in parts {
        assert!(error.to_string().contains(part), "{part}: {error}");
    }
}
