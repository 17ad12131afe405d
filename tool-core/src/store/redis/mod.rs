//! The store that replicas share.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, RedisResult, Script, ScriptInvocation};
use tokio::sync::OnceCell;

use super::{Answer, Claim, Claimed, Id, LONGEST, Notary, SHARE_OF_ROOM, Store, StoreError, Update, Window};

macro_rules! script {
    ($name:ident, $file:literal) => {
        static $name: LazyLock<Script> =
            LazyLock::new(|| Script::new(concat!(include_str!("shared.lua"), include_str!($file))));
    };
}

script!(CLAIM, "claim.lua");
script!(UPDATE, "update.lua");
script!(ADMIT, "admit.lua");
script!(NOTARY, "notary.lua");
script!(SPEND, "spend.lua");

/// Keeps keys, limits and used approvals in Redis 5 or later, or Valkey, by the server's clock.
///
/// It connects on first use, and again after any failure. Run the server with `appendonly yes`,
/// `appendfsync always` and `maxmemory-policy noeviction`: a key that it forgets can run twice.
///
/// ```
/// use tool_core::Registry;
/// use tool_core::store::RedisStore;
///
/// let store = RedisStore::new("redis://127.0.0.1:6379")?.namespace("shop");
/// let registry = Registry::builder().store(store).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RedisStore {
    client: Client,
    /// Replaced by an empty cell when the connection fails.
    connection: Mutex<Arc<OnceCell<MultiplexedConnection>>>,
    namespace: String,
    timeout: Duration,
    capacity: usize,
}

impl RedisStore {
    /// A store at `url`, such as `redis://:password@host:6379/0`.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        Ok(Self {
            client: Client::open(url).map_err(StoreError::new)?,
            connection: Mutex::default(),
            namespace: "tool-core".to_owned(),
            timeout: Duration::from_secs(2),
            capacity: 10_000_000,
        })
    }

    /// Sets the start of every Redis key, for applications that share a server. The default is `tool-core`.
    #[must_use]
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = namespace.into();
        self
    }

    /// Sets how long one request may take, connecting included. The default is 2 seconds.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sets the most live idempotency keys. The default is ten million.
    #[must_use]
    pub fn capacity(mut self, keys: usize) -> Self {
        self.capacity = keys;
        self
    }

    fn name(&self, kind: &str, id: impl std::fmt::Display) -> String {
        format!("{}:{kind}:{id}", self.namespace)
    }

    /// Starts a script that works on the key of `claim`.
    fn on_key(&self, script: &'static Script, claim: &Claim) -> ScriptInvocation<'static> {
        let mut call = script.prepare_invoke();
        call.key(self.name("key", claim.key))
            .key(self.name("owned", claim.owner))
            .key(self.name("owned", "all"));
        call.arg(claim.holder.to_string()).arg(claim.fingerprint.to_string());
        call.arg(millis(claim.lease)).arg(millis(claim.keep_while_held()));
        call
    }

    fn run<T: FromRedisValue + Send>(&self, call: ScriptInvocation<'static>) -> Answer<'_, T> {
        Box::pin(async move {
            let cell = Arc::clone(&self.connection.lock().unwrap_or_else(PoisonError::into_inner));
            let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
            let request = async {
                let connection = cell
                    .get_or_try_init(|| self.client.get_multiplexed_async_connection_with_config(&config));
                call.invoke_async(&mut connection.await?.clone()).await
            };
            let answer: Result<RedisResult<T>, _> = tokio::time::timeout(self.timeout, request).await;
            if !matches!(answer, Ok(Ok(_))) {
                let mut current = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
                if Arc::ptr_eq(&current, &cell) {
                    *current = Arc::default();
                }
            }
            answer.map_err(|_| "Redis did not answer in time")?.map_err(StoreError::new)
        })
    }
}

fn millis(duration: Duration) -> u64 {
    duration.min(LONGEST).as_micros().div_ceil(1000).max(1) as u64
}

impl Store for RedisStore {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        Box::pin(async move {
            let mut call = self.on_key(&CLAIM, claim);
            call.arg(self.capacity).arg(SHARE_OF_ROOM);
            let (state, detail): (String, String) = self.run(call).await?;
            Ok(match state.as_str() {
                "won" => Claimed::Won,
                "busy" => {
                    // The longer a call has run, the longer it is likely to go on.
                    let pause = (detail.parse::<u64>().map_err(StoreError::new)? / 4).clamp(5, 500);
                    Claimed::Busy(Box::pin(tokio::time::sleep(Duration::from_millis(pause))))
                }
                "done" => Claimed::Done(detail.into()),
                "conflict" => Claimed::Conflict,
                "abandoned" => Claimed::Abandoned,
                "full" => Claimed::Full,
                _ => {
                    return Err(
                        format!("a key's record has version {detail}, which a later release wrote").into()
                    );
                }
            })
        })
    }

    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool> {
        let mut call = self.on_key(&UPDATE, claim);
        match update {
            Update::Renew => call.arg("renew"),
            Update::Start => call.arg("start"),
            Update::Finish(record) => call.arg("finish").arg(record).arg(millis(claim.keep)),
            Update::Release => call.arg("release"),
        };
        self.run(call)
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        let mut call = ADMIT.prepare_invoke();
        call.arg(count);
        for window in windows {
            call.key(self.name("rate", window.id)).arg(window.calls).arg(millis(window.length));
        }
        Box::pin(async move {
            Ok(Some(self.run(call).await?).filter(|wait| *wait > 0).map(Duration::from_micros))
        })
    }

    fn notary(&self) -> Answer<'_, Notary> {
        let mut call = NOTARY.key(self.name("approval", "secret"));
        call.arg(Id::random().to_string());
        Box::pin(async move {
            self.run(call).await.map(|(secret, now)| Notary::new(secret, Duration::from_millis(now)))
        })
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        let mut call = SPEND.key(self.name("approval", approval));
        call.arg(millis(keep));
        self.run(call)
    }
}

// The client holds the password.
impl std::fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RedisStore").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}
