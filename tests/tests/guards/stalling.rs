//! A store that stalls as a real one does: the request times out, and is carried out all the same.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tool_core::store::{Answer, Claim, Claimed, Id, MemoryStore, Notary, Store, Update, Window};

use crate::fixture::SECOND;

pub struct Stalling {
    store: Arc<MemoryStore>,
    /// Is given the name of each request, and says whether it stalls.
    stalls: Box<dyn Fn(&str) -> bool + Send + Sync>,
}

impl Stalling {
    pub fn new(stalls: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { store: Arc::default(), stalls: Box::new(stalls) }
    }

    /// Stalls request number `position`, counting from 0, of those called `name`.
    pub fn at(name: &'static str, position: u32) -> Self {
        let count = std::sync::atomic::AtomicU32::new(0);
        Self::new(move |request| {
            request == name && count.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == position
        })
    }

    fn send<T: Send + 'static>(&self, name: &str, request: Answer<'static, T>) -> Answer<'_, T> {
        if !(self.stalls)(name) {
            return request;
        }
        tokio::spawn(async move {
            sleep(SECOND * 3).await;
            drop(request.await);
        });
        Box::pin(async {
            sleep(SECOND * 2).await;
            Err("the store did not answer in time".into())
        })
    }
}

impl Store for Stalling {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        let (store, claim) = (Arc::clone(&self.store), claim.clone());
        self.send("claim", Box::pin(async move { store.claim(&claim).await }))
    }

    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool> {
        let (store, claim) = (Arc::clone(&self.store), claim.clone());
        let (name, update) = match update {
            Update::Finish(record) => {
                let record = record.to_owned();
                return self.send(
                    "finish",
                    Box::pin(async move { store.update(&claim, Update::Finish(&record)).await }),
                );
            }
            Update::Start => ("start", Update::Start),
            Update::Renew => ("renew", Update::Renew),
            _ => ("release", Update::Release),
        };
        self.send(name, Box::pin(async move { store.update(&claim, update).await }))
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        self.store.admit(windows, count)
    }

    fn notary(&self) -> Answer<'_, Notary> {
        let store = Arc::clone(&self.store);
        self.send("notary", Box::pin(async move { store.notary().await }))
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        let store = Arc::clone(&self.store);
        self.send("start", Box::pin(async move { store.spend(approval, keep).await }))
    }
}
