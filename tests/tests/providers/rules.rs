//! Each provider's rules for schemas, from its SDK, its documentation and bug reports. This shares no code with
//! the exporter.

use serde_json::{Value, json};
use tool_core::View;
use tool_core::provider::Provider::{self, *};

use crate::script::{Declared, declared, exports, items};

const EVERYWHERE: &str =
    "type description properties required additionalProperties items anyOf enum $ref $defs";
const OPENAI_STRICT: &str = "pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems";
const CLAUDE_STRICT: &str = "pattern format default minItems";
const GEMINI: &str = "format minimum maximum minItems maxItems";
const FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";
/// Lost or refused by some server behind each API.
const NOWHERE: &str =
    "$schema $id $anchor $dynamicRef definitions oneOf allOf not const prefixItems nullable";

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// Checks every export of `view`.
#[track_caller]
pub fn assert_accepted(view: &View) {
    for (provider, _, export) in exports(view) {
        let tools = declared(provider, &export);
        assert_eq!(tools.len(), view.definitions().count());
        for (tool, original) in tools.iter().zip(view.definitions()) {
            let broken = broken_rules(provider, tool);
            assert!(
                broken.is_empty(),
                "{provider:?}: {broken:?}\n{}\nfrom {}",
                tool.schema,
                original.parameters()
            );
        }
        if matches!(provider, Anthropic | Bedrock) {
            let strict: Vec<_> = tools.iter().filter(|tool| tool.strict == Some(true)).collect();
            let all = || strict.iter().flat_map(|tool| nodes(&tool.schema, 0)).map(|(node, _)| node);
            let optional: usize = all().map(|node| names(node).len() - items(&node["required"]).len()).sum();
            let unions = all().filter(|node| node["type"].is_array() || node["anyOf"].is_array()).count();
            assert!(strict.len() <= 20 && optional <= 24 && unions <= 16);
        }
    }
}

fn names(node: &Value) -> Vec<&String> {
    node["properties"].as_object().into_iter().flat_map(|properties| properties.keys()).collect()
}

fn named<'a>(node: &'a Value, keyword: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    node[keyword].as_object().into_iter().flat_map(|named| named.values())
}

/// Every schema in `node`, with the number of objects and lists around it.
pub fn nodes(node: &Value, level: usize) -> Vec<(&Value, usize)> {
    let others = node.get("additionalProperties").filter(|others| !others.is_boolean());
    let inside =
        named(node, "properties").chain(node.get("items")).chain(others).map(|inner| (inner, level + 1));
    let beside = items(&node["anyOf"]).iter().chain(named(node, "$defs")).map(|inner| (inner, level));
    std::iter::once((node, level))
        .chain(inside.chain(beside).flat_map(|(inner, at)| nodes(inner, at)))
        .collect()
}

