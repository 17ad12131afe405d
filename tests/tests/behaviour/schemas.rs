use serde_json::{Value, json};
use tool_core::{Definition, Patch, agent_tool, tools};
use tool_core_tests::zoo;

use crate::support::echo;

fn zoo_tool(name: &str) -> Definition {
    zoo::tools().definitions().into_iter().find(|tool| tool.name() == name).unwrap()
}

fn argument(tool: &str) -> Value {
    zoo_tool(tool).parameters()["properties"]["value"].clone()
}

/// Every schema in `schema`, with its keyword.
pub fn subschemas<'a>(keyword: &'a str, schema: &'a Value, found: &mut Vec<(&'a str, &'a Value)>) {
    found.push((keyword, schema));
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs", Value::Object(named)) => {
                named.values().for_each(|inner| subschemas(keyword, inner, found));
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(list)) => {
                list.iter().for_each(|inner| subschemas(keyword, inner, found))
            }
            ("items" | "additionalProperties", inner) => subschemas(keyword, inner, found),
            _ => {}
        }
    }
}

#[tokio::test]
async fn a_newtype_of_an_option_is_required_and_takes_null() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Nullable(Option<String>);

    /// Says whether the kind is cleared.
    #[tool_core::agent_tool]
    async fn set_kind(#[arg(min_len = 1)] kind: Nullable) -> bool {
        kind.0.is_none()
    }

    let call = |arguments| crate::support::call(tool_core::tools![set_kind], arguments);
    assert_eq!(call(r#"{"kind": null}"#).await.json(), r#"{"ok":true,"result":true}"#);
    assert_eq!(call("{}").await.code(), Some("VALIDATION_ERROR"));
}

#[test]
fn the_zoo() {
    for tool in zoo::tools().definitions() {
        // The error half is the same for every tool, and the quickstart's snapshot has it.
        let success = json!({"success": tool.returns()["oneOf"][0], "$defs": tool.returns()["$defs"]});
        insta::assert_snapshot!(
            tool.name(),
            format!("parameters: {:#}\n\nreturns: {success:#}", tool.parameters())
        );
    }
}

#[test]
fn a_whole_definition_is_as_a_careful_person_would_write_it() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    #[serde(rename_all = "lowercase")]
    enum Relationship {
        Friend,
        Coworker,
    }

    /// Suggests gifts.
    #[agent_tool(read_only, title = "Gifts", tags("shop"), timeout = "5s")]
    async fn suggest_gifts(
        /// The most to spend.
        #[arg(min = 1)]
        budget: f64,
        #[arg(max = 120)] age: Option<u8>,
        relationship: Option<Relationship>,
        #[arg(default = 5, min = 1, max = 10)] limit: u8,
    ) -> Vec<String> {
        vec![format!("{budget} {age:?} {} {limit}", relationship.is_some())]
    }

    let definition = tools![suggest_gifts].definitions().remove(0);
    let expected = json!({"type": "object",
        "properties": {
            "budget": {"type": "number", "minimum": 1, "description": "The most to spend."},
            "age": {"type": "integer", "minimum": 0, "maximum": 120},
            "relationship": {"type": "string", "enum": ["friend", "coworker"]},
            "limit": {"type": "integer", "minimum": 1, "maximum": 10, "default": 5}},
        "required": ["budget"],
        "additionalProperties": false});
    assert_eq!(definition.parameters().to_string(), expected.to_string());
    insta::assert_snapshot!("whole_definition", serde_json::to_string_pretty(&definition).unwrap());
    assert_eq!(serde_json::from_value::<Definition>(json!(definition)).unwrap(), definition);
}

#[test]
fn no_schema_holds_what_clients_reject() {
    for tool in zoo::tools().definitions() {
        assert!(tool.parameters()["type"] == "object" && tool.parameters()["properties"].is_object());
        assert!(["anyOf", "oneOf", "allOf"].iter().all(|union| tool.parameters().get(union).is_none()));
        assert_eq!(tool.returns()["type"], "object");
        for root in [tool.parameters(), tool.returns()] {
            let mut found = Vec::new();
            subschemas("", root, &mut found);
            for (keyword, schema) in found {
                let context = format!("{}: {schema}", tool.name());
                assert!(
                    schema.is_object() || (keyword, schema) == ("additionalProperties", &json!(false)),
                    "{context}"
                );
                assert!(
                    ["$schema", "title", "prefixItems", "x-patch"]
                        .iter()
                        .all(|keyword| schema.get(keyword).is_none()),
                    "{context}"
                );
                assert!(
                    schema["format"]
                        .as_str()
                        .is_none_or(|format| ["uuid", "date", "date-time"].contains(&format)),
                    "{context}"
                );
                assert!(
                    schema["$ref"].as_str().is_none_or(|reference| root.pointer(&reference[1..]).is_some()),
                    "{context}"
                );
                assert!(
                    schema.get("properties").is_none()
                        || schema.get("additionalProperties").is_some()
                        || schema == root,
                    "{context}"
                );
                let mut required = schema["required"].as_array().into_iter().flatten();
                assert!(
                    required.all(|name| schema["properties"].get(name.as_str().unwrap()).is_some()),
                    "{context}"
                );
            }
        }
        assert_eq!(tool.parameters().get("$defs").is_some(), tool.name().starts_with("recursive"));
    }
}

