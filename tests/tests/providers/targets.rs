//! The dialect follows the server that is named, and is safe for llama.cpp where none is.

use serde_json::{Value, json};
use tool_core::Tool;
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{Export, Server, Target};
use tool_core_tests::zoo;

use crate::foreign::definition;
use crate::properties::validator;
use crate::rules::nodes;
use crate::script::{declared, view};
use crate::support::{check, echo};

/// Each pattern, and how it goes out.
const RESPELT: [(&str, &str); 8] = [
    ("^[a-z]{2,8}$", "^[a-z]{2,8}$"),
    ("^€?[0-9]+$", "^[€]?[0-9]+$"),
    (r"^\d{5}(?:-\d{4})?$", "^[0-9]{5}(-[0-9]{4})?$"),
    (r"^[\w\-\.]+$", "^[A-Za-z0-9_.-]+$"),
    (r"^v1\.?\/x$", "^v1[.]?/x$"),
    (r"^\D+?$", "^[^0-9]+$"),
    (r"^a\}$", "^a[}]$"),
    ("^(red|green)$", "^(red|green)$"),
];
const DESCRIBED: [&str; 9] =
    ["[a-z]+", "^a|b$", r"^\S+$", "^[0-9[]+$", "^a]$", "^a\"$", "^(a*)*$", "^a{500}$", "^(a{50}b){50}$"];

fn taking(value: Value) -> Value {
    json!({"type": "object", "properties": {"value": value}, "required": ["value"]})
}

fn matching(pattern: &str) -> Value {
    json!({"type": "string", "pattern": pattern})
}

/// Each schema, and the keyword that a grammar cannot hold.
fn hard_keywords() -> Vec<(Value, &'static str)> {
    let keyed = |others| json!({"type": "object", "properties": {"a[]": {"type": "string"}}, "additionalProperties": others});
    vec![
        (json!({"type": "string", "maxLength": 2000}), "maxLength"),
        (json!({"type": "array", "items": {"type": "string"}, "maxItems": 2000}), "maxItems"),
        (json!({"type": "string", "minLength": 5, "maxLength": 2}), "minLength"),
        (json!({"type": "integer", "minimum": i64::MIN, "maximum": i64::MAX}), "minimum"),
        (json!({"type": "integer", "minimum": 0, "maximum": u64::MAX}), "maximum"),
        (keyed(json!(true)), "additionalProperties"),
        (keyed(json!({"type": "integer"})), "additionalProperties"),
    ]
}

/// Tools that, as they are written, cost llama.cpp its grammar or worse.
pub fn hard_for_grammars() -> impl Iterator<Item = Tool> {
    let patterns = RESPELT.map(|(pattern, _)| pattern).into_iter().chain(DESCRIBED).map(matching);
    let schemas = patterns.chain(hard_keywords().into_iter().map(|(schema, _)| schema));
    let tools = schemas.enumerate().map(|(number, value)| echo(&format!("hard_{number}"), taking(value)));
    // The validator refuses some of them too.
    tools.filter(|tool| tool_core::Registry::builder().tool(tool.clone()).build().is_ok())
}

/// What becomes of an argument with the schema `value`.
fn sent(provider: Provider, server: Server, strict: bool, value: Value) -> Value {
    let export = Export::new(provider, [definition(&taking(value))], strict).target(server);
    declared(provider, &export).remove(0).schema["properties"]["value"].take()
}

#[test]
fn a_pattern_is_respelt_for_grammars_or_else_described() {
    let modes = [
        (OpenAiChat, true),
        (OpenAiResponses, false),
        (OpenAiResponses, true),
        (Anthropic, false),
        (Anthropic, true),
    ];
    for (provider, strict) in modes {
        let sent = |pattern| sent(provider, Server::Official, strict, matching(pattern));
        for (pattern, respelt) in RESPELT {
            assert_eq!(sent(pattern), matching(respelt), "{provider:?}");
        }
        for pattern in DESCRIBED {
            assert_eq!(sent(pattern), json!({"type": "string", "description": format!("Matches {pattern}")}));
        }
    }
    for wildcard in ["^a.+$", "^[^a]+$"] {
        assert_eq!(sent(Anthropic, Server::Official, true, matching(wildcard)), matching(wildcard));
        assert_eq!(sent(Anthropic, Server::LlamaCpp, true, matching(wildcard)).get("pattern"), None);
    }
    assert_eq!(sent(Anthropic, Server::LlamaCpp, true, matching(r"^a\.b$")), matching("^a[.]b$"));
}

