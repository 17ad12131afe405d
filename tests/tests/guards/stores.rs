//! What every store must do. The clock is real for Redis, so each case only assumes that enough time has
//! passed, never that little has.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tool_core::store::{Claim, Claimed, Id, MemoryStore, Store, Update, Window};

use crate::fixture::{DAY, SECOND};
use crate::server::Server;

const CAPACITY: usize = 90;
const BRIEF: Duration = Duration::from_millis(20);

type Shared = Arc<dyn Store>;

macro_rules! suite {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use super::*;

            #[tokio::test(start_paused = true)]
            async fn memory() {
                $case(Arc::new(MemoryStore::with_capacity(CAPACITY))).await;
            }

            #[tokio::test]
            #[ignore = "needs redis-server"]
            async fn redis() {
                let server = Server::start();
                $case(Arc::new(server.store().capacity(CAPACITY))).await;
            }
        }
    )*};
}

suite![
    a_key_is_won_once_and_wakes_its_waiters,
    only_the_holder_changes_a_key,
    a_lapsed_lease_frees_only_a_key_that_had_not_started,
    an_expired_key_is_free_and_takes_no_room,
    a_full_store_refuses_the_greedy_principal_first,
    windows_count_together_or_not_at_all,
    a_window_slides,
    an_approval_is_spent_once,
];

fn bid(owner: &str, key: &str, arguments: &str) -> Claim {
    Claim::new(Id::of([owner, key]), Id::of([owner]), Id::of([arguments]), DAY, DAY)
}

fn window(name: &str, limit: &str) -> Window {
    Window::new(Id::of([name]), limit.parse().unwrap())
}

async fn answer(store: &Shared, claim: &Claim) -> String {
    format!("{:?}", store.claim(claim).await.unwrap())
}

/// How many of 100 concurrent tries succeed.
async fn successes<Fut>(store: &Shared, attempt: fn(Shared) -> Fut) -> usize
where
    Fut: Future<Output = bool> + Send + 'static,
{
    let tasks: JoinSet<bool> = (0..100).map(|_| attempt(Arc::clone(store))).collect();
    tasks.join_all().await.into_iter().filter(|won| *won).count()
}

async fn a_key_is_won_once_and_wakes_its_waiters(store: Shared) {
    assert_eq!(
        successes(&store, |store| async move { answer(&store, &bid("bob", "k", "x")).await == "Won" }).await,
        1
    );
    let (holder, waiter, other) = (bid("ann", "k", "x"), bid("ann", "k", "x"), bid("ann", "k", "y"));
    assert_eq!(answer(&store, &holder).await, "Won");
    assert_eq!(answer(&store, &other).await, "Conflict");
    let Claimed::Busy(changed) = store.claim(&waiter).await.unwrap() else { panic!("the key is held") };
    assert!(store.update(&holder, Update::Finish("é\0\r\n")).await.unwrap());
    timeout(SECOND * 30, changed).await.unwrap();
    assert_eq!(answer(&store, &waiter).await, "Done(é\0\r\n)");
    assert_eq!(answer(&store, &other).await, "Conflict");
}

async fn only_the_holder_changes_a_key(store: Shared) {
    let (first, second) = (bid("ann", "k", "x"), bid("ann", "k", "y"));
    assert_eq!(answer(&store, &first).await, "Won");
    assert!(store.update(&first, Update::Release).await.unwrap());
    assert_eq!(answer(&store, &second).await, "Won");
    let updates = [Update::Renew, Update::Start, Update::Finish("stale"), Update::Release];
    for update in updates {
        assert!(!store.update(&first, update).await.unwrap(), "{update:?}");
    }
    assert!(store.update(&second, Update::Finish("final")).await.unwrap());
    for update in updates {
        assert!(!store.update(&second, update).await.unwrap(), "{update:?}");
    }
    assert_eq!(answer(&store, &second).await, "Done(final)");
}

