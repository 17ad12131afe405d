//! The tests that every [`Store`] must pass. Each panics at the first rule that is broken.
//!
//! They only assume that enough time has passed, never that little has, so they suit a real clock on a busy machine.
//!
//! ```
//! use tool_core::store::{MemoryStore, suite};
//!
//! # #[tokio::main] async fn main() {
//! suite::run(&MemoryStore::default()).await;
//! suite::run_capacity(&MemoryStore::with_capacity(suite::CAPACITY)).await;
//! # }
//! ```

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::{Claim, Claimed, Id, Store, Update, Window};

/// The number of keys that [`run_capacity`] expects its store to hold.
pub const CAPACITY: usize = 90;

const BRIEF: Duration = Duration::from_millis(20);
const DAY: Duration = Duration::from_secs(86_400);

/// Checks keys, leases, rate windows and approvals on an empty store.
pub async fn run(store: &dyn Store) {
    a_key_is_won_once_and_wakes_its_waiters(store).await;
    only_the_holder_changes_a_key(store).await;
    a_started_key_can_be_released_or_given_up(store).await;
    a_record_is_kept_whole_and_for_any_time(store).await;
    a_lapsed_lease_frees_only_a_key_that_had_not_started(store).await;
    an_expired_key_is_free_and_takes_no_room(store).await;
    windows_count_together_or_not_at_all(store).await;
    a_window_slides(store).await;
    a_short_window_does_not_erase_a_long_one(store).await;
    an_approval_is_spent_once(store).await;
}

/// Checks an empty store that has room for [`CAPACITY`] keys: a greedy principal is refused first, no live key makes
/// room, and expired keys take none. A store that only its disk limits has no need of this.
pub async fn run_capacity(store: &dyn Store) {
    an_expired_key_is_free_and_takes_no_room(store).await;
    a_full_store_refuses_the_greedy_principal_first(store).await;
}

fn bid(owner: &str, key: &str, arguments: &str) -> Claim {
    Claim::new(Id::of([owner, key]), Id::of([owner]), Id::of([arguments]), DAY, DAY)
}

fn window(name: &str, limit: &str) -> Window {
    Window::new(Id::of([name]), limit.parse().unwrap())
}

async fn answer(store: &dyn Store, claim: &Claim) -> String {
    format!("{:?}", store.claim(claim).await.unwrap())
}

/// How many of 100 concurrent tries succeed.
async fn successes<Fut: Future<Output = bool>>(attempt: impl Fn() -> Fut) -> usize {
    join_all((0..100).map(|_| attempt())).await.into_iter().filter(|won| *won).count()
}

async fn a_key_is_won_once_and_wakes_its_waiters(store: &dyn Store) {
    assert_eq!(successes(|| async { answer(store, &bid("bob", "k", "x")).await == "Won" }).await, 1);
    let (holder, waiter, other) = (bid("ann", "k", "x"), bid("ann", "k", "x"), bid("ann", "k", "y"));
    assert_eq!(answer(store, &holder).await, "Won");
    assert_eq!(answer(store, &other).await, "Conflict");
    let Claimed::Busy(changed) = store.claim(&waiter).await.unwrap() else { panic!("the key is held") };
    assert!(store.update(&holder, Update::Finish("é\0\r\n")).await.unwrap());
    timeout(Duration::from_secs(30), changed).await.unwrap();
    assert_eq!(answer(store, &waiter).await, "Done(é\0\r\n)");
    assert_eq!(answer(store, &other).await, "Conflict");
}

async fn only_the_holder_changes_a_key(store: &dyn Store) {
    let (first, second) = (bid("ann", "changed", "x"), bid("ann", "changed", "y"));
    assert_eq!(answer(store, &first).await, "Won");
    assert!(store.update(&first, Update::Release).await.unwrap());
    assert_eq!(answer(store, &second).await, "Won");
    let updates = [Update::Renew, Update::Start, Update::Finish("stale"), Update::Release];
    for update in updates {
        assert!(!store.update(&first, update).await.unwrap(), "{update:?}");
    }
    assert!(store.update(&second, Update::Finish("final")).await.unwrap());
    for update in updates {
        assert!(!store.update(&second, update).await.unwrap(), "{update:?}");
    }
    assert_eq!(answer(store, &second).await, "Done(final)");
}

async fn a_started_key_can_be_released_or_given_up(store: &dyn Store) {
    let (first, mut second) = (bid("ann", "undone", "x"), bid("ann", "undone", "x"));
    assert_eq!(answer(store, &first).await, "Won");
    assert!(store.update(&first, Update::Start).await.unwrap());
    assert!(store.update(&first, Update::Release).await.unwrap());
    assert_eq!(answer(store, &second).await, "Won");
    assert!(store.update(&second, Update::Start).await.unwrap());
    second.lease = Duration::ZERO;
    assert!(store.update(&second, Update::Renew).await.unwrap());
    sleep(BRIEF).await;
    assert_eq!(answer(store, &first).await, "Abandoned");
    assert!(store.update(&second, Update::Release).await.unwrap());
    assert_eq!(answer(store, &first).await, "Won");
}

