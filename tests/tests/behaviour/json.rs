//! The public helpers for JSON and schemas, and the one meaning of "the same JSON".

use serde_json::json;
use tool_core::{json, schema};

use crate::support::{call, echo, issues};

#[test]
fn members_give_decoded_names_and_exact_values() {
    let text = " {\r\n\"a\" : 1.50 ,\"é\\n\\u0041\":{\"b\": [1, \"}\"]},\"\":null,\"a\":\"\\u0041\"}";
    let members: Vec<_> = json::members(text).map(|member| (member.name.into_owned(), member.text)).collect();
    let expected = [("a", "1.50"), ("é\nA", r#"{"b": [1, "}"]}"#), ("", "null"), ("a", r#""\u0041""#)];
    assert_eq!(members, expected.map(|(name, text)| (name.to_owned(), text)));
    assert_eq!(json::members("[1]").count() + json::members("{}").count() + json::members("").count(), 0);
    assert_eq!(json::elements(" [ 1e3 , [2] ]").collect::<Vec<_>>(), ["1e3", "[2]"]);
}

#[test]
fn spelling_does_not_count_and_big_integers_are_exact() {
    assert!(json::same(r#"{"a":1,"b":["A",0]}"#, r#"{ "b":["\u0041",-0.0], "a":1.0 }"#));
    for (a, b) in [("18446744073709551616", "18446744073709551617"), ("[1,2]", "[2,1]"), ("1", "\"1\"")] {
        assert!(!json::same(a, b), "{a} and {b}");
        assert_ne!(json::digest(a), json::digest(b));
    }
    assert!(!json::same("{", "{"));
}

#[test]
fn two_hundred_levels_are_read() {
    let nested = |leaf: &str| format!("{}{leaf}{}", r#"{"a":"#.repeat(200), "}".repeat(200));
    assert!(json::same(&nested("1"), &nested("1.0")));
    assert!(!json::same(&nested("1"), &nested("2")));
    assert_eq!(json::members(&nested("1")).count(), 1);
}

#[test]
fn the_digest_is_the_one_that_stores_hold() {
    let digest = json::digest(r#"{"b":[true,null,1.5],"a":2.0}"#).unwrap();
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(hex, "2135f6dd0d08451efcfd00827dd844513c62f20d6d5adffcbe85651a759573b6");
}

#[tokio::test]
async fn repeated_keys_and_sets_use_the_same_equality() {
    let tool = || {
        [echo("echo", json!({"properties": {"set": {"uniqueItems": true}}}))]
            .into_iter()
            .collect::<tool_core::Tools>()
    };
    assert_eq!(call(tool(), r#"{"a": 1, "a": 1.0}"#).await.json(), r#"{"ok":true,"result":{"a":1}}"#);
    let two_values = r#"{"a": 18446744073709551616, "a": 18446744073709551617}"#;
    assert_eq!(call(tool(), two_values).await.code(), Some("MALFORMED_ARGUMENTS"));
    let repeat = call(tool(), r#"{"set": [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}]}"#).await;
    assert!(issues(&repeat)[0].starts_with("set: must not repeat"), "{repeat}");
    /// Counts.
    #[tool_core::agent_tool]
    async fn count(set: std::collections::BTreeSet<i128>) -> usize {
        set.len()
    }
    let distinct = r#"{"set": [-18446744073709551616, -18446744073709551617]}"#;
    assert_eq!(call(tool_core::tools![count], distinct).await.json(), r#"{"ok":true,"result":2}"#);
}

#[test]
fn following_ends_at_a_loop_and_keeps_the_written_order() {
    let root = json!({"anyOf": [{"$ref": "#/$defs/A"}, {"title": "b"}], "$defs": {"A": {"title": "a", "$ref": "#"}}});
    let reached = schema::follow(&root, &root, |_, keyword| keyword != "$defs");
    assert_eq!(reached.filter_map(|inner| inner["title"].as_str()).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn schemas_overlap_unless_something_tells_them_apart() {
    let tagged = |tag| json!({"type": "object", "properties": {"op": {"const": tag}}, "required": ["op"]});
    assert!(!schema::may_overlap(&tagged("add"), &tagged("drop")));
    assert!(schema::may_overlap(
        &tagged("add"),
        &json!({"patternProperties": {"^o": {}}, "additionalProperties": false})
    ));
    assert!(schema::may_overlap(
        &json!({"type": "integer", "const": 1}),
        &json!({"type": "number", "enum": [1.0]})
    ));
}

#[tokio::test]
async fn every_standard_format_is_checked() {
    let formats = "date date-time duration time email hostname ipv4 ipv6 iri iri-reference uri uri-reference \
        uri-template json-pointer relative-json-pointer regex uuid";
    for format in formats.split_whitespace() {
        let tool = echo("echo", json!({"properties": {"a": {"format": format}}}));
        let outcome = call([tool].into_iter().collect::<tool_core::Tools>(), r#"{"a": "( {"}"#).await;
        let [issue] = &issues(&outcome)[..] else { panic!("{outcome}") };
        assert!(issue.starts_with(&format!("a: must be a valid {format}, ")), "{issue}");
        assert!(issue.ends_with(r#", got "( {""#), "{issue}");
    }
}
