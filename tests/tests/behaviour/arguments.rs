use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::{Context, Outcome, Patch, Registry, RepairKind, agent_tool, tools};
use tool_core_tests::zoo::{self, Address, Internal, Speed, Untagged};

use crate::support::{call, call_now, echo, issues, registry};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Line {
    sku: String,
    #[serde(default)]
    #[schemars(range(max = 99))]
    quantity: u8,
}

/// Returns the arguments that it got.
#[agent_tool(read_only)]
async fn probe(
    text: Option<String>,
    count: Option<u32>,
    id: Option<u64>,
    wide: Option<i128>,
    real: Option<f64>,
    single: Option<f32>,
    flag: Option<bool>,
    ids: Option<Vec<u32>>,
    set: Option<BTreeSet<u32>>,
    lines: Option<Vec<Line>>,
    map: Option<BTreeMap<String, u8>>,
    by_id: Option<BTreeMap<u8, u8>>,
    speed: Option<Speed>,
    edit: Option<Internal>,
    either: Option<Untagged>,
    any: Option<Value>,
    host: Option<Vec<std::net::IpAddr>>,
) -> Value {
    let mut all = json!({
        "text": text, "count": count, "id": id, "wide": wide.map(|wide| wide.to_string()), "real": real,
        "single": single, "flag": flag, "ids": ids, "set": set, "lines": lines, "map": map, "by_id": by_id,
        "speed": speed, "edit": edit, "either": either, "any": any, "host": host,
    });
    all.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    all
}

fn send(arguments: &str) -> Outcome {
    call_now(&registry(tools![probe]), "probe", arguments)
}

#[track_caller]
fn assert_repairs(sent: &str, arrives: Value, repairs: &[(&str, RepairKind)]) {
    let outcome = send(sent);
    assert_eq!(outcome.to_value()["result"], arrives, "{outcome}");
    assert_eq!(
        outcome.repairs().iter().map(|repair| (&*repair.path, repair.kind)).collect::<Vec<_>>(),
        repairs
    );
}

#[track_caller]
fn assert_refused(sent: &str, expected: &[&str]) {
    assert_eq!(issues(&send(sent)), expected);
}