#[test]
fn an_optional_input_has_one_type_and_is_not_required() {
    assert_eq!(argument("optional_list")["type"], "array");
    assert_eq!(zoo_tool("optional_list").parameters().get("required"), None);
    let customer = argument("nested");
    assert_eq!(customer["properties"]["work"]["type"], "object");
    assert_eq!(customer["properties"]["notes"]["items"]["type"], json!(["string", "null"]));
    assert_eq!(customer["properties"]["home"]["description"], "Where parcels go.");
}

#[test]
fn a_patch_is_optional_and_nullable() {
    /// Renames.
    #[agent_tool]
    async fn rename(nickname: Patch<String>) -> bool {
        nickname.is_absent()
    }
    for schema in [tools![rename].definitions()[0].parameters(), &argument("patched")] {
        assert_eq!(schema["properties"]["nickname"], json!({"type": ["string", "null"]}));
        assert_eq!(schema.get("required"), None);
    }
}

#[test]
fn a_documented_unit_enum_is_a_plain_enum() {
    let description = "The value to return.\n- slow: Cheap.\n- very_fast: Costly.";
    for tool in ["unit_enum", "optional_enum"] {
        let mut schema = argument(tool);
        schema["enum"].as_array_mut().unwrap().sort_by_key(Value::to_string);
        assert_eq!(
            schema,
            json!({"type": "string", "enum": ["normal", "slow", "very_fast"], "description": description})
        );
    }
}

#[test]
fn a_tuple_is_a_list_of_fixed_length() {
    let tuples = &argument("tuples")["properties"];
    assert_eq!(
        tuples["span"],
        json!({"type": "array", "items": {"type": "integer", "minimum": 0}, "minItems": 2, "maxItems": 2})
    );
    assert_eq!(tuples["pair"]["items"], json!({"anyOf": [{"type": "string"}, {"type": "boolean"}]}));
    assert_eq!(tuples["pair"]["description"], "In order: string, boolean.");
}

#[test]
fn parameters_named_like_keywords_survive() {
    let names: Vec<String> =
        zoo_tool("keywords").parameters()["properties"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(names, ["title", "type", "format", "default", "properties"]);
}

#[test]
fn a_tool_without_parameters_has_properties() {
    assert_eq!(
        *zoo_tool("no_arguments").parameters(),
        json!({"type": "object", "properties": {}, "additionalProperties": false})
    );
    assert_eq!(
        *echo("bare", json!({})).definition().parameters(),
        json!({"type": "object", "properties": {}})
    );
}

#[test]
fn definitions_are_the_same_bytes_in_another_process() {
    let text = serde_json::to_string(&zoo::tools().definitions()).unwrap();
    if std::env::var_os("PRINT_DEFINITIONS").is_some() {
        return println!("{text}");
    }
    let other = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["definitions_are_the_same_bytes", "--nocapture"])
        .env("PRINT_DEFINITIONS", "1")
        .output();
    assert!(String::from_utf8(other.unwrap().stdout).unwrap().contains(&text));
}

#[test]
fn a_reference_names_what_the_json_pointer_does() {
    let wide: Value = (0..40).map(|n| (format!("k{n}"), json!(n))).collect();
    let root = json!({"a": [{"0": 1, "01": 2, "": 3}, 4], "a/b": 5, "~": 6, "wide": wide});
    let steps = ["", "/", "/a", "/0", "/1", "/2", "/01", "/+1", "/-", "/a~1b", "/~0", "/wide", "/k39", "a"];
    for first in steps {
        for second in steps {
            for third in steps {
                let pointer = [first, second, third].concat();
                let named = tool_core::schema::resolve(&root, &format!("#{pointer}"));
                assert_eq!(named, root.pointer(&pointer), "{pointer}");
            }
        }
    }
}