async fn a_lapsed_lease_frees_only_a_key_that_had_not_started(store: Shared) {
    let [idle, started, mut renewed] = ["idle", "started", "renewed"].map(|key| {
        let mut claim = bid("ann", key, "x");
        claim.lease = BRIEF;
        claim
    });
    for claim in [&idle, &started, &renewed] {
        assert_eq!(answer(&store, claim).await, "Won");
    }
    renewed.lease = DAY;
    assert!(store.update(&started, Update::Start).await.unwrap());
    assert!(store.update(&started, Update::Renew).await.unwrap());
    assert!(store.update(&renewed, Update::Renew).await.unwrap());
    sleep(BRIEF * 2).await;
    assert_eq!(answer(&store, &bid("ann", "idle", "y")).await, "Won");
    assert!(!store.update(&idle, Update::Start).await.unwrap());
    assert_eq!(answer(&store, &bid("ann", "renewed", "x")).await, "Busy");
    assert_eq!(answer(&store, &bid("ann", "started", "x")).await, "Abandoned");
    // A holder that was only slow can still report.
    assert!(store.update(&started, Update::Finish("late")).await.unwrap());
    assert_eq!(answer(&store, &bid("ann", "started", "x")).await, "Done(late)");
}

async fn an_expired_key_is_free_and_takes_no_room(store: Shared) {
    for round in 0..3 {
        for key in 0..CAPACITY / 2 {
            let mut claim = bid("ann", &(key + round * 40).to_string(), &round.to_string());
            claim.keep = BRIEF;
            assert_eq!(answer(&store, &claim).await, "Won");
            assert!(store.update(&claim, Update::Finish("")).await.unwrap());
        }
        sleep(BRIEF * 2).await;
    }
}

async fn a_full_store_refuses_the_greedy_principal_first(store: Shared) {
    let mut won = [0, 0];
    for key in 0..CAPACITY {
        won[0] += usize::from(answer(&store, &bid("greedy", &key.to_string(), "x")).await == "Won");
    }
    for owner in 0..CAPACITY {
        won[1] += usize::from(answer(&store, &bid(&owner.to_string(), "k", "x")).await == "Won");
    }
    assert_eq!(won, [80, 10]);
    assert_eq!(answer(&store, &bid("late", "k", "x")).await, "Full");
    for key in 0..80 {
        assert_eq!(answer(&store, &bid("greedy", &key.to_string(), "x")).await, "Busy");
    }
}

async fn windows_count_together_or_not_at_all(store: Shared) {
    let (wide, narrow) = (window("wide", "8/hour"), window("narrow", "7/day"));
    assert_eq!(store.admit(&[wide, narrow], false).await.unwrap(), None);
    let both = |store: Shared| async move {
        store.admit(&[window("wide", "8/hour"), window("narrow", "7/day")], true).await.unwrap().is_none()
    };
    assert_eq!(successes(&store, both).await, 7);
    assert_eq!(store.admit(&[wide], true).await.unwrap(), None);
    assert!(store.admit(&[wide], true).await.unwrap().is_some());
    let wait = store.admit(&[narrow, wide], false).await.unwrap().unwrap();
    assert!(DAY / 2 < wait && wait <= DAY, "{wait:?}");
}

async fn a_window_slides(store: Shared) {
    let mut brief = window("brief", "2/second");
    brief.length = BRIEF * 5;
    let opened = tokio::time::Instant::now();
    for _ in 0..7 {
        while let Some(wait) = store.admit(&[brief], true).await.unwrap() {
            assert!(wait <= brief.length);
            sleep(wait).await;
        }
    }
    assert!(opened.elapsed() >= brief.length * 3);
}

async fn an_approval_is_spent_once(store: Shared) {
    assert_eq!(
        successes(&store, |store| async move { store.spend(Id::of(["a"]), DAY).await.unwrap() }).await,
        1
    );
    let before = store.notary().await.unwrap();
    for _ in 0..2 {
        assert!(store.spend(Id::of(["b"]), BRIEF).await.unwrap());
        sleep(BRIEF * 2).await;
    }
    let after = store.notary().await.unwrap();
    assert!(before.secret.len() >= 32 && before.secret == after.secret && before.now < after.now);
}

#[test]
fn a_stores_error_converts_to_any_boxed_error() {
    fn open(url: &str) -> Result<tool_core::store::RedisStore, Box<dyn std::error::Error>> {
        Ok(tool_core::store::RedisStore::new(url)?)
    }
    assert!(open("mysql://ann:hunter2@host").is_err_and(|error| !format!("{error:?}").contains("hunter2")));
}
