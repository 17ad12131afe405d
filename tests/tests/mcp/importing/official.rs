//! The official servers, which `npm ci --prefix tests/interop` installs.

use std::process::Command;

use rmcp::model::{ElicitResult, ElicitationAction};
use serde_json::json;
use tool_core::mcp::Import;
use tool_core::{Block, Context};

use super::{Shared, build};
use crate::import::{call, registry};
use crate::outside::{interop, node};

pub(super) fn script(server: &str) -> std::path::PathBuf {
    interop(&format!("node_modules/@modelcontextprotocol/server-{server}/dist/index.js"))
}

fn command(server: &str) -> Command {
    let mut command = Command::new(node());
    command.arg(script(server));
    command
}

#[tokio::test]
#[ignore = "needs the official servers"]
async fn the_everything_server_asks_questions_and_reports_progress() {
    let questions = Shared::<u32>::default();
    let counted = questions.clone();
    let import = Import::command("far", command("everything")).on_question(move |_| {
        *counted.lock().unwrap() += 1;
        std::future::ready(ElicitResult::new(ElicitationAction::Decline))
    });
    let imported = import.connect().await.unwrap();
    assert!(imported.skipped.iter().all(|tool| tool.reason.contains("task")), "{:?}", imported.skipped);
    // It adds some tools only once it knows what the client can do.
    let update = imported.connection.check().await.unwrap();
    let registry = build(update.map_or(imported.tools, |update| update.accept()));

    assert_eq!(call(&registry, "far_trigger-elicitation-request", json!({})).await.code(), None);
    assert_eq!(*questions.lock().unwrap(), 1);
    let steps = Shared::<Vec<f64>>::default();
    let heard = steps.clone();
    let context = Context::new().on_progress(move |progress| heard.lock().unwrap().push(progress.done));
    let long =
        registry.call("far_trigger-long-running-operation", r#"{"duration": 1, "steps": 3}"#, &context).await;
    assert_eq!((long.code(), &steps.lock().unwrap()[..]), (None, &[1.0, 2.0, 3.0][..]));
}

#[tokio::test]
#[ignore = "needs the official servers"]
async fn the_filesystem_server_gives_large_files_and_gets_no_misspelt_dry_run() {
    let folder = tempfile::tempdir().unwrap();
    let (notes, picture) = (folder.path().join("notes.txt"), folder.path().join("picture.png"));
    let text = format!("first\n{}last", "a line\n".repeat(50_000));
    std::fs::write(&notes, &text).unwrap();
    std::fs::write(&picture, vec![7; 270_000]).unwrap();
    let mut command = command("filesystem");
    command.arg(folder.path());
    let registry = registry(Import::command("far", command)).await;

    let edit = json!({"path": notes, "edits": [{"oldText": "first", "newText": "1st"}], "dry_run": true});
    assert_eq!(call(&registry, "far_edit_file", edit).await.code(), Some("VALIDATION_ERROR"));
    assert_eq!(std::fs::read_to_string(&notes).unwrap(), text);
    let read = call(&registry, "far_read_text_file", json!({"path": notes})).await;
    assert!(["first", "bytes left out", "last"].iter().all(|part| read.json().contains(part)));
    let seen = call(&registry, "far_read_media_file", json!({"path": picture})).await;
    assert_eq!(seen.content().unwrap().blocks().iter().find_map(Block::media).unwrap().size(), 270_000);
}
