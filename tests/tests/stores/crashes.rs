//! Processes that share a database, and are killed at random moments. A file logs each real effect.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use tool_core::store::SqlStore;
use tool_core::{Decision, PendingApproval, Registry, RegistryBuilder, agent_tool, tools};
use tool_core_tests::servers::{Postgres, Process, Sqlite, open_sql};

use crate::fixture::{ann, deferring, keyed};

struct Folder(PathBuf);

/// Logs an effect.
#[agent_tool]
async fn act(key: String, #[state] Folder(folder): &Folder) -> String {
    let mut log = std::fs::File::options().create(true).append(true).open(folder.join("effects")).unwrap();
    log.write_all(format!("{key}\n").as_bytes()).unwrap();
    tokio::time::sleep(Duration::from_millis(2)).await;
    key
}

fn effects(folder: &Path) -> Vec<String> {
    std::fs::read_to_string(folder.join("effects")).unwrap_or_default().lines().map(str::to_owned).collect()
}

fn registry(builder: RegistryBuilder, folder: &Path) -> Registry {
    let tools = tools![act].map(keyed).and(tools![act].prefix("asking").map(|tool| tool.confirm("Act?")));
    builder.state(Folder(folder.to_owned())).tools(tools).build().unwrap()
}

/// Runs `test` again in a process of its own, where [`as_child`] gives the store's URL and the folder.
fn child(test: &str, url: &str, folder: &Path) -> Process {
    Process::rerun(
        &format!("crashes::{test}"),
        [("STORE_URL", url), ("STORE_FOLDER", folder.to_str().unwrap())],
    )
}

fn as_child() -> Option<(String, PathBuf)> {
    Some((std::env::var("STORE_URL").ok()?, std::env::var("STORE_FOLDER").ok()?.into()))
}

/// Gives up to 500 answers for 20 keys, once its parent says so.
async fn crowd(url: String, folder: PathBuf) {
    let registry = registry(Registry::builder().store(open_sql(&url).await), &folder);
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    let call = |number: u32| {
        let (registry, key) = (registry.clone(), (number % 20).to_string());
        async move {
            registry.call("act", &json!({"key": key}).to_string(), &ann()).await.to_value()["result"] == key
        }
    };
    let served = (0..500).map(call).collect::<JoinSet<_>>().join_all().await;
    println!("served: {}", served.into_iter().filter(|is_served| *is_served).count());
}

fn two_crowds(test: &str, url: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut children = [(); 2].map(|()| child(test, url, folder.path()));
    assert!(children.iter_mut().all(|child| child.read_until("ready").is_some()));
    for child in &mut children {
        writeln!(child.0.stdin.as_mut().unwrap()).unwrap();
    }
    assert_eq!(children.map(|mut child| child.read_until("served: ").unwrap()), ["500"; 2]);
    assert_eq!(effects(folder.path()).len(), 20);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_sqlite_a_thousand_calls_over_twenty_keys_make_twenty_runs() {
    let Some((url, folder)) = as_child() else {
        return two_crowds(
            "on_sqlite_a_thousand_calls_over_twenty_keys_make_twenty_runs",
            &Sqlite::new().url(),
        );
    };
    crowd(url, folder).await;
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_a_thousand_calls_over_twenty_keys_make_twenty_runs() {
    two_crowds("on_sqlite_a_thousand_calls_over_twenty_keys_make_twenty_runs", &Postgres::start().url());
}

/// Calls one key after another and answers one approval after another, starting a few before the last effect.
async fn work_until_killed(url: String, folder: PathBuf) {
    let store = loop {
        if let Ok(store) = SqlStore::connect(&url).await {
            break store;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    };
    let registry = registry(deferring().store(store).key_lease(Duration::from_millis(30)), &folder);
    let last =
        effects(&folder).iter().filter_map(|effect| effect[1..].parse::<u32>().ok()).max().unwrap_or(0);
    for number in last.saturating_sub(2).. {
        let arguments = |kind| json!({"key": format!("{kind}{number}")}).to_string();
        drop(registry.call("act", &arguments('k'), &ann()).await);
        let saved = folder.join(format!("approval-{number}"));
        if !saved.exists()
            && let Some(pending) = registry.call("asking_act", &arguments('a'), &ann()).await.pending()
        {
            // All processes answer the one approval that was saved first.
            let whole = tempfile::NamedTempFile::new_in(&folder).unwrap();
            std::fs::write(&whole, json!(pending).to_string()).unwrap();
            drop(whole.persist_noclobber(&saved));
        }
        if let Ok(saved) = std::fs::read_to_string(saved) {
            let pending: PendingApproval = serde_json::from_str(&saved).unwrap();
            drop(registry.resume(pending, Decision::Approve, &ann()).await);
        }
        if number == last {
            println!("caught up");
        }
    }
}

/// Kills one of two workers 200 times, and calls `kill_database` before every tenth.
fn kill_at_random(url: &str, mut kill_database: impl FnMut()) {
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        let mut worker = child("on_sqlite_no_kill_repeats_a_key_or_an_approval", url, folder.path());
        worker.read_until("caught up").unwrap();
        worker
    };
    let mut workers = [start(), start()];
    for kill in 0..200_u64 {
        // A seeded spread of moments. The workers' own timing adds the rest.
        std::thread::sleep(Duration::from_micros(kill.wrapping_mul(0x9e37_79b9_7f4a_7c15) % 30_000));
        if kill % 10 == 9 {
            kill_database();
        }
        let worker = &mut workers[kill as usize % 2];
        worker.0.kill().unwrap();
        *worker = start();
    }
    drop(workers);
    let (effects, mut seen) = (effects(folder.path()), HashSet::new());
    assert_eq!(effects.iter().find(|effect| !seen.insert(*effect)), None, "it ran twice");
    let count = |kind| effects.iter().filter(|effect| effect.starts_with(kind)).count();
    assert!(count('k') > 50 && count('a') > 50, "too little ran: {}", Value::from([count('k'), count('a')]));
}

#[tokio::test]
async fn on_sqlite_no_kill_repeats_a_key_or_an_approval() {
    let Some((url, folder)) = as_child() else { return kill_at_random(&Sqlite::new().url(), || {}) };
    work_until_killed(url, folder).await;
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_no_kill_repeats_a_key_or_an_approval() {
    let mut server = Postgres::start();
    kill_at_random(&server.url(), || {
        server.kill();
        server.launch();
    });
}
