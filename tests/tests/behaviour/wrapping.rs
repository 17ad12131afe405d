//! Hiding, fixing and rewording the arguments of an existing tool.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use tool_core::{Confirm, Context, Decision, Registry, Tool, agent_tool, tools};

use crate::support::echo;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Paging {
    page: u32,
    cursor: Option<String>,
}

/// Lists.
#[agent_tool]
async fn list(
    project: &str,
    #[arg(default = 5)] limit: u8,
    #[arg(flatten)] paging: Paging,
    query: String,
) -> Value {
    json!([project, limit, paging.page, paging.cursor, query])
}

fn listing() -> Tool {
    tools![list].into_iter().next().unwrap()
}

fn build(tool: Tool) -> Registry {
    Registry::builder().tool(tool.name("act")).approver(|_| async { Decision::Defer }).build().unwrap()
}

async fn call(registry: &Registry, arguments: Value) -> Value {
    registry.call("act", &arguments.to_string(), &Context::new()).await.to_value()
}

#[tokio::test]
async fn the_model_neither_sees_nor_sends_a_hidden_argument() {
    let tool = listing().fix_argument("project", "shop").fix_argument("page", 2).hide_argument("limit");
    let registry = build(tool.hide_argument("cursor").describe_argument("query", "Words."));
    let parameters = registry.definition("act").unwrap().parameters();
    assert_eq!(parameters["properties"], json!({"query": {"type": "string", "description": "Words."}}));
    assert_eq!(parameters["required"], json!(["query"]));

    assert_eq!(call(&registry, json!({"query": "a"})).await["result"], json!(["shop", 5, 2, null, "a"]));
    for (name, value) in
        [("project", json!("shop")), ("page", json!(1)), ("limit", json!(1)), ("cursor", json!("c"))]
    {
        let refused = call(&registry, json!({"query": "a", name: value})).await;
        assert_eq!(refused["error"]["code"], "VALIDATION_ERROR", "{name}");
    }
    let misspelt = call(&registry, json!({"query": "a", "projekt": "b"})).await;
    assert!(misspelt["ok"] == false && !misspelt.to_string().contains("project"), "{misspelt}");
}

#[tokio::test]
async fn an_open_schema_does_not_let_a_hidden_argument_back_in() {
    let schema = json!({
        "properties": {"owner": {"type": "string"}, "force": {"type": "boolean"}, "count": {"type": "integer"}},
        "anyOf": [{"required": ["owner"]}, {"required": ["force"]}],
    });
    let registry = build(echo("act", schema).fix_argument("owner", "ann").hide_argument("force"));
    assert_eq!(call(&registry, json!({"count": "3"})).await["result"], json!({"count": 3, "owner": "ann"}));
    for sent in [json!({"owner": "bob"}), json!({"force": true}), json!(r#"{"force": true}"#)] {
        assert_eq!(call(&registry, sent).await["error"]["code"], "VALIDATION_ERROR");
    }
}

#[tokio::test]
async fn guards_see_the_hidden_arguments_that_will_run() {
    static NEXT: AtomicU32 = AtomicU32::new(0);

    fn decide(account: &str, _batch: &u32, _key: &str) -> Confirm {
        assert_eq!(account, "shop");
        Confirm::Allow
    }

    /// Pays.
    #[agent_tool(confirm = "Pay batch {batch} from {account}?", confirm_with = decide)]
    async fn pay(
        account: &str,
        #[arg(default = NEXT.fetch_add(1, Ordering::Relaxed))] batch: u32,
        #[arg(idempotency_key)] _key: &str,
    ) -> String {
        format!("Pay batch {batch} from {account}?")
    }

    let tool = tools![pay].into_iter().next().unwrap();
    let registry = build(tool.fix_argument("account", "shop").hide_argument("batch"));
    let outcome = registry.call("act", r#"{"_key": "k"}"#, &Context::new()).await;
    let pending = outcome.pending().unwrap();
    assert_eq!(pending.question(), "Pay batch 1 from shop?");
    let outcome = registry.resume(pending.clone(), Decision::Approve, &Context::new()).await;
    assert_eq!(outcome.to_value()["result"], pending.question(), "{}", outcome.json());
}

#[tokio::test]
async fn a_key_replays_a_call_with_hidden_arguments() {
    let registry =
        build(listing().idempotency_key("query").fix_argument("project", "shop").hide_argument("limit"));
    let context = Context::new();
    let call = || registry.call("act", r#"{"query": "k", "page": 1}"#, &context);
    let (first, second) = (call().await, call().await);
    assert_eq!(first.to_value()["result"], json!(["shop", 5, 1, null, "k"]));
    assert!(second.is_replayed() && second.json() == first.json());
}

#[tokio::test]
async fn an_approval_does_not_outlive_a_fixed_value() {
    let store = std::sync::Arc::new(tool_core::store::MemoryStore::default());
    let registry = |project: &str| {
        let tool = listing().fix_argument("project", project).confirm("List?");
        let builder = Registry::builder().tool(tool).store(store.clone());
        builder.approver(|_| async { Decision::Defer }).build().unwrap()
    };
    let context = Context::new();
    let asked = registry("test").call("list", r#"{"query": "a", "page": 1}"#, &context).await;
    let outcome =
        registry("live").resume(asked.pending().unwrap().clone(), Decision::Approve, &context).await;
    assert!(outcome.json().contains("The tool changed"), "{}", outcome.json());
}

#[test]
fn a_wrong_name_or_value_is_a_problem() {
    let cases = [
        (
            listing().hide_argument("limt"),
            "argument `limt`: there is no such argument; did you mean `limit`?",
        ),
        (listing().describe_argument("zzz", "Z."), "argument `zzz`: there is no such argument"),
        (listing().hide_argument("project"), "it is required, so it cannot be hidden"),
        (listing().fix_argument("page", 1_u64 << 40), "argument `page`: its fixed value is refused"),
        (listing().fix_argument("project", Value::Null), "argument `project`: its fixed value is refused"),
        (listing().fix_argument("limit", Value::Null), "null would give it its default"),
        (listing().idempotency_key("query").fix_argument("query", "k"), "must be a required string argument"),
    ];
    for (tool, expected) in cases {
        let error = Registry::builder().tool(tool).build().unwrap_err();
        assert!(matches!(error.problems(), [only] if only.contains(expected)), "{error}");
    }
}
