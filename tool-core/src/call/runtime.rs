//! What all calls to one registry share.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio_util::task::TaskTracker;

use crate::codec::Settings;
use crate::store::{MemoryStore, Store};
use crate::{ApprovalRequest, Decision, Limits, Observer, ToolError};

type Approver = dyn Fn(ApprovalRequest) -> BoxFuture<'static, Decision> + Send + Sync;
type MapError = dyn Fn(ToolError) -> ToolError + Send + Sync;

/// A clone has the same store, secret and running calls.
#[derive(Clone)]
pub(crate) struct Runtime {
    pub(crate) store: Arc<dyn Store>,
    /// The calls that outlive their callers, and what they still have to tell the store.
    pub(crate) running: TaskTracker,
    pub(crate) approver: Option<Arc<Approver>>,
    pub(crate) signing_key: Option<Vec<u8>>,
    pub(crate) approval_lifetime: Duration,
    pub(crate) key_lifetime: Duration,
    pub(crate) key_lease: Duration,
    pub(crate) settings: Settings,
    pub(crate) max_input: usize,
    pub(crate) max_output: usize,
    pub(crate) max_concurrency: usize,
    pub(crate) map_error: Option<Arc<MapError>>,
    pub(crate) observers: Vec<Arc<dyn Observer>>,
    pub(crate) records_content: bool,
}

impl Default for Runtime {
    fn default() -> Self {
        const DAY: Duration = Duration::from_secs(86_400);
        let running = TaskTracker::new();
        // Only a closed tracker can be waited for. It still takes new tasks.
        running.close();
        Self {
            store: Arc::new(MemoryStore::default()),
            running,
            approver: None,
            signing_key: None,
            approval_lifetime: DAY,
            key_lifetime: DAY,
            key_lease: Duration::from_secs(30),
            settings: Settings::default(),
            max_input: Limits::default().max_input,
            max_output: Limits::default().max_output,
            max_concurrency: 16,
            map_error: None,
            observers: Vec::new(),
            records_content: false,
        }
    }
}
