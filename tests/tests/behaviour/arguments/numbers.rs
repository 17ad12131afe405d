//! Numbers arrive exactly, or are refused.

use super::*;

#[test]
fn minus_zero_is_an_integer() {
    /// Gives its argument back.
    #[agent_tool]
    async fn count(n: u16) -> u16 {
        n
    }
    let outcome = call_now(&registry(tools![count]), "count", r#"{"n": -0}"#);
    assert_eq!((outcome.parse::<u16>().unwrap(), outcome.repairs()), (0, &[][..]));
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

#[tokio::test]
async fn an_integer_that_a_value_would_round_is_refused() {
    #[derive(Deserialize, JsonSchema)]
    struct Open {
        note: Option<String>,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }
    /// Keeps any keys.
    #[agent_tool]
    async fn keep(#[arg(flatten)] open: Open) -> usize {
        open.rest.len() + open.note.iter().count()
    }
    /// Pays.
    #[agent_tool]
    async fn pay(any: rust_decimal::Decimal) -> String {
        any.to_string()
    }

    let with = |schema: Value| json!({"properties": {"any": schema}});
    let registry = registry(tools![probe, keep, pay].into_iter().chain([
        echo("open", json!({})),
        echo("number", with(json!({"type": "number"}))),
        echo("wide", with(json!({"type": "integer", "format": "int128"}))),
        tool_core::Tool::external("external", "Runs elsewhere.", json!({})),
    ]));
    for digits in ["100000000000000000001", "-9223372036854775809", &"7".repeat(45)] {
        for name in ["probe", "keep", "pay", "open", "number", "wide", "external"] {
            let outcome = registry.call(name, &format!(r#"{{"any":{digits}}}"#), &Context::new()).await;
            assert!(issues(&outcome)[0].starts_with("any: "), "{name}: {outcome}");
        }
    }
    let paid = |amount| call_now(&registry, "pay", &format!(r#"{{"any": {amount}}}"#));
    for amount in ["1234567890.123456789", "100000000000000000001.0"] {
        assert!(issues(&paid(amount))[0].contains("send it in quotes"), "{}", paid(amount));
    }
    for (amount, read) in
        [("0.10", "0.1"), ("-125e-2", "-1.25"), (r#""1234567890.123456789""#, "1234567890.123456789")]
    {
        assert_eq!(paid(amount).parse::<String>().unwrap(), read);
    }
    assert_refused(
        r#"{"any":[{"id":100000000000000000001}]}"#,
        &[
            "any[0].id: is not a valid value (an integer this long would be rounded), got 100000000000000000001",
        ],
    );
    assert_eq!(issues(&call_now(&registry, "number", r#"{"any":"100000000000000000001"}"#)).len(), 1);
    assert_repairs(
        r#"{"any":[18446744073709551615,100000000000000000000,1.5e300],"real":100000000000000000001}"#,
        json!({"real": 1e20, "any": [u64::MAX, 1e20, 1.5e300]}),
        &[],
    );
}

#[tokio::test]
async fn an_approver_sees_every_digit_and_an_edit_keeps_them() {
    /// Pays.
    #[agent_tool(confirm = "Pay?")]
    async fn pay(wei: u128, urgent: bool) -> String {
        format!("{wei} {urgent}")
    }
    let builder = Registry::builder().tools(tools![pay]).approver(|mut request| async move {
        assert_eq!(request.arguments["wei"], "100000000000000000001");
        request.arguments["urgent"] = true.into();
        tool_core::Decision::ApproveWith(request.arguments)
    });
    let sent = r#"{"wei": 100000000000000000001, "urgent": false}"#;
    let outcome = builder.build().unwrap().call("pay", sent, &Context::new()).await;
    assert_eq!(outcome.to_value()["result"], "100000000000000000001 true", "{outcome}");
}