fn broken_rules(provider: Provider, tool: &Declared) -> Vec<String> {
    let (root, strict) = (&tool.schema, tool.strict == Some(true));
    let (openai, claude) =
        (matches!(provider, OpenAiChat | OpenAiResponses), matches!(provider, Anthropic | Bedrock));
    let mut broken = Vec::new();
    let mut rule = |holds: bool, name: &str| broken.extend((!holds).then(|| name.to_owned()));

    rule(jsonschema::draft202012::meta::is_valid(root), "a valid 2020-12 schema");
    rule(root["type"] == "object" && root["properties"].is_object(), "an object at the root");
    rule(["anyOf", "enum", "$ref"].iter().all(|keyword| root.get(keyword).is_none()), "a plain root");
    rule(!openai || tool.strict.is_some(), "`strict` is written");
    let is_plain = |name: &&String| {
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    rule(!claude || names(root).iter().all(is_plain), "plain argument names");
    rule(provider != Gemini || !named(root, "$defs").any(|own| must_recur(own, root, 0)), "optional cycles");
    let all = nodes(root, 0);
    if openai && strict {
        rule(all.iter().map(|(node, _)| names(node).len()).sum::<usize>() <= 5000, "5000 properties");
        rule(
            all.iter().map(|(node, _)| items(&node["enum"]).len()).sum::<usize>() <= 1000,
            "1000 enum values",
        );
        rule(all.iter().all(|(_, level)| *level <= 10), "10 levels");
    }

    for (node, _) in all {
        let keywords: Vec<&String> = node.as_object().into_iter().flat_map(|node| node.keys()).collect();
        let has = |keyword: &str| node.get(keyword).is_some();
        let is = |kind: &str| node["type"] == kind || items(&node["type"]).contains(&json!(kind));
        let only = |extra| keywords.iter().all(|keyword| among(EVERYWHERE, keyword) || among(extra, keyword));
        let (pattern, format) = (node["pattern"].as_str(), node["format"].as_str());
        let is_scalar = |value: &Value| !value.is_array() && !value.is_object();

        rule(node.is_object(), "no boolean or list for a schema");
        rule(!keywords.iter().any(|keyword| among(NOWHERE, keyword)), "portable keywords");
        rule(!is("array") || has("items"), "`items` on a list");
        rule(!has("enum") || !items(&node["enum"]).is_empty(), "values in an enum");
        rule(
            items(&node["required"]).iter().all(|name| names(node).iter().any(|own| name == *own)),
            "required is listed",
        );
        rule(format.is_none_or(|format| !format.contains("int") && format != "double"), "no numeric format");
        if let Some(reference) = node["$ref"].as_str() {
            let target = reference.strip_prefix("#/$defs/").and_then(|name| root["$defs"].get(name));
            rule(target.is_some(), "a reference to a top-level definition");
            rule(keywords.len() == 1 || !strict && provider != Gemini, "nothing beside a reference");
        }
        rule(!openai || !is("object") || has("properties"), "`properties` on an object");
        if provider == OpenAiChat {
            let compiles = |p: &str| p.starts_with('^') && p.ends_with('$') && !p.contains('\\');
            rule(pattern.is_none_or(compiles), "a pattern that llama.cpp compiles");
            let counts = ["minLength", "maxLength", "minItems", "maxItems"];
            rule(counts.iter().all(|count| node[count].as_f64() < Some(2000.0)), "a short repeat");
        }
        if provider == Gemini {
            rule(only(GEMINI) && !node["type"].is_array(), "Gemini's keywords");
            rule(
                items(&node["enum"]).iter().all(|value| value.is_string() || value.is_number()),
                "Gemini's enums",
            );
        }
        if strict {
            rule(only(if openai { OPENAI_STRICT } else { CLAUDE_STRICT }), "strict keywords");
            rule(has("type") || has("anyOf") || has("$ref"), "a type");
            rule(!is("object") || node["additionalProperties"] == false, "a closed object");
            rule(
                format.is_none_or(|format| among(FORMATS, format) || claude && format == "uri"),
                "strict formats",
            );
            let exotic = ["(?=", "(?!", "(?<", "\\1", "\\b", "000}"];
            rule(
                pattern.is_none_or(|pattern| !exotic.iter().any(|part| pattern.contains(part))),
                "a simple pattern",
            );
            rule(items(&node["enum"]).iter().all(is_scalar), "scalar enums");
            rule(
                !openai || names(node).len() == items(&node["required"]).len(),
                "every property is required",
            );
        }
        if strict && claude {
            rule(!has("$ref"), "no recursion");
            rule(!has("anyOf") || !has("type") && !has("properties"), "a union alone");
            rule(node["minItems"].as_f64() <= Some(1.0), "`minItems` of 0 or 1");
        }
    }
    broken
}

/// Whether references go round and round without passing an optional property.
fn must_recur(node: &Value, root: &Value, hops: usize) -> bool {
    if let Some(target) = node["$ref"].as_str().and_then(|reference| root.pointer(&reference[1..])) {
        return hops > named(root, "$defs").count() || must_recur(target, root, hops + 1);
    }
    let required = items(&node["required"]).iter().filter_map(|name| node["properties"].get(name.as_str()?));
    let others = ["items", "additionalProperties"].into_iter().filter_map(|keyword| node.get(keyword));
    required.chain(others).chain(items(&node["anyOf"])).any(|inner| must_recur(inner, root, hops))
}

#[test]
fn the_checker_refuses_what_providers_refuse() {
    let taking = |value: Value| json!({"type": "object", "properties": {"a": value}, "required": ["a"], "additionalProperties": false});
    let mut cyclic = taking(json!({"$ref": "#/$defs/A"}));
    cyclic["$defs"] = json!({"A": cyclic});
    for (provider, strict, schema, rule) in [
        (Anthropic, false, json!({"type": "object", "properties": {}, "anyOf": [{}]}), "a plain root"),
        (Anthropic, false, json!({"type": "object", "properties": {"a[]": {}}}), "plain argument names"),
        (Anthropic, true, taking(json!({"type": "integer", "minimum": 0})), "strict keywords"),
        (OpenAiResponses, true, taking(json!({"type": "object", "properties": {}})), "a closed object"),
        (OpenAiChat, false, taking(json!(true)), "no boolean or list for a schema"),
        (OpenAiChat, false, taking(json!({"maxLength": 2000})), "a short repeat"),
        (Gemini, false, taking(json!({"type": ["string", "null"]})), "Gemini's keywords"),
        (Gemini, false, cyclic, "optional cycles"),
    ] {
        assert_eq!(
            broken_rules(provider, &Declared { name: String::new(), schema, strict: Some(strict) }),
            [rule]
        );
    }
}
