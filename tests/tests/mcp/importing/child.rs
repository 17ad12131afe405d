use std::collections::HashSet;
use std::process::Command;
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;
use tempfile::{TempDir, tempdir};
use tool_core::Context;
use tool_core::mcp::Import;

use super::{build, names, plain, serve, tool};
use crate::import::{call, registry};
use crate::servers::soon;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/importing/server.sh");

fn command(folder: &TempDir) -> Command {
    let mut command = Command::new("sh");
    command.arg(SCRIPT).arg(folder.path());
    command
}

fn lines(folder: &TempDir, file: &str) -> Vec<String> {
    std::fs::read_to_string(folder.path().join(file)).unwrap().lines().map(str::to_owned).collect()
}

/// A process that has ended stays a zombie where nothing reaps orphans.
async fn is_running(pid: &str) -> bool {
    let probe = format!("kill -0 {pid} && ! grep -q zombie /proc/{pid}/status");
    tokio::process::Command::new("sh").args(["-c", &probe]).output().await.unwrap().status.success()
}

#[tokio::test]
async fn a_child_gets_only_harmless_variables_and_its_own() {
    let folder = tempdir().unwrap();
    let seen = async |import: Import| {
        import.connect().await.unwrap();
        let all = lines(&folder, "env");
        ["HOME=", "CARGO_PKG_NAME=", "OWN="].map(|name| all.iter().any(|line| line.starts_with(name)))
    };
    let (mut own, mut cleared) = (command(&folder), command(&folder));
    own.env("OWN", "1");
    cleared.env_clear();
    assert_eq!(seen(Import::command("far", own)).await, [true, false, true]);
    assert_eq!(seen(Import::command("far", cleared)).await, [false; 3]);
    assert_eq!(
        seen(Import::command("far", command(&folder)).inherit_environment()).await,
        [true, true, false]
    );
}

#[tokio::test]
async fn closing_leaves_no_process_and_starts_none() {
    let folder = tempdir().unwrap();
    let imported = Import::command("far", command(&folder)).connect().await.unwrap();
    let registry = build(imported.tools);
    assert_eq!(call(&registry, "far_write", json!({"then": "linger"})).await.code(), None);
    let (server, lingering) = (&lines(&folder, "starts")[1], &lines(&folder, "lingering")[0]);
    assert!(is_running(server).await && is_running(lingering).await);
    soon(imported.connection.close()).await;
    assert!(!is_running(server).await);
    soon(async { while is_running(lingering).await {} }).await;
    assert!(call(&registry, "far_write", json!({})).await.json().contains("did not run"));
    assert_eq!(lines(&folder, "starts").len(), 2);
}

#[tokio::test]
async fn a_child_that_cannot_start_is_tried_less_and_less_often() {
    let folder = tempdir().unwrap();
    let registry = registry(Import::command("far", command(&folder))).await;
    std::fs::write(folder.path().join("broken"), "").unwrap();
    assert_eq!(call(&registry, "far_write", json!({"then": "die"})).await.code(), Some("OUTCOME_UNKNOWN"));
    let mut wait = None;
    for _ in 0..20 {
        let outcome = call(&registry, "far_write", json!({})).await;
        assert!(outcome.json().contains("did not run"), "{outcome:?}");
        wait = outcome.error().unwrap().get_retry_after();
    }
    assert!(lines(&folder, "starts").len() < 10);
    std::fs::remove_file(folder.path().join("broken")).unwrap();
    tokio::time::sleep(wait.unwrap_or_default()).await;
    assert_eq!(call(&registry, "far_write", json!({})).await.code(), None);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn through_deaths_and_stalls_no_write_repeats_and_service_resumes() {
    let folder = tempdir().unwrap();
    let registry = registry(Import::command("far", command(&folder)).timeout(Duration::from_secs(3))).await;
    let write = async |number: usize, then: &str, patience: Duration| {
        let context = Context::new().deadline(Instant::now() + patience);
        soon(registry.call("far_write", &json!({"number": number, "then": then}).to_string(), &context)).await
    };
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[17; 32]);
    let mut outcomes = Vec::new();
    for round in 0..250 {
        let fault = match random.random_range(0..30) {
            _ if round == 100 => "hang",
            0 | 1 => "die",
            2 => "ignore",
            3 => "be killed",
            _ => "answer",
        };
        let patience = Duration::from_millis(if ["hang", "ignore"].contains(&fault) { 200 } else { 4000 });
        let kill = async {
            if fault == "be killed" {
                let kill = format!("kill -KILL {}", lines(&folder, "starts").last().unwrap());
                tokio::process::Command::new("sh").args(["-c", &kill]).output().await.unwrap();
            }
        };
        let nth = |n: usize, then| write(round * 4 + n, then, patience);
        let (a, b, c, d, ()) =
            tokio::join!(nth(0, "answer"), nth(1, fault), nth(2, "answer"), nth(3, "answer"), kill);
        outcomes.extend([a, b, c, d]);
    }
    let writes = lines(&folder, "writes");
    let written: HashSet<usize> = writes.iter().map(|number| number.parse().unwrap()).collect();
    assert_eq!(written.len(), writes.len(), "a write was repeated");
    for (number, outcome) in outcomes.iter().enumerate() {
        if outcome.code() != Some("OUTCOME_UNKNOWN") {
            assert_eq!(written.contains(&number), outcome.code().is_none(), "{number}: {outcome:?}");
        }
    }
    let served = outcomes[500..].iter().filter(|outcome| outcome.code().is_none()).count();
    assert!(served > 350 && lines(&folder, "starts").len() > 10, "{served} of the last 500 were served");
}

#[tokio::test]
async fn a_file_of_servers_imports_in_one_call() {
    let folder = tempdir().unwrap();
    let url = serve(|request, headers| {
        assert_eq!(headers["x-key"], "none");
        plain(request, &json!([tool("search")]))
    });
    let file = json!({"mcpServers": {
        "a.files": {"command": "sh", "args": [SCRIPT, folder.path()], "env": {"OWN": "<${CARGO_PKG_NAME}>"}},
        "b": {"type": "http", "url": url.await, "headers": {"X-Key": "${NO_SUCH_VARIABLE:-none}"}},
        "c": {"command": "${NO_SUCH_VARIABLE}"},
        "d": {"command": "sh", "disabled": true},
    }});
    let all = Import::connect_all(&file.to_string(), Import::trust_hints).await.unwrap();
    let [Ok(files), Ok(wiki), Err(unset)] = &all[..] else { panic!("{all:?}") };
    assert_eq!([names(&files.tools), names(&wiki.tools)], [["a_files_write"], ["b_search"]]);
    assert!(lines(&folder, "env").contains(&"OWN=<tool-core-tests>".to_owned()));
    assert!(unset.to_string().contains("`NO_SUCH_VARIABLE` is not set"), "{unset}");
    assert!(Import::connect_all("{}", |import| import).await.is_err());

    let mistyped = json!({"mcpServers": {"a": {"command": "sh", "args": "--token hunter2"}}});
    let refusal = format!("{:?}", Import::connect_all(&mistyped.to_string(), |import| import).await);
    assert!(refusal.contains("a list of strings") && !refusal.contains("hunter2"), "{refusal}");
}
