use giftgenius::Database;
use serde_json::{Value, json};
use tool_core::Context;

async fn call(tool: &str, arguments: Value) -> Value {
    let registry = giftgenius::builder(Database::open(":memory:").unwrap()).build().unwrap();
    registry.call(tool, &arguments.to_string(), &Context::new()).await.to_value()
}

fn ids(result: &Value) -> Vec<u64> {
    result["items"].as_array().unwrap().iter().map(|gift| gift["id"].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn suggestions_fit_the_recipient_and_put_interests_first() {
    let coworker = json!({"budget": 30, "relationship": "coworker", "interests": ["games"], "limit": 3});
    assert_eq!(ids(&call("suggest_gifts", coworker).await), [1, 2, 10]);
    assert_eq!(ids(&call("suggest_gifts", json!({"budget": 40, "age": 6})).await), [13, 10, 14]);
    assert_eq!(call("suggest_gifts", json!({"budget": 5})).await["error"]["code"], "NO_GIFT_FITS");
}

#[tokio::test]
async fn a_search_is_for_text_not_sql() {
    assert_eq!(ids(&call("search_gifts", json!({"query": "CHESS"})).await), [2]);
    assert!(ids(&call("search_gifts", json!({"query": "%' OR 1=1 --"})).await).is_empty());
}

#[tokio::test]
async fn details_or_a_business_error() {
    let details = call("get_gift_details", json!({"gift_id": 2})).await;
    assert_eq!((&details["price"], &details["in_stock"]), (&json!(14.5), &json!(30)));
    assert_eq!(call("get_gift_details", json!({"gift_id": 99})).await["error"]["code"], "GIFT_NOT_FOUND");
}
