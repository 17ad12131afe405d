use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use tool_core::{CancellationToken, Context, Registry, agent_tool, tools};

use crate::support::{Logs, call, issues, registry};

/// Never ends.
#[agent_tool(read_only)]
async fn stall() {
    std::future::pending().await
}

/// Never ends, and changes something.
#[agent_tool(timeout = "5s")]
async fn refund(#[state] runs: &AtomicU32) {
    runs.fetch_add(1, Ordering::SeqCst);
    std::future::pending().await
}

fn stalling() -> (Registry, Arc<AtomicU32>) {
    let runs = Arc::new(AtomicU32::new(0));
    (Registry::builder().state(Arc::clone(&runs)).tools(tools![stall, refund]).build().unwrap(), runs)
}

#[tokio::test(start_paused = true)]
async fn a_stuck_tool_ends_at_its_deadline() {
    let (registry, _) = stalling();
    let early = || Context::new().deadline(Instant::now() + Duration::from_secs(2));
    for (tool, context, seconds, code, retryable) in [
        ("stall", early(), 2, "TIMEOUT", true),
        ("stall", Context::new(), 60, "TIMEOUT", true),
        ("refund", Context::new(), 5, "OUTCOME_UNKNOWN", false),
    ] {
        let start = Instant::now();
        let outcome = registry.call(tool, "", &context).await;
        assert_eq!((outcome.code(), outcome.error().unwrap().is_retryable()), (Some(code), retryable));
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_may_have_no_deadline() {
    /// Takes a day.
    #[agent_tool(timeout = "none")]
    async fn patient() {
        tokio::time::sleep(Duration::from_secs(86_400)).await;
    }
    assert!(call(tools![patient], "").await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn cancelling_ends_a_call_and_keeps_a_later_one_from_starting() {
    let (registry, runs) = stalling();
    let token = CancellationToken::new();
    let context = Context::new().cancellation(token.clone());
    let cancel = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        token.cancel();
    };
    let (read, write, ()) =
        tokio::join!(registry.call("stall", "", &context), registry.call("refund", "", &context), cancel);
    assert_eq!((read.code(), write.code()), (Some("CANCELLED"), Some("OUTCOME_UNKNOWN")));
    assert_eq!(registry.call("refund", "", &context).await.code(), Some("CANCELLED"));
    assert_eq!(runs.load(Ordering::SeqCst), 1);
}

#[tokio::test]
async fn a_panic_anywhere_in_a_call_is_contained() {
    #[derive(JsonSchema)]
    struct Bomb(#[expect(dead_code)] u8);
    impl<'de> Deserialize<'de> for Bomb {
        fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
            panic!("reading")
        }
    }
    impl Serialize for Bomb {
        fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            panic!("writing")
        }
    }

    /// Panics.
    #[agent_tool]
    async fn nth(i: usize, bomb: Option<Bomb>) -> Option<Bomb> {
        tokio::task::yield_now().await;
        [bomb, Some(Bomb(0))].into_iter().nth(i).unwrap()
    }

    /// Panics on the blocking pool.
    #[agent_tool]
    fn blocking() {
        panic!("blocking")
    }

    let registry = registry(tools![nth, blocking]);
    for (tool, arguments) in
        [("nth", r#"{"i":3}"#), ("nth", r#"{"i":1}"#), ("nth", r#"{"i":0,"bomb":1}"#), ("blocking", "")]
    {
        assert_eq!(registry.call(tool, arguments, &Context::new()).await.code(), Some("INTERNAL_ERROR"));
    }
    assert!(registry.call("nth", r#"{"i":0}"#, &Context::new()).await.is_ok());
}

#[tokio::test]
async fn plain_functions_do_not_stall_each_other() {
    /// Waits for the other call.
    #[agent_tool]
    fn meet(#[state] barrier: &Barrier) -> bool {
        barrier.wait().is_leader()
    }

    let registry = Registry::builder().state(Barrier::new(2)).tools(tools![meet]).build().unwrap();
    let context = Context::new();
    let (first, second) =
        tokio::join!(registry.call("meet", "", &context), registry.call("meet", "", &context));
    assert!(first.is_ok() && second.is_ok() && first.json() != second.json());
}

struct Tenant(&'static str);

/// Says who calls.
#[agent_tool(timeout = "9s")]
async fn whoami(#[context] context: &Context, #[context] tenant: &Tenant) -> String {
    format!(
        "{} {:?} {:?} {:?}",
        tenant.0,
        context.get_principal(),
        context.get_call_id(),
        context.time_left()
    )
}

#[tokio::test(start_paused = true)]
async fn context_comes_from_the_host_and_no_argument_can_set_it() {
    let registry = registry(tools![whoami]);
    let context = Context::new().principal("ann").call_id("c1").with(Tenant("acme"));
    let outcome = registry.call("whoami", "", &context).await;
    assert_eq!(outcome.to_value()["result"], r#"acme Some("ann") Some("c1") Some(9s)"#);
    let outcome = registry.call("whoami", r#"{"tenant":"other"}"#, &context).await;
    assert_eq!(issues(&outcome), ["tenant: is not a known key: none are allowed here"]);
}

#[tokio::test]
async fn a_missing_context_value_is_the_hosts_mistake() {
    let logs = Logs::capture();
    assert_eq!(call(tools![whoami], "").await.code(), Some("INTERNAL_ERROR"));
    assert!(logs.text().contains("Tenant"));
}
