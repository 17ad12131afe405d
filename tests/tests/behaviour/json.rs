//! The member cursor, and the one meaning of "the same JSON".

use tool_core::json;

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
