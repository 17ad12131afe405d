//! The facts that a definition holds, and the small types that options and arguments are made of.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{IntoDeserializer, value};
use serde_json::{Value, json};
use tool_core::{
    Block, Content, Context, Definition, Patch, RateLimit, Registry, Returns, Structured, Timeout, Tool,
    Tools,
};

fn reread(definition: &Definition) -> Definition {
    serde_json::from_value(json!(definition)).unwrap()
}

#[test]
fn the_kind_of_result_survives_saving_and_rewording() {
    let value = Tool::dynamic("value", "Gives.", json!({}), |_, _| async { Ok(json!(1)) });
    let content = Tool::dynamic("content", "Gives.", json!({}), |_, _| async { Ok(Content::text("a")) });
    let foreign =
        Definition::from_mcp(&json!({"name": "f", "inputSchema": {}, "outputSchema": {"type": "object"}}));
    for (definition, kind) in [
        (value.definition(), Returns::Json),
        (content.definition(), Returns::Content),
        (&foreign, Returns::Foreign),
    ] {
        assert_eq!(definition.result_kind(), kind);
        assert_eq!(reread(definition), *definition);
    }
    // As version 1 saved it.
    let mut saved = json!({"name": "content", "parameters": {}, "returns": content.definition().returns()});
    saved["returns"]["oneOf"][0]["properties"]["result"]["description"] = "Blocks.".into();
    assert!(Definition::deserialize(saved).unwrap().returns_content());
}

#[test]
fn the_search_tool_keeps_its_mark_and_its_saved_form() {
    let tools = Tools::from_iter([tool_core::agent::search_tools().tags(["core"])]).prefix("shop");
    let definition = &tools.definitions()[0];
    assert!(definition.options().finds_tools);
    assert_eq!(definition.options().tags, ["core"]);
    assert_eq!(json!(definition)["tags"], json!(["tool-core:search", "core"]));
    assert_eq!(json!(definition).get("finds_tools"), None);
    assert_eq!(reread(definition), *definition);
}

#[test]
fn another_servers_additive_hint_is_read_saved_as_before_and_can_be_overruled() {
    let listed = json!({"name": "add", "description": "Adds.", "inputSchema": {}, "annotations": {"destructiveHint": false}});
    let definition = Definition::from_mcp(&listed);
    assert!(definition.options().additive);
    assert_eq!(json!(definition)["mcp"], json!({"destructiveHint": false}));
    assert_eq!(json!(definition).get("additive"), None);
    assert_eq!(reread(&definition), definition);

    let tool = Tool::from_definition(definition, |_, _| async { Ok(Value::Null) });
    assert_eq!(tool.definition().to_mcp()["annotations"].get("destructiveHint"), None);
    assert!(tool.clone().destructive().problems().is_empty());
    assert_eq!(tool.additive().definition().to_mcp()["annotations"]["destructiveHint"], false);
}

#[tokio::test]
async fn a_dynamic_tool_can_give_a_described_value_with_blocks() {
    let tool = Tool::dynamic("count", "Counts.", json!({}), |_, _| async {
        Ok(Structured { value: json!({"boats": 2}), content: Content::text("One is for sale.") })
    });
    let schema = json!({"type": "object", "required": ["boats"]});
    let registry = Registry::builder().tool(tool.returns(schema.clone())).build().unwrap();
    assert_eq!(registry.definitions()[0].success_schema().unwrap()["properties"]["result"], schema);
    let outcome = registry.call("count", "{}", &Context::new()).await;
    assert_eq!(outcome.json(), r#"{"ok":true,"result":{"boats":2}}"#);
    let texts = [r#"{"boats":2}"#, "One is for sale."].map(|text| Block::Text { text: text.to_owned() });
    assert_eq!(outcome.content().unwrap().blocks(), texts);
}

#[tokio::test]
async fn a_dynamic_tool_can_require_a_value_in_its_context() {
    let tool = Tool::dynamic("read", "Reads.", json!({}), |_, context: Context| async move {
        Ok(json!(context.get::<u8>()))
    });
    let registry = Registry::builder().tool(tool.requires::<u8>()).build().unwrap();
    assert_eq!(registry.call("read", "{}", &Context::new()).await.code(), Some("INTERNAL_ERROR"));
    assert_eq!(registry.call("read", "{}", &Context::new().with(7_u8)).await.to_value()["result"], 7);
}

#[test]
fn a_limit_that_does_not_parse_is_an_error_type() {
    let error: Box<dyn Error> = "5".parse::<Timeout>().unwrap_err().into();
    assert_eq!(error.to_string(), r#""5" is not a timeout: write "500ms", "5s", "2m" or "none""#);
    assert!(error.source().unwrap().to_string().contains("unit"));
    let text: String = "0/hour".parse::<RateLimit>().unwrap_err().into();
    assert!(text.starts_with(r#""0/hour" is not a rate limit"#));
}

#[test]
fn every_timeout_reads_back() {
    for duration in [Duration::ZERO, Duration::from_nanos(1), Duration::from_millis(90_500), Duration::MAX] {
        let timeout = Timeout::from(duration);
        assert_eq!(serde_json::from_value::<Timeout>(json!(timeout)).unwrap(), timeout);
    }
}

#[test]
fn a_patch_keeps_its_value_under_serdes_own_deserializers() {
    fn read<T: for<'de> Deserialize<'de>>(
        from: impl IntoDeserializer<'static>,
    ) -> Result<Patch<T>, value::Error> {
        Patch::deserialize(from.into_deserializer())
    }
    assert_eq!(read(7_u8), Ok(Patch::Value(7_u32)));
    assert_eq!(read(u128::MAX), Ok(Patch::Value(u128::MAX)));
    assert_eq!(read("a"), Ok(Patch::Value("a".to_owned())));
    assert_eq!(read(vec![true]), Ok(Patch::Value(vec![true])));
    assert_eq!(read::<u8>(()), Ok(Patch::Null));
    assert!(read::<u8>("seven").is_err());

    #[derive(Debug, Deserialize, PartialEq)]
    struct Edit {
        age: Patch<u8>,
        name: Patch<String>,
    }
    assert_eq!(
        read(BTreeMap::from([("age", 7_u8)])),
        Ok(Patch::Value(Edit { age: Patch::Value(7), name: Patch::Absent }))
    );
}
