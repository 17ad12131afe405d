//! Calls every tool of a server twice, with the official TypeScript client and through an import, and compares.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::{Value, json};
use tool_core::Outcome;
use tool_core::json::items;
use tool_core::mcp::Import;

use super::build;
use super::official::script;
use crate::import::call;
use crate::outside::{Outside, interop, node};

/// These tools' results hold the time of day.
const TIMED: &[&str] = &["get-resource-reference", "get_file_info"];

/// `calls` are pairs of a name and arguments. `reset` runs before each client, to give both the same files.
async fn compare(command_line: Value, calls: Value, reset: impl Fn()) {
    let calls: Vec<_> = items(&calls)
        .iter()
        .map(|pair| json!({"name": pair[0], "arguments": pair[1], "answer": "decline"}))
        .collect();
    reset();
    let official = Outside::TypeScript.report(&command_line, &calls);
    let called: BTreeSet<_> = calls.iter().filter_map(|made| made["name"].as_str()).collect();
    assert_eq!(called, tool_core::json::strings(&official["tools"]).collect(), "each tool is called");
    assert_eq!(items(&official["results"]).len(), calls.len());

    reset();
    let words: Vec<_> = tool_core::json::strings(&command_line).collect();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]);
    let import =
        Import::command("", command).on_question(async |_| ElicitResult::new(ElicitationAction::Decline));
    let imported = import.connect().await.unwrap();
    // A server may add tools once it knows what the client can do.
    let update = imported.connection.check().await.unwrap();
    let registry = build(update.map_or(imported.tools, |update| update.accept()));

    for (made, theirs) in calls.iter().zip(items(&official["results"])) {
        let name = made["name"].as_str().unwrap();
        if theirs.get("protocol_error").is_some() {
            // The official client refuses a tool that needs a task, too.
            assert!(theirs["message"].as_str().unwrap().contains("task"), "{theirs}");
            assert!(registry.definition(name).is_none());
            continue;
        }
        let ours = call(&registry, name, made["arguments"].clone()).await;
        assert_eq!(ours.code(), theirs["code"].as_str(), "{name}: {ours:?}");
        let missing = missing(&ours, theirs, TIMED.contains(&name));
        assert!(missing.is_empty(), "{name} lacks {missing:#?}: {ours:?}");
    }
    imported.connection.close().await;
}

/// The parts of the official client's result that the model does not get. What is labelled as for the user alone
/// must reach the host instead.
fn missing(ours: &Outcome, theirs: &Value, ignores_digits: bool) -> Vec<Value> {
    let (for_model, for_host) = match ours.content() {
        Some(content) => (json!(content.blocks_for_model().collect::<Vec<_>>()), json!(content.blocks())),
        None => (ours.to_value(), Value::Null),
    };
    let mut missing = Vec::new();
    let mut expect = |place: &Value, part: &Value| {
        let is_found =
            if ignores_digits { holds(&undated(place), &undated(part)) } else { holds(place, part) };
        missing.extend((!is_found).then(|| part.clone()));
    };
    for block in items(&theirs["content"]) {
        let place = if block["annotations"]["audience"] == json!(["user"]) { &for_host } else { &for_model };
        for (field, part) in block.get("resource").unwrap_or(block).as_object().unwrap() {
            if !["type", "annotations"].contains(&field.as_str()) {
                expect(place, part);
            }
        }
    }
    // Media in the structured content only repeats a block, which has been looked for.
    if let Some(structured) = theirs.get("structured").filter(|value| value["content"] != theirs["content"]) {
        expect(&for_model, structured);
    }
    missing
}

/// Whether `part` is `value` or is inside it. A text that is JSON also counts as its value.
fn holds(value: &Value, part: &Value) -> bool {
    let parsed = |text: &Value| serde_json::from_str::<Value>(text.as_str()?).ok();
    if value == part || parsed(part).as_ref() == Some(value) {
        return true;
    }
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, part)),
        Value::Object(members) => members.values().any(|member| holds(member, part)),
        other => parsed(other).is_some_and(|inner| holds(&inner, part)),
    }
}

fn undated(value: &Value) -> Value {
    match value {
        Value::String(text) => text.replace(|c: char| c.is_ascii_digit(), "").replace("PM", "AM").into(),
        Value::Array(items) => items.iter().map(undated).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name.clone(), undated(member))).collect()
        }
        other => other.clone(),
    }
}

fn empty(folder: &Path) {
    std::fs::remove_dir_all(folder).unwrap();
    std::fs::create_dir(folder).unwrap();
}

#[test]
fn the_comparison_sees_what_is_missing() {
    let theirs = json!({"content": [{"type": "text", "text": "Only 1 of 9"}], "structured": {"rows": [1]}});
    assert_eq!(missing(&Outcome::ok([json!({"rows": [1]})]), &theirs, false), ["Only 1 of 9"]);
    assert_eq!(missing(&Outcome::ok("Only 1 of 9"), &theirs, false), [json!({"rows": [1]})]);
}

