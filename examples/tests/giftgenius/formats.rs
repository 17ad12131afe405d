//! `list` in each provider's format.

use serde_json::json;
use tool_core::Definition;
use tool_core::provider::{Export, Provider};

use crate::command_line::run;

#[test]
fn list_prints_each_export_and_load_reads_it_back() {
    let tools = giftgenius::tools().definitions();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tools.json");
    for (&provider, strict) in Provider::ALL.iter().flat_map(|provider| [(provider, false), (provider, true)])
    {
        let format = json!(provider);
        let mut arguments = vec!["list", "--format", format.as_str().unwrap()];
        arguments.extend(strict.then_some("--strict"));
        let (listed, export) = (run(&arguments), Export::new(provider, &tools, strict));
        assert_eq!((listed.code, listed.json()), (0, json!(export.tools())), "{arguments:?}");
        assert_eq!(listed.stderr.lines().count(), export.not_strict().len());

        std::fs::write(&file, &listed.stdout).unwrap();
        let loaded = tool_core::review::load(&file).unwrap();
        let outline = |tool: &Definition| {
            let names = tool.parameters()["properties"].as_object().unwrap().keys().cloned();
            (
                tool.name().to_owned(),
                tool.description().to_owned(),
                std::collections::BTreeSet::from_iter(names),
            )
        };
        assert!(loaded.iter().map(outline).eq(tools.iter().map(outline)), "{arguments:?}");
    }
}

#[test]
fn strict_needs_a_provider() {
    let refused = run(&["list", "--format", "mcp", "--strict"]);
    assert!(refused.code != 0 && refused.stderr.contains("--strict needs a provider's format"));
}
