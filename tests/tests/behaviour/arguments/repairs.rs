//! What has one lossless reading is repaired.

use super::*;

#[test]
fn json_text_in_place_of_a_list_an_object_or_the_call_is_decoded_once() {
    use RepairKind::Decoded;
    assert_repairs(r#"{"ids":"[4,9]"}"#, json!({"ids": [4, 9]}), &[("ids", Decoded)]);
    assert_repairs(r#""{\"ids\":[4]}""#, json!({"ids": [4]}), &[("", Decoded)]);
    assert_repairs(
        r#"{"edit":"{\"op\":\"drop\",\"id\":1}"}"#,
        json!({"edit": {"op": "drop", "id": 1}}),
        &[("edit", Decoded)],
    );
    assert_refused(r#"{"ids":"\"[4]\""}"#, &[r#"ids: must be an array, got "\"[4]\"""#]);
    assert_refused(r#"{"ids":"[4,"}"#, &[r#"ids: must be an array, got "[4,""#]);
    assert_eq!(issues(&send(r#"{"name":"probe","arguments":{"ids":[4]}}"#)).len(), 2);
}

#[test]
fn exact_spellings_of_numbers_and_booleans_are_unquoted() {
    use RepairKind::Unquoted;
    let repairs = [("count", Unquoted), ("real", Unquoted), ("flag", Unquoted)];
    assert_repairs(
        r#"{"count":"25","real":"2.5","flag":"false"}"#,
        json!({"count": 25, "real": 2.5, "flag": false}),
        &repairs,
    );
    for sent in [r#""25 items""#, r#""""#, r#"" 25""#, r#""007""#, r#""null""#, r#""NaN""#, "true", "7.5"] {
        assert_refused(
            &format!(r#"{{"count":{sent}}}"#),
            &[&format!("count: must be an integer, got {sent}")],
        );
    }
    assert_refused(r#"{"flag":"maybe"}"#, &[r#"flag: must be a boolean, got "maybe""#]);
    assert_refused(r#"{"flag":1}"#, &["flag: must be a boolean, got 1"]);
}

#[test]
fn a_string_where_one_is_allowed_arrives_byte_for_byte() {
    for text in [r#"{"k":1}"#, "90210", "null", "true", "", " \u{0}\r\n😀\\"] {
        for name in ["text", "either", "any"] {
            assert_repairs(&json!({name: text}).to_string(), json!({name: text}), &[]);
        }
        let outcome = send(&json!({"text": text, "count": "1"}).to_string());
        assert_eq!(outcome.to_value()["result"]["text"], text);
    }
}

#[tokio::test]
async fn no_arguments_at_all_are_an_empty_object() {
    for sent in ["", " \n\t", "null"] {
        assert_repairs(sent, json!({}), &[("", RepairKind::EmptyArguments)]);
        assert_eq!(
            issues(&call(tools![zoo::tuples], sent).await),
            ["value: is required, and must be an object"]
        );
    }
    assert_refused("[]", &[": must be an object, got []"]);
}

#[test]
fn a_repeated_key_must_repeat_its_value() {
    assert_repairs(r#"{"ids":[1],"ids":[ 1 ]}"#, json!({"ids": [1]}), &[("ids", RepairKind::RepeatedKey)]);
    assert_malformed(r#"{"text":"a","t\u0065xt":"b"}"#, r#""text" comes twice"#);
    assert_malformed(r#"{"count":null,"count":1}"#, r#""count" comes twice"#);
    assert_malformed(r#"{"map":{"a":1,"b":1,"a":2}}"#, r#""map.a" comes twice"#);
    assert_malformed(r#"{"any":[{"a":1,"a":2}]}"#, r#""any[0].a" comes twice"#);
    assert!(issues(&send(r#"{"by_id":{"7":1,"07":2}}"#))[0].contains(r#"the key "07" is not allowed"#));
}

#[test]
fn an_enum_value_in_another_case_needs_one_match() {
    assert_repairs(r#"{"speed":"SLOW"}"#, json!({"speed": "slow"}), &[("speed", RepairKind::EnumCase)]);
    assert_repairs(
        r#"{"edit":{"op":"Clear"}}"#,
        json!({"edit": {"op": "clear"}}),
        &[("edit.op", RepairKind::EnumCase)],
    );
    let registry = registry([echo("echo", json!({"properties": {"unit": {"enum": ["mW", "MW"]}}}))]);
    assert_eq!(
        issues(&call_now(&registry, "echo", r#"{"unit":"mw"}"#)),
        [r#"unit: must be one of "mW" or "MW", got "mw""#]
    );
}

#[test]
fn capitalised_booleans_and_raw_line_breaks_are_repaired() {
    let properties =
        json!({"on": {"type": "boolean"}, "text": {"type": "string"}, "lines": {"type": "array"}});
    let registry = registry([echo("echo", json!({"properties": properties}))]);
    for (sent, arrives) in [
        (r#"{"on":"True","text":"True"}"#, json!({"on": true, "text": "True"})),
        (r#"{"on":"FALSE"}"#, json!({"on": false})),
        ("{\n\t\"text\": \"a\\\"\r\n\tb\\\\\"\n}", json!({"text": "a\"\r\n\tb\\"})),
        (r#"{"lines":"[\"a\nb\"]"}"#, json!({"lines": ["a\nb"]})),
    ] {
        let outcome = call_now(&registry, "echo", sent);
        assert_eq!(outcome.to_value()["result"], arrives, "{outcome}");
        assert!(!outcome.repairs().is_empty());
    }
    for sent in ["{\"text\":\"a\n}", "{\"text\":\"a\\\nb\"}", "{\"text\":\"a\u{0}\"}"] {
        assert_eq!(call_now(&registry, "echo", sent).code(), Some("MALFORMED_ARGUMENTS"), "{sent}");
    }
}

#[tokio::test]
async fn the_unions_that_pydantic_and_zod_write_are_repaired_and_explained() {
    let pet = |kind: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, "age": {"type": "integer"}}, "required": ["kind", "age"]});
    let parameters = json!({"type": "object", "properties": {
        "pet": {"oneOf": [pet("cat"), pet("dog")], "discriminator": {"propertyName": "kind"}},
        "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}], "x-order": 1},
        "note": {"anyOf": [{"not": {}}, {"type": "string"}]},
        "step": {"type": "integer", "not": {"enum": [0]}},
        "owner": {"type": "object", "anyOf": [{"required": ["id"]}, {"required": ["email"]}]},
    }});
    let send = async |arguments| call([echo("tool", parameters.clone())], arguments).await;
    let repaired = send(r#"{"pet": {"kind": "cat", "age": "3"}, "limit": "5", "note": null}"#).await;
    assert_eq!(repaired.to_value()["result"], json!({"pet": {"kind": "cat", "age": 3}, "limit": 5}));
    for (arguments, expected) in [
        (r#"{"pet": {"kind": "dog"}}"#, "pet.age: is required, and must be an integer"),
        (
            r#"{"pet": 1}"#,
            r#"pet: must be an object with "kind": "cat" and "age" or an object with "kind": "dog" and "age", got 1"#,
        ),
        (r#"{"note": 1}"#, "note: must be a string, got 1"),
        (r#"{"step": 0}"#, "step: must not be 0, got 0"),
        (
            r#"{"owner": {}}"#,
            "owner: must fit one of its forms (owner.id is required or owner.email is required), got {}",
        ),
    ] {
        assert_eq!(issues(&send(arguments).await), [expected]);
    }
}
