//! The zoo in every dialect.

use serde_json::json;
use tool_core::provider::{Export, Provider};
use tool_core_tests::zoo;

use crate::rules::assert_accepted;
use crate::script::{declared, exports, view};

/// One line for each tool: its schema, or why it is not strict.
pub fn lines(provider: Provider, export: &Export) -> String {
    let line = |tool: crate::script::Declared| match export
        .not_strict()
        .iter()
        .find(|loose| loose.tool == tool.name)
    {
        Some(loose) => format!("{}: NOT STRICT: {}\n", tool.name, loose.reason),
        None => format!("{}: {}\n", tool.name, tool.schema),
    };
    declared(provider, export).into_iter().map(line).collect()
}

#[test]
fn the_zoo_in_every_dialect() {
    // One tool at a time, so that none is hidden by a request's budget.
    let definitions = zoo::tools().definitions();
    let all = |provider, strict| -> String {
        definitions.iter().map(|tool| lines(provider, &Export::new(provider, [tool], strict))).collect()
    };
    for (name, provider, strict, twin) in [
        ("openai", Provider::OpenAiResponses, false, (Provider::OpenAiChat, false)),
        ("openai_strict", Provider::OpenAiResponses, true, (Provider::OpenAiChat, true)),
        ("anthropic", Provider::Anthropic, false, (Provider::Bedrock, false)),
        ("anthropic_strict", Provider::Anthropic, true, (Provider::Bedrock, true)),
        ("gemini", Provider::Gemini, false, (Provider::Gemini, true)),
    ] {
        insta::assert_snapshot!(name, all(provider, strict));
        assert_eq!(all(twin.0, twin.1), all(provider, strict), "{twin:?}");
    }
}

#[test]
fn every_provider_accepts_the_zoo() {
    assert_accepted(&view(zoo::tools()));
    zoo::tools().into_iter().for_each(|tool| assert_accepted(&view([tool])));
}

#[test]
fn the_same_tools_give_the_same_bytes() {
    let (first, second) = (view(zoo::tools()), view(zoo::tools()));
    // An earlier export of fewer tools must leave no trace.
    exports(&second.clone().names(["sets", "nested"])).for_each(drop);
    for ((provider, strict, export), (.., again)) in exports(&first).zip(exports(&second)) {
        let bytes = |export: &Export| json!(export.tools()).to_string();
        assert_eq!(bytes(&export), bytes(&again));
        assert_eq!(bytes(&export), bytes(&Export::new(provider, zoo::tools().definitions(), strict)));
    }
}