async fn a_record_is_kept_whole_and_for_any_time(store: &dyn Store) {
    for (key, record) in [("empty", String::new()), ("large", "'\"\\%ü".repeat(100_000))] {
        let mut claim = bid("ann", key, "x");
        claim.keep = Duration::MAX;
        assert_eq!(answer(store, &claim).await, "Won");
        assert!(store.update(&claim, Update::Finish(&record)).await.unwrap());
        assert!(answer(store, &claim).await == format!("Done({record})"), "the {key} record changed");
    }
}

async fn a_lapsed_lease_frees_only_a_key_that_had_not_started(store: &dyn Store) {
    let [idle, started, mut renewed] = ["idle", "started", "renewed"].map(|key| {
        let mut claim = bid("ann", key, "x");
        claim.lease = BRIEF;
        claim
    });
    for claim in [&idle, &started, &renewed] {
        assert_eq!(answer(store, claim).await, "Won");
    }
    renewed.lease = DAY;
    assert!(store.update(&started, Update::Start).await.unwrap());
    assert!(store.update(&started, Update::Renew).await.unwrap());
    assert!(store.update(&renewed, Update::Renew).await.unwrap());
    sleep(BRIEF * 2).await;
    assert_eq!(answer(store, &bid("ann", "idle", "y")).await, "Won");
    assert!(!store.update(&idle, Update::Start).await.unwrap());
    assert_eq!(answer(store, &bid("ann", "renewed", "x")).await, "Busy");
    assert_eq!(answer(store, &bid("ann", "started", "x")).await, "Abandoned");
    // A holder that was only slow can still report.
    assert!(store.update(&started, Update::Finish("late")).await.unwrap());
    assert_eq!(answer(store, &bid("ann", "started", "x")).await, "Done(late)");
}

async fn an_expired_key_is_free_and_takes_no_room(store: &dyn Store) {
    for round in 0..3 {
        for key in 0..CAPACITY / 2 {
            let mut claim = bid("ann", &(key + round * 40).to_string(), &round.to_string());
            claim.keep = BRIEF;
            assert_eq!(answer(store, &claim).await, "Won");
            assert!(store.update(&claim, Update::Finish("")).await.unwrap());
        }
        sleep(BRIEF * 2).await;
    }
}

async fn a_full_store_refuses_the_greedy_principal_first(store: &dyn Store) {
    let mut won = [0, 0];
    for key in 0..CAPACITY {
        won[0] += usize::from(answer(store, &bid("greedy", &key.to_string(), "x")).await == "Won");
    }
    for owner in 0..CAPACITY {
        won[1] += usize::from(answer(store, &bid(&owner.to_string(), "k", "x")).await == "Won");
    }
    assert_eq!(won, [80, 10]);
    assert_eq!(answer(store, &bid("late", "k", "x")).await, "Full");
    for key in 0..80 {
        assert_eq!(answer(store, &bid("greedy", &key.to_string(), "x")).await, "Busy");
    }
}

async fn windows_count_together_or_not_at_all(store: &dyn Store) {
    let (wide, narrow) = (window("wide", "8/hour"), window("narrow", "7/day"));
    assert_eq!(store.admit(&[wide, narrow], false).await.unwrap(), None);
    let both = || async {
        store.admit(&[window("wide", "8/hour"), window("narrow", "7/day")], true).await.unwrap().is_none()
    };
    assert_eq!(successes(both).await, 7);
    assert_eq!(store.admit(&[wide], true).await.unwrap(), None);
    assert!(store.admit(&[wide], true).await.unwrap().is_some());
    let wait = store.admit(&[narrow, wide], false).await.unwrap().unwrap();
    assert!(DAY / 2 < wait && wait <= DAY, "{wait:?}");
}

async fn a_window_slides(store: &dyn Store) {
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

async fn a_short_window_does_not_erase_a_long_one(store: &dyn Store) {
    let (long, mut short) = (window("both", "2/day"), window("both", "100/second"));
    short.length = BRIEF;
    for window in [long, long, short, short] {
        assert_eq!(store.admit(&[window], true).await.unwrap(), None);
        sleep(BRIEF * 2).await;
    }
    assert!(store.admit(&[long], true).await.unwrap().is_some());
}

async fn an_approval_is_spent_once(store: &dyn Store) {
    assert_eq!(successes(|| async { store.spend(Id::of(["a"]), DAY).await.unwrap() }).await, 1);
    let before = store.notary().await.unwrap();
    for _ in 0..2 {
        assert!(store.spend(Id::of(["b"]), BRIEF).await.unwrap());
        sleep(BRIEF * 2).await;
    }
    let after = store.notary().await.unwrap();
    assert!(before.secret.len() >= 32 && before.secret == after.secret && before.now < after.now);
}
