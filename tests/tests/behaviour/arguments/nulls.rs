//! Where `null` means absent, and where it is a value.

use super::*;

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
