//! The builder's methods for guards and monitoring.

use std::sync::Arc;
use std::time::Duration;

use super::RegistryBuilder;
use crate::store::Store;
use crate::tool::layer;
use crate::{ApprovalRequest, Decision, Next, Observer, Outcome};

impl RegistryBuilder {
    /// Sets who answers for tools that need approval. Without one, they give `CONFIRMATION_REQUIRED`.
    ///
    /// ```
    /// use tool_core::{Decision, Registry};
    ///
    /// let builder = Registry::builder().approver(|request| async move {
    ///     if request.context.has_scope("admin") { Decision::Approve } else { Decision::Defer }
    /// });
    /// ```
    pub fn approver<Fut>(mut self, approver: impl Fn(ApprovalRequest) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Decision> + Send + 'static,
    {
        self.runtime.approver = Some(Arc::new(move |request| Box::pin(approver(request))));
        self
    }

    /// Sets how long an approval can be given. The default is 24 hours.
    pub fn approval_lifetime(mut self, lifetime: Duration) -> Self {
        self.runtime.approval_lifetime = lifetime;
        self
    }

    /// Signs pending approvals with this secret of at least 32 bytes, in place of the store's own.
    ///
    /// Someone who can read the store then cannot forge one. The store still holds the record of used approvals, so
    /// it must [last](Store::is_durable), and every registry with this key must share it.
    pub fn signing_key(mut self, key: impl Into<Vec<u8>>) -> Self {
        if self.runtime.signing_key.insert(key.into()).len() < 32 {
            self.problems.push("a `signing_key` needs at least 32 bytes".to_owned());
        }
        self
    }

    /// Sets where keys, rate limits and used approvals are kept. The default is a new
    /// [`MemoryStore`](crate::store::MemoryStore).
    pub fn store(mut self, store: impl Store) -> Self {
        self.runtime.store = Arc::new(store);
        self
    }

    /// Sets how long an idempotency key is kept after its call. The default is 24 hours.
    pub fn key_lifetime(mut self, lifetime: Duration) -> Self {
        self.runtime.key_lifetime = lifetime;
        self
    }

    /// Sets how long a key's holder may be silent before it counts as dead. The default is 30 seconds.
    pub fn key_lease(mut self, lease: Duration) -> Self {
        if lease < Duration::from_millis(10) {
            self.problems.push("a `key_lease` must be at least 10 ms".to_owned());
        }
        self.runtime.key_lease = lease;
        self
    }

    /// Wraps every tool, inside its guards and outside its retries. The first one added is the outermost.
    ///
    /// [`Tool::layer`](crate::Tool::layer) wraps one tool, and costs the others nothing.
    ///
    /// ```
    /// use tool_core::{Next, Registry, ToolError};
    ///
    /// let builder = Registry::builder().middleware(|next: Next| async move {
    ///     if next.tool().options().destructive {
    ///         return ToolError::new("MAINTENANCE", "Nothing can be deleted today.").into();
    ///     }
    ///     next.run().await
    /// });
    /// ```
    pub fn middleware<Fut>(mut self, middleware: impl Fn(Next) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Outcome> + Send + 'static,
    {
        self.provided.middleware.push(layer::boxed(middleware));
        self
    }

    /// Adds an observer, such as a [`Monitor`](crate::Monitor).
    pub fn observer(mut self, observer: impl Observer) -> Self {
        self.runtime.observers.push(Arc::new(observer));
        self
    }

    /// Puts arguments and results into spans, audit events and what observers get. They stay out by default.
    pub fn record_content(mut self, record: bool) -> Self {
        self.runtime.records_content = record;
        self
    }
}
