use std::collections::HashSet;
use std::process::Command;
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;
use tempfile::{TempDir, tempdir};
use tool_core::mcp::Import;
use tool_core::{Context, Registry};

use super::{build, names, plain, serve, tool};
use crate::import::{call, registry};
use crate::servers::soon;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/importing/server.sh");

pub(super) fn command(folder: &TempDir) -> Command {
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

#[tokio::test]
async fn a_child_that_never_answers_discovery_is_imported_before_rmcp_would_give_up() {
    for (reaction, starts) in [("ignores", 1), ("lingers", 2)] {
        let folder = tempdir().unwrap();
        let mut command = command(&folder);
        command.arg(reaction);
        // rmcp waits for 10 seconds.
        let registry = registry(Import::command("far", command).timeout(Duration::from_secs(9))).await;
        assert_eq!(call(&registry, "far_write", json!({})).await.code(), None);
        assert_eq!(lines(&folder, "starts").len(), starts);
    }
}

async fn until_exists(folder: &TempDir, file: &str) {
    soon(async {
        while !folder.path().join(file).exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

/// Lets an hour pass, in which no child gets any time.
pub(super) async fn pass_an_hour() {
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(3600)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_slow_server_without_initialize_is_imported() {
    let folder = tempdir().unwrap();
    let mut command = command(&folder);
    command.arg("dawdles");
    let import = Import::command("far", command).timeout(Duration::from_secs(7200));
    let (imported, ()) = tokio::join!(import.connect(), async {
        until_exists(&folder, "begun").await;
        pass_an_hour().await;
        std::fs::write(folder.path().join("may-finish"), "").unwrap();
    });
    assert_eq!(call(&build(imported.unwrap().tools), "far_write", json!({})).await.code(), None);
}

/// Starts a call that keeps the child busy, and gives up on it.
async fn abandon_work(registry: &Registry, folder: &TempDir) {
    let arguments = json!({"then": "work"});
    tokio::select! {
        outcome = call(registry, "far_write", arguments) => panic!("{outcome:?}"),
        () = until_exists(folder, "begun") => std::fs::remove_file(folder.path().join("begun")).unwrap(),
    }
    pass_an_hour().await;
}

#[tokio::test]
async fn a_child_is_not_replaced_while_a_caller_waits_for_its_long_call() {
    let folder = tempdir().unwrap();
    let (registry, context) = (registry(Import::command("far", command(&folder))).await, Context::new());
    let (long, later) = tokio::join!(registry.call("far_write", r#"{"then": "work"}"#, &context), async {
        until_exists(&folder, "begun").await;
        let impatient = Context::new().deadline(Instant::now() + Duration::from_millis(500));
        assert!(!registry.call("far_write", "{}", &impatient).await.is_ok());
        pass_an_hour().await;
        std::fs::write(folder.path().join("may-finish"), "").unwrap();
        call(&registry, "far_write", json!({})).await
    });
    // The first start was for `server/discover`.
    assert_eq!((long.code(), later.code(), lines(&folder, "starts").len()), (None, None, 2));
}

#[tokio::test]
async fn a_silent_child_is_replaced_but_may_finish_its_work() {
    let folder = tempdir().unwrap();
    let registry = registry(Import::command("far", command(&folder))).await;
    abandon_work(&registry, &folder).await;
    assert_eq!(call(&registry, "far_write", json!({})).await.code(), None);
    let starts = lines(&folder, "starts");
    assert_eq!(starts.len(), 3);
    pass_an_hour().await;
    std::fs::write(folder.path().join("may-finish"), "").unwrap();
    until_exists(&folder, "finished").await;
    soon(async { while is_running(&starts[1]).await {} }).await;
}

#[tokio::test]
async fn a_child_that_is_too_busy_to_list_its_tools_may_finish_its_work() {
    let folder = tempdir().unwrap();
    let imported = Import::command("far", command(&folder)).connect().await.unwrap();
    std::fs::write(folder.path().join("slow-list"), "").unwrap();
    let (checked, ()) = tokio::join!(imported.connection.check(), async {
        until_exists(&folder, "begun").await;
        pass_an_hour().await;
    });
    assert!(checked.is_err());
    let registry = build(imported.tools);
    assert_eq!(call(&registry, "far_write", json!({})).await.code(), None);
    pass_an_hour().await;
    std::fs::write(folder.path().join("may-finish"), "").unwrap();
    until_exists(&folder, "finished").await;
}

#[tokio::test]
async fn a_child_that_hangs_while_a_pin_is_checked_is_replaced() {
    let folder = tempdir().unwrap();
    let reviewed = Import::command("far", command(&folder)).connect().await.unwrap().tools.definitions();
    let registry = registry(Import::command("far", command(&folder)).pin(reviewed)).await;
    assert_eq!(call(&registry, "far_write", json!({"then": "announce"})).await.code(), None);
    std::fs::write(folder.path().join("slow-list"), "").unwrap();
    abandon_work(&registry, &folder).await;
    assert_eq!(call(&registry, "far_write", json!({})).await.code(), None);
}

#[tokio::test]
async fn silent_children_do_not_pile_up_or_outlive_the_connection() {
    let folder = tempdir().unwrap();
    let imported = Import::command("far", command(&folder)).connect().await.unwrap();
    let registry = build(imported.tools);
    for _ in 0..6 {
        abandon_work(&registry, &folder).await;
    }
    let starts = lines(&folder, "starts");
    soon(async { while is_running(&starts[1]).await {} }).await;
    assert!(is_running(&starts[2]).await);
    soon(imported.connection.close()).await;
    for pid in starts {
        assert!(!is_running(&pid).await);
    }
}

#[tokio::test]
async fn closing_ends_a_child_whose_input_is_full() {
    let folder = tempdir().unwrap();
    let imported = Import::command("far", command(&folder)).connect().await.unwrap();
    let registry = build(imported.tools);
    let (busy, blocked, ()) = tokio::join!(
        call(&registry, "far_write", json!({"then": "work"})),
        async {
            until_exists(&folder, "begun").await;
            call(&registry, "far_write", json!({"text": "a".repeat(200_000)})).await
        },
        async {
            until_exists(&folder, "begun").await;
            tokio::time::sleep(Duration::from_millis(200)).await;
            soon(imported.connection.close()).await;
        }
    );
    assert!(!busy.is_ok() && !blocked.is_ok());
    assert!(!is_running(&lines(&folder, "starts")[1]).await);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn through_deaths_and_stalls_no_write_repeats_and_service_resumes() {
    let folder = tempdir().unwrap();
    let registry = registry(Import::command("far", command(&folder)).timeout(Duration::from_secs(3))).await;
    let write = async |number: usize, then: &str, patience: Option<Duration>| {
        let mut context = Context::new();
        if let Some(patience) = patience {
            context = context.deadline(Instant::now() + patience);
        }
        soon(registry.call("far_write", &json!({"number": number, "then": then}).to_string(), &context)).await
    };
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[17; 32]);
    let (mut outcomes, mut is_hung) = (Vec::new(), false);
    for round in 0..250 {
        let fault = match random.random_range(0..30) {
            _ if round == 100 => "hang",
            0 | 1 => "die",
            2 => "ignore",
            3 => "be killed",
            _ => "answer",
        };
        // Only a call that the server may never answer has a deadline, so `soon` fails for any other that hangs.
        let patience = |then: &str| {
            if fault == "hang" || then == "ignore" {
                Some(Duration::from_millis(200))
            } else {
                is_hung.then_some(Duration::from_secs(4))
            }
        };
        let kill = async {
            if fault == "be killed" {
                let kill = format!("kill -KILL {}", lines(&folder, "starts").last().unwrap());
                tokio::process::Command::new("sh").args(["-c", &kill]).output().await.unwrap();
            }
        };
        let nth = |n: usize, then| write(round * 4 + n, then, patience(then));
        let (a, b, c, d, ()) =
            tokio::join!(nth(0, "answer"), nth(1, fault), nth(2, "answer"), nth(3, "answer"), kill);
        is_hung = fault == "hang" || is_hung && !a.is_ok();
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
