//! Small schemas whose parts multiply.

use serde_json::{Value, json};
use tool_core::provider::{Export, Provider};
use tool_core::schema::{LimitError, Sampler};

use crate::cases::{chain, nested};
use crate::{Bounded, alone, within};

#[test]
fn the_sampler_gives_up_on_a_value_that_would_be_huge() {
    alone(|| {
        let lists = nested(6, json!({}), |items| json!({"type": "array", "minItems": 300, "items": items}));
        let names: Vec<String> = (0..300).map(|number| format!("p{number}")).collect();
        let properties: Value = names.iter().map(|name| (name, json!({"$ref": "#"}))).collect();
        let wide =
            json!({"required": names, "properties": properties, "anyOf": vec![json!({"$ref": "#"}); 8]});
        let long = json!({"type": "array", "minItems": 300, "items": {"const": "a".repeat(1 << 20)}});
        for schema in [lists, wide, long] {
            within(64 << 20, "sampling", || Sampler::new(&schema).samples(&schema));
        }
        let ordinary = json!({"type": "array", "minItems": 300, "items": {"enum": [1, 2]}});
        assert_eq!(Sampler::new(&ordinary).samples(&ordinary)[0][299], 2);
    });
}

#[test]
fn unevaluated_keywords_that_multiply_fail_the_build() {
    alone(|| {
        let last = || json!({"properties": {"n": {"type": "integer"}}});
        let doubling =
            |keyword: &str| chain(40, |next| json!({"allOf": [next, next], keyword: false}), last());
        let long =
            |links| chain(links, |next| json!({"allOf": [next], "unevaluatedProperties": false}), last());
        let inline = |levels| {
            let next =
                nested(levels, last(), |inner| json!({"allOf": [inner], "unevaluatedProperties": false}));
            json!({"properties": {"next": next}})
        };
        for schema in [inline(40), doubling("unevaluatedProperties"), doubling("unevaluatedItems"), long(240)]
        {
            assert!(Bounded::build(&schema).err().unwrap().contains(&LimitError::Unevaluated.to_string()));
        }
        for schema in [long(40), inline(5)] {
            let tool = Bounded::build(&schema).unwrap();
            assert!(tool.call(r#"{"next": {"n": 1}}"#).is_ok());
        }
    });
}

#[test]
fn many_definitions_around_one_are_exported_to_gemini() {
    alone(|| {
        let spokes: Value = (0..2000).map(|number| json!({"$ref": format!("#/$defs/s{number}")})).collect();
        let mut schema =
            json!({"properties": {"x": {"$ref": "#/$defs/hub"}}, "$defs": {"hub": {"anyOf": spokes}}});
        for number in 0..2000 {
            schema["$defs"][format!("s{number}")] =
                json!({"type": "array", "maxItems": number + 1, "items": {"$ref": "#/$defs/hub"}});
        }
        let tool = Bounded::build(&schema).unwrap();
        let tools = tool.registry.definitions();
        within(Bounded::FIXED + 2000 * tool.schema_bytes, "the export", || {
            Export::new(Provider::Gemini, &tools, false)
        });
    });
}

#[test]
fn a_long_string_is_not_copied_for_each_way_through_a_union_in_strict_mode() {
    alone(|| {
        let branch = |last: &str| {
            let next = json!({"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]});
            let properties = json!({"text": {"type": "string"}, "next": next, last: {"type": "integer"}});
            json!({"type": "object", "properties": properties, "required": ["text", "next", last]})
        };
        let node = json!({"anyOf": [branch("a"), branch("b")]});
        let tool =
            Bounded::build(&json!({"properties": {"x": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}}))
                .unwrap();
        let innermost = json!({"text": "a".repeat(100_000), "next": null, "b": 1});
        let sent =
            json!({"x": nested(14, innermost, |next| json!({"text": "", "next": next, "b": 1}))}).to_string();
        let export = Export::new(Provider::OpenAiChat, tool.registry.definitions(), true);
        let call = json!({"id": "1", "type": "function", "function": {"name": "echo", "arguments": sent}});
        let response = json!({"choices": [{"finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [call]}}]});
        let turn = within(Bounded::FIXED + 2000 * sent.len(), "reading", || export.read(&response).unwrap());
        assert_eq!(turn.calls[0].arguments, sent);
    });
}

#[test]
fn many_references_to_one_wide_definition_are_compared() {
    alone(|| {
        let node = json!({"$ref": "#/$defs/node"});
        let mut properties: Value = (0..4000).map(|number| (format!("p{number}"), node.clone())).collect();
        // This part is too complex to compare, so the others are searched for more like it.
        properties["odd"] = json!({"not": node});
        let mut fields: Value =
            (0..4000).map(|number| (format!("f{number}"), json!({"type": "string"}))).collect();
        fields["next"] = node;
        let schema =
            json!({"type": "object", "properties": properties, "$defs": {"node": {"properties": fields}}});
        let tool = Bounded::build(&schema).unwrap();
        let diff = tool.diff(|schema| schema["properties"]["odd"]["title"] = json!("Odd"));
        assert!(!diff.changes.is_empty());
        let diff = tool.diff(|schema| schema["required"] = json!(["p0"]));
        assert!(diff.is_breaking());
    });
}

#[test]
fn a_change_at_the_end_of_a_long_chain_is_not_compared_at_each_link() {
    alone(|| {
        let words: Value = (0..1000).map(|word| json!({"const": format!("word{word}")})).collect();
        let last = json!({"type": "object", "properties": {"word": {"anyOf": words}, "more": {"$ref": "#/$defs/d120"}}});
        let schema = chain(120, |next| json!({"type": "object", "properties": {"next": next}}), last);
        let tool = Bounded::build(&schema).unwrap();
        let diff = within(1 << 30, "the diff", || {
            tool.diff(|schema| schema["$defs"]["d120"]["maxProperties"] = json!(1))
        });
        assert!(diff.is_breaking());
    });
}
