//! `giftgenius serve`, as the official MCP clients meet it. `docs/mcp.md` says how to install them.

#[path = "../../../tests/interop/outside.rs"]
mod outside;

use outside::Outside;
use serde_json::json;

fn shops_with(client: Outside) {
    let order = json!({"gift_id": 2, "quantity": 3, "address": "Ann, 1 Elm St", "idempotency_key": "k"});
    let email = json!({"to": "ann@example.com", "subject": "Hi", "body": "Soon!", "idempotency_key": "k"});
    let calls = [
        json!({"name": "suggest_gifts", "arguments": {"budget": 20, "limit": 2}}),
        json!({"name": "search_gifts", "arguments": {"query": "chess"}}),
        json!({"name": "estimate_delivery", "arguments": {"zip_code": "94110"}}),
        json!({"name": "get_gift_details", "arguments": {"gift_id": 999}}),
        json!({"name": "suggest_gifts", "arguments": {"budget": 0}}),
        json!({"name": "create_order", "arguments": order, "answer": "decline"}),
        json!({"name": "create_order", "arguments": order, "answer": "accept"}),
        json!({"name": "create_order", "arguments": order}),
        json!({"name": "get_gift_details", "arguments": {"gift_id": 2}}),
        json!({"name": "send_email", "arguments": email, "answer": "decline"}),
        json!({"name": "send_email", "arguments": email, "answer": "accept"}),
    ];
    let server = json!([env!("CARGO_BIN_EXE_giftgenius"), "serve", "--scope", "orders:write"]);
    let (tools, results) = client.run(server, &calls);
    assert_eq!(tools, giftgenius::tools().definitions().iter().map(|tool| tool.name()).collect::<Vec<_>>());

    let [suggested, found, estimate, missing, invalid, unordered, ordered, retried, details, unsent, sent] =
        &results[..]
    else {
        panic!("{results:?}")
    };
    assert_eq!(suggested["structured"]["items"].as_array().map(Vec::len), Some(2), "{suggested}");
    assert_eq!(found["structured"]["items"][0]["name"], "Pocket chess set");
    assert_eq!(estimate["structured"]["working_days"], 5);
    assert_eq!([&missing["code"], &invalid["code"]], ["GIFT_NOT_FOUND", "VALIDATION_ERROR"]);
    assert_eq!([&unordered["code"], &unsent["code"]], ["DECLINED"; 2]);
    assert_eq!(
        ordered["questions"],
        json!(["Order 3 of gift 2, shipped to \"Ann, 1 Elm St\"?\n  idempotency_key: \"k\""])
    );
    assert_eq!(ordered["structured"]["total"], 43.5);
    // The key replays the order, and nobody is asked again.
    assert_eq!((&retried["structured"], &retried["questions"]), (&ordered["structured"], &json!([])));
    assert_eq!(details["structured"]["in_stock"], 27);
    assert_eq!(sent["structured"]["email_id"], 1);
}

#[test]
#[ignore = "needs Python's mcp package"]
fn the_python_client_shops_on_both_generations() {
    shops_with(Outside::OlderPython);
    shops_with(Outside::NewestPython);
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn the_typescript_client_shops() {
    shops_with(Outside::TypeScript);
}
