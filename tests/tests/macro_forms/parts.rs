//! A toolset that is spread over several blocks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use tool_core::{Toolset, agent_tool, toolset};

use crate::Bench;

struct Counter<T>(AtomicU32, T);

#[toolset(parts(writing, #[cfg(any())] absent, r#type))]
impl<T: Send + Sync + 'static> Counter<T> {
    /// Reads the count.
    #[agent_tool]
    async fn read(&self) -> u32 {
        self.0.load(Ordering::SeqCst)
    }
}

mod elsewhere {
    use super::{Counter, Ordering, agent_tool, toolset};

    #[toolset(part = writing)]
    impl<T: Send + Sync + 'static> Counter<T> {
        /// Adds to the count.
        #[agent_tool]
        fn add(&self, amount: u32) {
            self.0.fetch_add(amount, Ordering::SeqCst);
        }
    }
}

macro_rules! reader {
    ($part:ident, $name:ident) => {
        #[toolset(part = $part)]
        impl<T: Send + Sync + 'static> Counter<T> {
            /// Reads the count in a task.
            #[agent_tool]
            async fn $name(#[state] this: &Arc<Self>) -> u32 {
                let this = Arc::clone(this);
                tokio::spawn(async move { this.read().await }).await.unwrap()
            }
        }
    };
}

reader!(r#type, read_in_task);

#[tokio::test]
async fn the_blocks_share_one_value() {
    let bench = Bench::new(Arc::new(Counter(AtomicU32::new(1), ())).into_tools());
    assert_eq!(bench.names(), ["read", "add", "read_in_task"]);
    assert_eq!(Counter::<()>::definitions().len(), 3);
    bench.call("add", json!({"amount": 2})).await;
    assert_eq!(bench.result("read", json!({})).await, 3);
    assert_eq!(bench.result("read_in_task", json!({})).await, 3);
}
