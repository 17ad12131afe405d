//! One connection to Redis, and the check that its server cannot forget.

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult};
use tokio::sync::OnceCell;

use crate::store::StoreError;

/// The settings under which a server keeps all that it has acknowledged, and evicts nothing.
const SAFE_SETTINGS: [(&str, &str); 4] = [
    ("appendonly", "yes"),
    ("appendfsync", "always"),
    ("no-appendfsync-on-rewrite", "no"),
    ("maxmemory-policy", "noeviction"),
];

/// It connects on first use. After a failure the store replaces it, so a restarted server is checked again.
#[derive(Default)]
pub(super) struct Connection {
    open: OnceCell<MultiplexedConnection>,
    /// Only a pass is remembered, so that corrected settings count at once.
    is_safe: OnceCell<()>,
}

pub(super) enum Failure {
    /// The connection may be broken.
    Redis(redis::RedisError),
    /// The connection works, and its server could forget.
    Unsafe(StoreError),
}

impl From<redis::RedisError> for Failure {
    fn from(error: redis::RedisError) -> Self {
        Self::Redis(error)
    }
}

impl Connection {
    pub(super) async fn get(&self, client: &Client) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        self.open
            .get_or_try_init(|| client.get_multiplexed_async_connection_with_config(&config))
            .await
            .cloned()
    }

    pub(super) async fn check_settings(&self, client: &Client) -> Result<(), Failure> {
        self.is_safe.get_or_try_init(|| async { check(self.get(client).await?).await }).await.copied()
    }
}

async fn check(mut connection: MultiplexedConnection) -> Result<(), Failure> {
    let mut faults = Vec::new();
    for (name, safe) in SAFE_SETTINGS {
        let answer: RedisResult<std::collections::HashMap<String, String>> =
            redis::cmd("CONFIG").arg("GET").arg(name).query_async(&mut connection).await;
        let settings = match answer {
            // Managed services often turn `CONFIG` off.
            Err(refusal) if refusal.code().is_some() => Default::default(),
            answer => answer?,
        };
        match settings.get(name) {
            Some(value) if value == safe => {}
            Some(value) => faults.push(format!("`{name}` is {value:?} and must be `{safe}`")),
            None => faults.push(format!("`CONFIG GET` does not show that `{name}` is `{safe}`")),
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Failure::Unsafe(StoreError::new(format!(
        "this Redis server could forget a key or an approval, which would then run twice: {}. Change that, use \
         `SqlStore`, or call `RedisStore::accept_data_loss`",
        faults.join(", ")
    ))))
}
