//! Registries that share a Redis server, across processes, crashes and outages.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tool_core::{Next, Registry, RegistryBuilder, Tool};
use tool_core_tests::servers::{Certificates, Process, Redis, open_redis};

use crate::fixture::{Rig, SECOND, asking, deferring, keyed, verdict};
use crate::support::Logs;

/// Runs `test` again in a process of its own, where [`as_child`] gives a builder.
fn child(test: &str, server: &Redis) -> Process {
    Process::rerun(test, [("STORE_URL", &server.url())])
}

fn as_child() -> Option<RegistryBuilder> {
    std::env::var("STORE_URL").ok().map(|url| Registry::builder().store(open_redis(&url)))
}

fn sharing(server: &Redis, options: fn(Tool) -> Tool) -> Rig {
    Rig::on(deferring().store(server.store()), options)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs redis-server"]
async fn two_processes_with_one_key_run_once_and_all_get_the_result() {
    if let Some(builder) = as_child() {
        let rig = Rig::on(builder, keyed);
        println!("ready");
        std::io::stdin().read_line(&mut String::new()).unwrap();
        let outcomes = rig.crowd(500, json!({"seconds": 1})).await;
        let served = outcomes.iter().filter(|outcome| outcome.json() == r#"{"ok":true,"result":1}"#).count();
        return println!("report: {served} served, {} run", rig.runs());
    }
    let server = Redis::start();
    let test = "redis::two_processes_with_one_key_run_once_and_all_get_the_result";
    let mut children = [child(test, &server), child(test, &server)];
    assert!(children.iter_mut().all(|child| child.read_until("ready").is_some()));
    for child in &mut children {
        writeln!(child.0.stdin.as_mut().unwrap()).unwrap();
    }
    let mut reports = children.map(|mut child| child.read_until("report: ").unwrap());
    reports.sort();
    assert_eq!(reports, ["500 served, 0 run", "500 served, 1 run"]);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_killed_holder_never_leads_to_a_second_run() {
    let slow = json!({"seconds": 50});
    if let Some(builder) = as_child() {
        let rig = Rig::on(builder.key_lease(Duration::from_millis(300)), keyed);
        let announce = async {
            while rig.runs() == 0 {
                sleep(Duration::from_millis(5)).await;
            }
            println!("the tool has started");
        };
        let _ = tokio::join!(rig.call(slow), announce);
        return;
    }
    let server = Redis::start();
    let mut holder = child("redis::a_killed_holder_never_leads_to_a_second_run", &server);
    holder.read_until("the tool has started").unwrap();
    drop(holder);
    let rig = sharing(&server, keyed);
    for _ in 0..2 {
        let outcome = timeout(SECOND * 25, rig.call(slow.clone())).await.unwrap();
        assert_eq!((&*verdict(&outcome), rig.runs()), ("OUTCOME_UNKNOWN", 0));
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn nothing_guarded_runs_in_an_outage_and_nothing_is_forgotten_after_it() {
    let mut server = Redis::start();
    let (keys, limits) = (sharing(&server, keyed), sharing(&server, |tool| tool.rate_limit("2/day")));
    let (approvals, plain) = (sharing(&server, asking), sharing(&server, |tool| tool));
    let (used, open) = (approvals.defer().await, approvals.defer().await);
    for outcome in [keys.call(json!({})).await, limits.call(json!({})).await, approvals.approve(&used).await]
    {
        assert_eq!(verdict(&outcome), "OK");
    }

    server.kill();
    for outcome in [
        keys.call(json!({"key": "new"})).await,
        limits.call(json!({})).await,
        approvals.call(json!({})).await,
        approvals.approve(&open).await,
    ] {
        assert_eq!(verdict(&outcome), "INTERNAL_ERROR (retryable)");
    }
    assert_eq!([keys.runs(), limits.runs(), approvals.runs()], [1; 3]);
    assert_eq!(verdict(&plain.call(json!({})).await), "OK");

    assert!(server.launch());
    assert!(keys.call(json!({})).await.is_replayed());
    assert_eq!(keys.call(json!({"key": "new"})).await.to_value()["result"], 2);
    assert!(limits.call(json!({})).await.is_ok() && !limits.call(json!({})).await.is_ok());
    assert_eq!(verdict(&approvals.approve(&open).await), "OK");
    assert_eq!(verdict(&approvals.approve(&used).await), "CONFIRMATION_REQUIRED");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_result_from_during_an_outage_is_given_and_stored_later() {
    let mut server = Redis::start();
    let signals = Arc::new((Notify::new(), Notify::new()));
    let (ran, killed) = &*signals;
    let shared = Arc::clone(&signals);
    let builder = Registry::builder().store(server.store()).middleware(move |next: Next| {
        let signals = Arc::clone(&shared);
        async move {
            let outcome = next.run().await;
            signals.0.notify_one();
            signals.1.notified().await;
            outcome
        }
    });
    let rig = Rig::on(builder, keyed);
    let (outcome, ()) = tokio::join!(rig.call(json!({})), async {
        ran.notified().await;
        server.kill();
        killed.notify_one();
    });
    assert!(outcome.is_ok() && server.launch());
    let repeat = sharing(&server, keyed).call(json!({})).await;
    assert_eq!((repeat.json(), repeat.is_replayed()), (outcome.json(), true));
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_server_that_does_not_answer_is_given_up_on() {
    let server = Redis::start();
    assert_eq!(server.command(&["CLIENT", "PAUSE", "600000"]), "OK");
    let rig = Rig::on(Registry::builder().store(server.store().timeout(SECOND / 10)), keyed);
    let outcome = timeout(SECOND * 25, rig.call(json!({}))).await.unwrap();
    assert_eq!((&*verdict(&outcome), rig.runs()), ("INTERNAL_ERROR (retryable)", 0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs redis-server"]
async fn replicas_share_limits_and_approvals_within_a_namespace() {
    let server = Redis::start();
    let limited = |tool: Tool| tool.rate_limit("37/hour");
    let (one, two) = (sharing(&server, limited), sharing(&server, limited));
    tokio::join!(one.crowd(200, json!({})), two.crowd(200, json!({})));
    assert_eq!(one.runs() + two.runs(), 37);
    let apart = Rig::on(Registry::builder().store(server.store().namespace("other")), limited);
    assert_eq!(verdict(&apart.call(json!({})).await), "OK");

    let pending = sharing(&server, asking).defer().await;
    let (one, two) = (sharing(&server, asking), sharing(&server, asking));
    let _ = tokio::join!(one.approve(&pending), two.approve(&pending));
    assert_eq!(one.runs() + two.runs(), 1);
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_server_that_can_forget_serves_only_rate_limits_unless_the_risk_is_accepted() {
    let safe = ["--appendonly", "yes", "--appendfsync", "always"];
    for (settings, named) in [
        (vec![], "`appendonly`"),
        (safe[..2].to_vec(), "`appendfsync`"),
        ([&safe[..], &["--maxmemory-policy", "allkeys-lru"]].concat(), "`maxmemory-policy`"),
        ([&safe[..], &["--no-appendfsync-on-rewrite", "yes"]].concat(), "`no-appendfsync-on-rewrite`"),
        ([&safe[..], &["--rename-command", "CONFIG", ""]].concat(), "`CONFIG GET` does not show"),
    ] {
        let server = Redis::start_with(&settings);
        for options in [keyed, asking] {
            let (logs, rig) = (Logs::capture(), sharing(&server, options));
            assert_eq!(
                (&*verdict(&rig.call(json!({})).await), rig.runs()),
                ("INTERNAL_ERROR (retryable)", 0)
            );
            assert!(logs.text().contains(named), "{}", logs.text());
        }
        assert_eq!(verdict(&sharing(&server, |tool| tool.rate_limit("1/day")).call(json!({})).await), "OK");
        let accepting = Rig::on(Registry::builder().store(server.store().accept_data_loss()), keyed);
        assert_eq!(verdict(&accepting.call(json!({})).await), "OK");
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn the_settings_are_checked_again_on_each_new_connection() {
    let mut server = Redis::start_with(&["--appendonly", "yes"]);
    let rig = sharing(&server, keyed);
    assert!(!rig.call(json!({})).await.is_ok());
    server.command(&["CONFIG", "SET", "appendfsync", "always"]);
    assert_eq!(verdict(&rig.call(json!({})).await), "OK");
    server.kill();
    assert!(server.launch());
    for _ in 0..3 {
        assert_eq!(
            (&*verdict(&rig.call(json!({"key": "new"})).await), rig.runs()),
            ("INTERNAL_ERROR (retryable)", 1)
        );
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn keys_that_expire_together_are_swept_in_steps_and_take_no_room() {
    let server = Redis::start();
    let fill = "for n = 1, 5000 do redis.call('ZADD', KEYS[1], n, n) end";
    for set in ["tool-core:owned:all", "tool-core:owned:gone"] {
        server.command(&["EVAL", fill, "1", set]);
    }
    server.command(&["ZADD", "tool-core:owned:large", "5000", "tool-core:owned:gone"]);
    let rig = Rig::on(Registry::builder().store(server.store().capacity(10)), keyed);
    assert_eq!(verdict(&rig.call(json!({})).await), "OK");
    let after = [
        ["ZCARD", "tool-core:owned:all"],
        ["TTL", "tool-core:owned:all"],
        ["EXISTS", "tool-core:owned:gone"],
    ];
    assert_eq!(after.map(|command| server.command(&command)), ["4901", "-1", "0"]);
}

#[tokio::test]
#[ignore = "needs redis-server and openssl"]
async fn tls_checks_the_servers_certificate() {
    if let Some(builder) = as_child() {
        return println!("verdict: {}", verdict(&Rig::on(builder, keyed).call(json!({})).await));
    }
    let (own, stranger) = (Certificates::new(), Certificates::new());
    let (certificate, key) = (own.file("server.pem"), own.file("server.key"));
    let settings = "--appendonly yes --appendfsync always --port 0 --tls-port PORT --tls-auth-clients no";
    let files = ["--tls-cert-file", &certificate, "--tls-key-file", &key];
    let server = Redis::start_with(&settings.split(' ').chain(files).collect::<Vec<_>>());
    let url = server.url().replace("redis:", "rediss:");
    for (authority, expected) in [(own, "OK"), (stranger, "INTERNAL_ERROR (retryable)")] {
        let variables = [("STORE_URL", &*url), ("SSL_CERT_FILE", &authority.file("authority.pem"))];
        let mut client = Process::rerun("redis::tls_checks_the_servers_certificate", variables);
        assert_eq!(client.read_until("verdict: ").unwrap(), expected);
    }
}