#[track_caller]
fn assert_malformed(sent: &str, part: &str) {
    let outcome = send(sent);
    assert_eq!(outcome.code(), Some("MALFORMED_ARGUMENTS"), "{outcome}");
    assert!(outcome.error().unwrap().message().contains(part), "{outcome}");
}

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
fn whole_floats_become_integers_from_their_digits() {
    for (sent, arrives) in [
        ("750.0", 750),
        ("1e3", 1000),
        ("-0.0", 0),
        ("1500E-2", 15),
        ("9007199254740993.0", 9_007_199_254_740_993_u64),
    ] {
        assert_repairs(
            &format!(r#"{{"id":{sent}}}"#),
            json!({"id": arrives}),
            &[("id", RepairKind::WholeNumber)],
        );
    }
    assert_refused(r#"{"id":-1.0}"#, &["id: must be at least 0, got -1.0"]);
    assert_refused(r#"{"id":1e30}"#, &["id: must be at most 18446744073709551615, got 1e30"]);
    assert_refused(r#"{"id":1.0000000000000000001}"#, &["id: must be an integer, got 1.0000000000000000001"]);
}

#[test]
fn long_integers_keep_every_digit() {
    assert_repairs(r#"{"id":18446744073709551615}"#, json!({"id": u64::MAX}), &[]);
    assert_repairs(
        r#"{"id":"9007199254740993"}"#,
        json!({"id": 9_007_199_254_740_993_u64}),
        &[("id", RepairKind::Unquoted)],
    );
    assert_repairs(&format!(r#"{{"wide":{}}}"#, i128::MIN), json!({"wide": i128::MIN.to_string()}), &[]);
}

#[test]
fn a_value_outside_the_rust_type_is_refused_at_any_depth() {
    assert_refused(r#"{"single":1e300}"#, &["single: must be at most 3.4028235e+38, got 1e300"]);
    assert_refused(r#"{"real":1e999}"#, &["real: must be a number of ordinary size, got 1e999"]);
    assert_refused(
        r#"{"edit":{"op":"drop","id":4294967296}}"#,
        &["edit.id: must be at most 4294967295, got 4294967296"],
    );
    assert_refused(
        r#"{"host":["::1","nowhere"]}"#,
        &[r#"host[1]: is not a valid value (invalid IP address syntax), got "nowhere""#],
    );
}

#[test]
fn null_for_an_optional_field_means_absent() {
    let repairs = [("count", RepairKind::NullDropped), ("lines[0].quantity", RepairKind::NullDropped)];
    assert_repairs(
        r#"{"count":null,"lines":[{"sku":"a","quantity":null}]}"#,
        json!({"lines": [{"sku": "a", "quantity": 0}]}),
        &repairs,
    );
    assert_refused(
        r#"{"lines":[{"sku":null}],"ids":[null]}"#,
        &["lines[0].sku: must be a string, got null", "ids[0]: must be an integer, got null"],
    );
}

#[test]
fn zero_and_empty_text_are_values_not_placeholders() {
    assert_repairs(r#"{"count":0,"text":""}"#, json!({"text": "", "count": 0}), &[]);
}

#[tokio::test]
async fn a_patch_tells_absent_from_null() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Change {
        Set { note: Patch<u8> },
    }

    /// Updates.
    #[agent_tool]
    async fn update(name: Patch<String>, change: Change) -> String {
        let Change::Set { note } = change;
        format!("{name:?} {note:?}")
    }

    for (sent, arrives) in [
        (r#"{"change":{"op":"Set"}}"#, "Absent Absent"),
        (r#"{"name":null,"change":{"op":"Set","note":null}}"#, "Null Null"),
        (r#"{"name":"a","change":{"note":"1","op":"Set"}}"#, r#"Value("a") Value(1)"#),
    ] {
        assert_eq!(call(tools![update], sent).await.to_value()["result"], arrives);
    }
}

#[test]
fn an_unknown_key_is_refused_at_any_depth_with_the_nearest_name() {
    let expected =
        r#"lines[0].Quantity: is not a known key. Did you mean "quantity"? Allowed: "sku" and "quantity""#;
    assert_refused(r#"{"lines":[{"sku":"a","Quantity":1}]}"#, &[expected]);
    assert!(issues(&send(r#"{"byId":{}}"#))[0].contains(r#"Did you mean "by_id"?"#));

    let lenient = Registry::builder().tools(tools![probe]).ignore_keys(["sessionId"]).build().unwrap();
    let outcome = call_now(&lenient, "probe", r#"{"sessionId":"s","map":{"sessionId":1}}"#);
    assert_eq!(outcome.to_value()["result"], json!({"map": {"sessionId": 1}}));
}

#[test]
fn incomplete_or_doubled_json_never_runs() {
    for sent in
        [r#"{"text":"chapter on"#, r#"{"ids":[1,"#, r#"{"count":"x","flag":tr"#, "{", r#""{\"count\":""#]
    {
        assert_malformed(sent, "cut off");
    }
    for sent in [r#"{"id":1}{"id":1}"#, r#"{"id":1} {"id":2}"#, r#"{}{"id":1}"#] {
        assert_malformed(sent, "more than one JSON object");
    }
    assert_malformed(r#"{"id":1} Done."#, r#"followed by the text "Done.""#);
    assert_malformed("{'id':1}", "not valid JSON");
    for sent in ["{\"text\":\"a\u{1}b\"}", "{\"text\":\"é\u{1}b\"}"] {
        assert_malformed(sent, "control character");
    }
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
fn a_set_refuses_repeats_however_they_are_spelt() {
    assert_refused(r#"{"set":[1,2,1]}"#, &["set: must not repeat an item, got [1,2,1]"]);
    assert_refused(r#"{"set":[1,"1"]}"#, &[r#"set: must not repeat an item, got [1,"1"]"#]);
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
fn a_union_reports_only_the_form_that_was_meant() {
    assert_refused(
        r#"{"edit":{"at":-1,"op":"add"}}"#,
        &["edit.at: must be at least 0, got -1", "edit.text: is required, and must be a string"],
    );
    assert_refused(
        r#"{"edit":{"op":"undo"}}"#,
        &[r#"edit.op: must be one of "add", "drop", "move" or "clear", got "undo""#],
    );
    assert_refused(
        r#"{"edit":{}}"#,
        &[r#"edit.op: is required, and must be one of "add", "drop", "move" or "clear""#],
    );
    assert_refused(r#"{"either":{"x":1,"y":"up"}}"#, &[r#"either.y: must be an integer, got "up""#]);
    let forms =
        r#"an integer, a string, an array, an object with "x" and "y" or an object with "x" and "length""#;
    assert_refused(r#"{"either":true}"#, &[&format!("either: must be {forms}, got true")]);
}

#[test]
fn every_problem_has_its_path_and_long_reports_are_bounded() {
    assert_refused(
        r#"{"lines":[{"sku":"a"},{"sku":{},"quantity":250},{}],"map":{"a.b":-1}}"#,
        &[
            "lines[1].sku: must be a string, got {}",
            "lines[1].quantity: must be at most 99, got 250",
            "lines[2].sku: is required, and must be a string",
            r#"map["a.b"]: must be at least 0, got -1"#,
        ],
    );
    let long = "é".repeat(10_000);
    let outcome = send(&json!({&long: 1, "ids": vec![&long; 99]}).to_string());
    assert_eq!(issues(&outcome).len(), 10);
    assert!(
        outcome.error().unwrap().message().contains("100 problems") && outcome.json().len() < 3000,
        "{outcome}"
    );
}

#[tokio::test]
async fn each_constraint_is_enforced() {
    /// Checks.
    #[agent_tool]
    #[expect(unused_variables)]
    async fn constrained(
        #[arg(exclusive_min = 0, exclusive_max = 1.5)] ratio: f64,
        #[arg(multiple_of = 5, min = -10)] step: i32,
        #[arg(min_len = 2, max_len = 3)] code: &str,
        #[arg(max_len = 1)] list: &[u8],
        #[arg(pattern = "^[a-z]+$")] slug: String,
        #[arg(format = "email")] to: Option<&str>,
    ) {
    }

    let good = json!({"ratio": 1.4, "step": -10, "code": "日本語", "list": [1], "slug": "ok", "to": "ann@example.com"});
    assert!(call(tools![constrained], &good.to_string()).await.is_ok());
    let bad = json!({"ratio": 0, "step": 7, "code": "語", "list": [1, 2], "slug": "ok\n", "to": "ann"});
    assert_eq!(
        issues(&call(tools![constrained], &bad.to_string()).await),
        [
            "ratio: must be greater than 0, got 0",
            "step: must be a multiple of 5, got 7",
            r#"code: must have at least 2 characters, got 1: "語""#,
            "list: must have at most 1 item, got 2",
            r#"slug: must match the pattern ^[a-z]+$, got "ok\n""#,
            r#"to: must be a valid email, got "ann""#,
        ]
    );
    for (name, value) in bad.as_object().unwrap() {
        let mut one_bad = good.clone();
        one_bad[name] = value.clone();
        assert_eq!(issues(&call(tools![constrained], &one_bad.to_string()).await).len(), 1);
    }
}

#[tokio::test]
async fn flattened_fields_mix_with_other_arguments() {
    /// Ships.
    #[agent_tool]
    async fn ship(#[arg(flatten)] address: Address, express: bool, #[arg(flatten)] line: Line) -> Value {
        json!([address, express, line])
    }

    let outcome = call(tools![ship], r#"{"sku":"s","floor":"2","express":true,"street":"a\"b"}"#).await;
    assert_eq!(
        outcome.to_value()["result"],
        json!([{"street": "a\"b", "floor": 2}, true, {"sku": "s", "quantity": 0}])
    );
    assert_eq!(
        issues(&call(tools![ship], r#"{"express":true,"street":"a"}"#).await),
        ["sku: is required, and must be a string"]
    );
}

#[tokio::test]
async fn a_type_that_swallows_errors_cannot_get_round_the_schema() {
    fn or_zero<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
        Ok(u8::deserialize(deserializer).unwrap_or(0))
    }
    #[derive(Deserialize, JsonSchema)]
    struct Lenient {
        #[serde(deserialize_with = "or_zero")]
        #[schemars(range(max = 9))]
        n: u8,
    }

    /// Reads.
    #[agent_tool]
    async fn read(#[arg(flatten)] lenient: Lenient) -> u8 {
        lenient.n
    }

    assert_eq!(issues(&call(tools![read], r#"{"n":10}"#).await), ["n: must be at most 9, got 10"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |levels: usize| format!(r#"{{"any":{}{}}}"#, "[".repeat(levels - 1), "]".repeat(levels - 1));
    assert!(send(&nested(128)).is_ok());
    for sent in [nested(129), nested(100_000), json!({"text": "x".repeat(4 << 20)}).to_string()] {
        assert_eq!(send(&sent).code(), Some("INPUT_TOO_LARGE"));
    }
    let small = Registry::builder().tools(tools![probe]).max_input(20).max_depth(2).build().unwrap();
    for sent in [r#"{"any":[[]]}"#, r#"{"text":"more than twenty"}"#] {
        assert_eq!(call_now(&small, "probe", sent).code(), Some("INPUT_TOO_LARGE"));
    }
}

#[test]
fn null_arrives_where_a_schema_says_nullable() {
    let forms = [
        json!({"type": "string"}),
        json!({"type": "string", "enum": ["a"]}),
        json!({"$ref": "#/$defs/text"}),
        json!({"allOf": [{"$ref": "#/$defs/text"}]}),
        json!({"type": "string", "oneOf": [{"const": "a"}, {"const": "b"}]}),
    ];
    for mut form in forms {
        form["nullable"] = json!(true);
        let schema = json!({"properties": {"note": form}, "$defs": {"text": {"type": "string"}}});
        let registry = registry([echo("echo", schema)]);
        for sent in [json!({"note": null}), json!({"note": "a"})] {
            assert_eq!(call_now(&registry, "echo", &sent.to_string()).to_value()["result"], sent, "{form}");
        }
        assert_eq!(issues(&call_now(&registry, "echo", r#"{"note":1}"#)).len(), 1, "{form}");
    }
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

#[test]
fn a_refused_date_time_says_what_is_missing() {
    let registry = registry([echo("echo", json!({"properties": {"at": {"format": "date-time"}}}))]);
    for (sent, missing) in [
        ("2027-03-01T09:00:00", " with a time zone (Z for UTC, or an offset like +02:00)"),
        ("2027-03-01", " with a time and a time zone (Z for UTC, or an offset like +02:00)"),
        ("tomorrow", ""),
    ] {
        assert_eq!(
            issues(&call_now(&registry, "echo", &json!({"at": sent}).to_string())),
            [format!(
                r#"at: must be a valid date-time{missing}, such as "2030-12-31T23:59:00Z", got "{sent}""#
            )]
        );
    }
}

#[tokio::test]
async fn a_decorated_or_misspelt_name_runs_nothing_and_gets_a_suggestion() {
    let registry = registry(tools![probe, zoo::no_arguments]);
    for name in ["functions.probe", "probe<|channel|>commentary", "porbe"] {
        let outcome = registry.call(name, "{}", &Context::new()).await;
        assert_eq!(outcome.code(), Some("UNKNOWN_TOOL"));
        assert!(outcome.error().unwrap().message().ends_with(r#"Did you mean "probe"?"#), "{outcome}");
    }
}

#[tokio::test]
async fn null_in_a_map_with_enum_keys_is_a_value() {
    #[derive(PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
    enum Day {
        Mon,
        Tue,
    }
    type Hours = std::collections::BTreeMap<Day, Option<u8>>;
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Shop {
        hours: Option<Hours>,
    }
    /// Sets the opening hours.
    #[agent_tool]
    async fn set_hours(hours: Hours, shop: Shop) -> (Hours, Option<Hours>) {
        (hours, shop.hours)
    }
    let sent = r#"{"hours": {"Mon": null, "Tue": 9}, "shop": {"hours": {"Tue": null}}}"#;
    let outcome = call(tools![set_hours], sent).await;
    assert_eq!(outcome.to_value()["result"], json!([{"Mon": null, "Tue": 9}, {"Tue": null}]));
    let definitions = tools![set_hours].definitions();
    assert_eq!(definitions[0].parameters()["properties"]["shop"]["properties"]["hours"]["type"], "object");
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
