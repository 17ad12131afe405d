//! What is refused, and what the model is told of it.

use super::*;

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
fn a_set_refuses_repeats_however_they_are_spelt() {
    assert_refused(r#"{"set":[1,2,1]}"#, &["set: must not repeat an item, got [1,2,1]"]);
    assert_refused(r#"{"set":[1,"1"]}"#, &[r#"set: must not repeat an item, got [1,"1"]"#]);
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
