//! A file of tools. What loads can be compared, linted, exported and built, and saving it changes nothing.

#![no_main]

use std::sync::LazyLock;

use serde_json::json;
use tempfile::NamedTempFile;
use tool_core::provider::{Export, Provider};
use tool_core::{Context, Definition, Registry, Tool, review};
use tool_core_fuzz::{block_on, seed, zoo};

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::with_suffix(".json").unwrap());
static ZOO: LazyLock<Vec<Definition>> = LazyLock::new(|| zoo::tools().definitions());

fn seeds() -> impl Iterator<Item = String> {
    let forms = ZOO.iter().flat_map(|tool| [json!([tool]), json!({"tools": [tool.to_mcp()]})]);
    let snapshot = include_str!("../../tests/fixtures/snapshots-v1/create_order.snap");
    forms.map(|form| form.to_string()).chain([snapshot.to_owned()])
}

fn load(bytes: &[u8]) -> Result<Vec<Definition>, review::LoadError> {
    std::fs::write(FILE.path(), bytes).unwrap();
    review::load(FILE.path())
}

libfuzzer_sys::fuzz_target!(init: seed("tool-files", seeds()), |input: &[u8]| {
    let Ok(tools) = load(input) else { return };
    let Some(first) = tools.first() else { return };
    let saved = load(json!(tools).to_string().as_bytes()).unwrap();
    assert_eq!(review::diff(&tools, &saved).changes, review::diff(&tools, &tools).changes);
    let original: Vec<_> = ZOO.iter().filter(|tool| tool.name() == first.name()).cloned().collect();
    review::diff(&original, &tools).to_string();
    review::lint(&tools);
    Export::new(Provider::ALL[input.len() % Provider::ALL.len()], &tools, true).tools();
    let tool = Tool::dynamic("echo", "Echoes.", first.parameters().clone(), |arguments, _| async { Ok(arguments) });
    if let Ok(registry) = Registry::builder().tool(tool).build() {
        drop(block_on(registry.call("echo", r#"{"value": {"id": "1"}}"#, &Context::new())));
    }
});