#[test]
fn a_respelt_pattern_matches_the_same_strings() {
    let atoms =
        ["a", "-", "€", r"\.", r"\d", r"\W", r"[\d\-a]", "[^a.]", r"[+\--]", "(a|1-)", "(?:€1?)", r"\$"];
    let repeats = ["", "", "?", "*", "+?", "{2}", "{1,}", "{0,2}"];
    check(150, |source| {
        let mut pattern = String::from("^");
        for _ in 0..source.int_in_range(1..=3)? {
            pattern.extend([*source.choose(&atoms)?, *source.choose(&repeats)?]);
        }
        let original = matching(&format!("{pattern}$"));
        let exported = sent(Anthropic, Server::Official, false, original.clone());
        if exported.get("pattern").is_some() {
            let (before, after) = (validator(&original), validator(&exported));
            let pieces = ["", "a", "1", "-", "€", ".", "$", "aa", "1-"];
            for text in pieces.iter().flat_map(|first| pieces.map(|second| json!(format!("{first}{second}"))))
            {
                assert_eq!(before.is_valid(&text), after.is_valid(&text), "{text}: {original} as {exported}");
            }
        }
        Ok(())
    });
}

#[test]
fn what_breaks_a_grammar_is_no_keyword_on_the_apis_that_llama_serves() {
    for provider in [OpenAiChat, OpenAiResponses, Anthropic] {
        for (schema, keyword) in hard_keywords() {
            let sent = sent(provider, Server::Official, false, schema);
            assert_eq!(sent.get(keyword), None, "{provider:?}: {sent}");
        }
    }
    let long = json!({"type": "string", "maxLength": 2000});
    assert_eq!(
        sent(Anthropic, Server::Official, false, long.clone())["description"],
        "Maximum length: 2000."
    );
    assert_eq!(sent(Bedrock, Server::Official, false, long.clone()), long);
}

#[test]
fn gemini_gets_no_empty_enum_value_and_bedrock_no_ambiguous_class() {
    let names = json!({"type": "string", "enum": ["", "a"]});
    let described = json!({"type": "string", "description": r#"One of ["","a"]."#});
    assert_eq!(sent(Gemini, Server::Official, false, names), described);
    assert_eq!(sent(Bedrock, Server::Official, true, matching("^[0-9[]+$")).get("pattern"), None);
    assert_eq!(sent(Bedrock, Server::Official, true, matching(r"\d+")), matching(r"\d+"));
}

#[test]
fn ollama_is_told_in_words_what_it_would_drop() {
    let sent = |value| sent(OpenAiChat, Server::Ollama, false, value);
    assert_eq!(
        sent(json!({"type": "integer", "minimum": 0, "maximum": 120, "default": 30}))["description"],
        "At least 0. At most 120. Default: 30."
    );
    let map = sent(json!({"type": "object", "additionalProperties": {"type": "integer"}}));
    assert_eq!(map["description"], r#"Must also fit {"additionalProperties":{"type":"integer"}}."#);

    let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}});
    let mut list = taking(json!({"$ref": "#/$defs/Node"}));
    list["$defs"] = json!({"Node": node});
    list["description"] = json!("Give one list.");
    let tool = Export::new(OpenAiChat, [definition(&list)], false).target(Server::Ollama).tools().remove(0);
    assert!(tool["function"]["description"].as_str().unwrap().ends_with("Give one list."), "{tool}");
    assert_eq!(
        tool["function"]["parameters"]["properties"]["value"]["properties"]["next"],
        json!({"type": "object", "description": "Has the form of #/$defs/Node."})
    );
}

#[test]
fn the_zoo_has_only_keywords_that_ollama_keeps_and_nothing_is_strict() {
    let view = view(zoo::tools());
    let kept = ["type", "description", "enum", "items", "anyOf", "properties", "required", "$defs"];
    for provider in [OpenAiChat, OpenAiResponses, Anthropic] {
        let export = view.export_strict(provider).target(Server::Ollama);
        assert_eq!(export.tools(), view.export(provider).target(Server::Ollama).tools());
        assert_eq!(export.not_strict().len(), view.definitions().count());
        for tool in declared(provider, &export) {
            for (node, _) in nodes(&tool.schema, 0) {
                assert!(node.as_object().unwrap().keys().all(|keyword| kept.contains(&&**keyword)), "{node}");
            }
        }
        let back = export.target(Target::default());
        assert_eq!(back.tools(), view.export_strict(provider).tools());
        assert_eq!(back.not_strict(), view.export_strict(provider).not_strict());
    }
}

#[test]
fn a_target_is_saved_as_json() {
    let target = Target::new(Server::LlamaCpp).text_only();
    assert_eq!(json!(target), json!({"server": "llama-cpp", "text_only": true}));
    assert_eq!(serde_json::from_value::<Target>(json!(target)).unwrap(), target);
    assert_eq!(serde_json::from_str::<Target>("{}").unwrap(), Target::default());
}
