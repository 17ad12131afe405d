//! The store that replicas share.

mod connection;

use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use redis::{Client, ConnectionAddr, FromRedisValue, Script, ScriptInvocation};

use super::{Answer, Claim, Claimed, Id, Notary, SHARE_OF_ROOM, Store, StoreError, Update, Window, millis};
use connection::{Connection, Failure};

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
/// It connects on first use, and again after any failure. A key or an approval that the server forgets can run twice,
/// so those are refused unless the server shows `appendonly yes`, `appendfsync always`, `no-appendfsync-on-rewrite no`
/// and `maxmemory-policy noeviction`. Rate limits work on any server.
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
    connection: Mutex<Arc<Connection>>,
    accepts_data_loss: bool,
    namespace: String,
    timeout: Duration,
    capacity: usize,
}

impl RedisStore {
    /// A store at `url`, such as `redis://:password@host:6379/0`, or `rediss://..` for TLS with the system's
    /// certificate authorities.
    pub fn new(url: &str) -> Result<Self, StoreError> {
        let client = Client::open(url).map_err(|error| StoreError::new(error).context("not a Redis URL"))?;
        if matches!(client.get_connection_info().addr(), ConnectionAddr::TcpTls { .. }) {
            // The client takes the process's default provider, and panics if a build with two has chosen none.
            drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        }
        Ok(Self {
            client,
            accepts_data_loss: false,
            connection: Mutex::default(),
            namespace: "tool-core".to_owned(),
            timeout: Duration::from_secs(2),
            capacity: 10_000_000,
        })
    }

    /// Keeps keys and approvals on a server that could forget them, or that does not show its settings.
    ///
    /// After a crash, a failover or an eviction, a payment can then run twice.
    #[must_use]
    pub fn accept_data_loss(mut self) -> Self {
        self.accepts_data_loss = true;
        self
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
            .key(self.name("owned", "all"))
            .key(self.name("owned", "large"));
        call.arg(claim.holder.to_string()).arg(claim.fingerprint.to_string());
        call.arg(millis(claim.lease)).arg(millis(claim.keep_while_held()));
        call
    }

    fn run<T: FromRedisValue + Send>(&self, call: ScriptInvocation<'static>, needs: Needs) -> Answer<'_, T> {
        Box::pin(async move {
            let connection = Arc::clone(&self.connection.lock().unwrap_or_else(PoisonError::into_inner));
            let request = async {
                if needs == Needs::Durability && !self.accepts_data_loss {
                    connection.check_settings(&self.client).await?;
                }
                Ok(call.invoke_async(&mut connection.get(&self.client).await?).await?)
            };
            let error = match tokio::time::timeout(self.timeout, request).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(Failure::Unsafe(refusal))) => return Err(refusal),
                Ok(Err(Failure::Redis(error))) => StoreError::new(error).context("Redis"),
                Err(_) => "Redis did not answer in time".into(),
            };
            let mut current = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
            if Arc::ptr_eq(&current, &connection) {
                *current = Arc::default();
            }
            Err(error)
        })
    }
}

/// What a request needs of the server.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    /// It may let a keyed or approved tool start.
    Durability,
}

impl Store for RedisStore {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        Box::pin(async move {
            let mut call = self.on_key(&CLAIM, claim);
            call.arg(self.capacity).arg(SHARE_OF_ROOM);
            let (state, detail): (String, String) = self.run(call, Needs::Durability).await?;
            Ok(match state.as_str() {
                "won" => Claimed::Won,
                "busy" => Claimed::polled(Duration::from_millis(detail.parse().map_err(StoreError::new)?)),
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
        self.run(call, if matches!(update, Update::Start) { Needs::Durability } else { Needs::Nothing })
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        let mut call = ADMIT.prepare_invoke();
        call.arg(count);
        for window in windows {
            call.key(self.name("rate", window.id)).arg(window.calls).arg(millis(window.length));
        }
        Box::pin(async move {
            Ok(Some(self.run(call, Needs::Nothing).await?)
                .filter(|wait| *wait > 0)
                .map(Duration::from_micros))
        })
    }

    fn notary(&self) -> Answer<'_, Notary> {
        let mut call = NOTARY.key(self.name("approval", "secret"));
        call.arg(Id::random().to_string());
        Box::pin(async move {
            self.run(call, Needs::Durability)
                .await
                .map(|(secret, now)| Notary::new(secret, Duration::from_millis(now)))
        })
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        let mut call = SPEND.key(self.name("approval", approval));
        call.arg(millis(keep));
        self.run(call, Needs::Durability)
    }

    fn is_durable(&self) -> bool {
        true
    }
}

// The client holds the password.
impl std::fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RedisStore").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}