#[tokio::test]
#[ignore = "needs the official servers"]
async fn nothing_of_the_everything_server_is_missing() {
    // Without `data`, this tool would fetch a file from the internet.
    let gzip = |kind| json!({"name": "hi.gz", "data": "data:text/plain,Hi", "outputType": kind});
    let calls = json!([
        ["echo", {"message": "Hi ⛵"}],
        ["get-annotated-message", {"messageType": "error", "includeImage": true}],
        ["get-annotated-message", {"messageType": "success"}],
        ["get-annotated-message", {"messageType": "debug"}],
        ["get-env", {}],
        ["get-resource-links", {"count": 3}],
        ["get-resource-reference", {}],
        ["get-structured-content", {"location": "Chicago"}],
        ["get-sum", {"a": 2, "b": 0.5}],
        ["get-tiny-image", {}],
        ["gzip-file-as-resource", gzip("resource")],
        ["gzip-file-as-resource", gzip("resourceLink")],
        ["trigger-long-running-operation", {"duration": 0.1, "steps": 2}],
        ["trigger-elicitation-request", {}],
        ["simulate-research-query", {"topic": "boats"}],
        // Each is switched off again, so that the server can exit.
        ["toggle-simulated-logging", {}],
        ["toggle-simulated-logging", {}],
        ["toggle-subscriber-updates", {}],
        ["toggle-subscriber-updates", {}],
    ]);
    compare(json!(["env", "-i", "ONLY=this", node().to_str(), script("everything")]), calls, || ()).await;
}

#[tokio::test]
#[ignore = "needs the official servers"]
async fn nothing_of_the_filesystem_server_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let (notes, moved) = (root.join("notes.txt"), root.join("old/notes.txt"));
    let edits = json!([{"oldText": "first", "newText": "1st"}]);
    let calls = json!([
        ["list_allowed_directories", {}],
        ["write_file", {"path": notes, "content": "first\r\nsecond ⛵\n"}],
        ["read_file", {"path": notes}],
        ["read_text_file", {"path": notes, "head": 1}],
        ["read_text_file", {"path": root.join("missing.txt")}],
        ["read_media_file", {"path": root.join("picture.png")}],
        ["read_multiple_files", {"paths": [notes, root.join("missing.txt")]}],
        ["edit_file", {"path": notes, "edits": edits, "dryRun": true}],
        ["edit_file", {"path": notes, "edits": edits}],
        ["create_directory", {"path": root.join("old")}],
        ["move_file", {"source": notes, "destination": moved}],
        ["list_directory", {"path": root}],
        ["list_directory_with_sizes", {"path": root}],
        ["directory_tree", {"path": root}],
        ["search_files", {"path": root, "pattern": "**/*.txt"}],
        ["get_file_info", {"path": moved}],
    ]);
    let reset = || {
        empty(root);
        std::fs::write(root.join("picture.png"), [7; 300]).unwrap();
    };
    compare(json!([node().to_str(), script("filesystem"), root]), calls, reset).await;
}

#[tokio::test]
#[ignore = "needs the official servers"]
async fn nothing_of_the_memory_server_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let boat = |name| json!({"name": name, "entityType": "boat", "observations": ["red"]});
    let relations = json!({"relations": [{"from": "Ada", "to": "Bo", "relationType": "tows"}]});
    let calls = json!([
        ["create_entities", {"entities": [boat("Ada"), boat("Bo")]}],
        ["create_relations", relations],
        ["add_observations", {"observations": [{"entityName": "Ada", "contents": ["fast"]}]}],
        ["add_observations", {"observations": [{"entityName": "Cy", "contents": ["lost"]}]}],
        ["search_nodes", {"query": "fast"}],
        ["open_nodes", {"names": ["Ada", "Bo"]}],
        ["delete_observations", {"deletions": [{"entityName": "Ada", "observations": ["red"]}]}],
        ["delete_relations", relations],
        ["delete_entities", {"entityNames": ["Bo"]}],
        ["read_graph", {}],
    ]);
    let file = format!("MEMORY_FILE_PATH={}", folder.path().join("memory.jsonl").display());
    compare(json!(["env", file, node().to_str(), script("memory")]), calls, || empty(folder.path())).await;
}

#[tokio::test]
#[ignore = "needs a Python with mcp 1.9.0, named by INTEROP_OLD_PYTHON"]
async fn nothing_of_an_old_python_server_is_missing() {
    let python = std::env::var("INTEROP_OLD_PYTHON").expect("INTEROP_OLD_PYTHON is set");
    let calls = json!([
        ["add", {"a": 2, "b": 3}],
        ["list_boats", {}],
        ["book", {"boat": {"name": "Ada", "metres": 7.5}, "start": "2026-01-31T09:30:00"}],
        ["draw", {}],
        ["refuse", {}],
    ]);
    compare(json!([python, interop("old_mcp_server.py")]), calls, || ()).await;
}
