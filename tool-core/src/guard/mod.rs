//! The checks that stand between valid arguments and a run. Each fails closed.

pub(crate) mod approval;
pub(crate) mod keys;
pub(crate) mod rate;

use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::store::{Id, MemoryStore, Store, StoreError};
use crate::{ApprovalRequest, Context, Decision, ToolError, codes};

type Approver = Box<dyn Fn(ApprovalRequest) -> BoxFuture<'static, Decision> + Send + Sync>;

/// What the guards of one registry share.
pub(crate) struct Guards {
    pub(crate) store: Box<dyn Store>,
    pub(crate) approver: Option<Approver>,
    pub(crate) signing_key: Option<Vec<u8>>,
    pub(crate) approval_lifetime: Duration,
    pub(crate) key_lifetime: Duration,
    pub(crate) key_lease: Duration,
}

impl Default for Guards {
    fn default() -> Self {
        const DAY: Duration = Duration::from_secs(86_400);
        Self {
            store: Box::new(MemoryStore::default()),
            approver: None,
            signing_key: None,
            approval_lifetime: DAY,
            key_lifetime: DAY,
            key_lease: Duration::from_secs(30),
        }
    }
}

fn store_down(cause: StoreError) -> ToolError {
    ToolError::new(
        codes::INTERNAL_ERROR,
        "The tool is unavailable for now, and did not run. Try again later.",
    )
    .retryable()
    .with_source(cause)
}

/// Having no principal differs from having any, even an empty one.
fn owner(context: &Context) -> Id {
    Id::of(context.get_principal())
}
