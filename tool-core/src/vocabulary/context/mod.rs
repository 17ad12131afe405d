//! Who calls, and under what conditions.

mod interruption;
mod progress;
mod session;

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use interruption::Interruption;
pub use progress::{Amount, Progress};
pub use session::Session;

/// What the host knows about one call. No argument can set any of it.
///
/// A tool reads it through a `#[context] context: &Context` parameter.
///
/// ```
/// use tool_core::Context;
///
/// struct Locale(&'static str);
///
/// let context = Context::new().principal("acme/ann").scopes(["orders:write"]).with(Locale("de"));
/// assert_eq!(context.get_principal(), Some("acme/ann"));
/// assert!(context.has_scope("orders:write"));
/// assert_eq!(context.get::<Locale>().unwrap().0, "de");
/// ```
#[derive(Clone, Default)]
pub struct Context {
    principal: Option<Arc<str>>,
    scopes: Option<Arc<[String]>>,
    call_id: Option<Arc<str>>,
    /// Whether `call_id` is only the id of the request that carried the call.
    has_request_id: bool,
    deadline: Option<Instant>,
    cancellation: Option<CancellationToken>,
    write_cancellation: Option<CancellationToken>,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    values: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Context {
    /// A call by the one local user, with no scopes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says who calls. A host with several tenants puts the tenant in it.
    #[must_use]
    pub fn principal(mut self, principal: impl Into<String>) -> Self {
        self.principal = Some(principal.into().into());
        self
    }

    /// Adds to what the caller is allowed to do.
    #[must_use]
    pub fn scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        let all = self.get_scopes().iter().cloned().chain(scopes.into_iter().map(Into::into)).collect();
        self.scopes = Some(all);
        self
    }

    /// Sets the id that the provider or client gave this call.
    #[must_use]
    pub fn call_id(mut self, id: impl Into<String>) -> Self {
        self.call_id = Some(id.into().into());
        self.has_request_id = false;
        self
    }

    /// As [`call_id`](Self::call_id), where all that is known is the id of a request, as in JSON-RPC. A trace does
    /// not give that as the model's id for the call.
    #[must_use]
    pub fn request_id(self, id: impl Into<String>) -> Self {
        Self { has_request_id: true, ..self.call_id(id) }
    }

    /// Ends the call at `deadline`, if the tool's own timeout has not by then.
    #[must_use]
    pub fn deadline(mut self, deadline: impl Into<Instant>) -> Self {
        self.deadline = Some(deadline.into());
        self
    }

    /// Ends the call when `token` is cancelled.
    #[must_use]
    pub fn cancellation(mut self, token: CancellationToken) -> Self {
        self.cancellation = Some(token);
        self
    }

    /// Once a tool that is not read-only has started, only `token` cancels it.
    ///
    /// It is for a host whose [`cancellation`](Self::cancellation) also fires when a connection drops, which
    /// should not leave a write half done.
    #[must_use]
    pub fn write_cancellation(mut self, token: CancellationToken) -> Self {
        self.write_cancellation = Some(token);
        self
    }

    /// Sets who hears the tool's [reports](Self::report).
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(listener));
        self
    }

    /// Tells the caller how far the call has come, if it listens.
    ///
    /// ```
    /// use tool_core::{Context, Progress};
    ///
    /// let context = Context::new().on_progress(|progress| eprintln!("{} done", progress.done));
    /// context.report(Progress::new(3).of(10).message("Copying files"));
    /// ```
    pub fn report(&self, progress: Progress) {
        // A listener's panic would otherwise stop the tool half way through its effect.
        if let Some(listener) = &self.progress
            && catch_unwind(AssertUnwindSafe(|| listener(progress))).is_err()
        {
            tracing::error!("a progress listener panicked");
        }
    }

    /// Adds a value for `#[context] value: &T` parameters, in place of any earlier `T`.
    #[must_use]
    pub fn with<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.values.retain(|known| !known.is::<T>());
        self.values.push(Arc::new(value));
        self
    }

    /// The value that [`with`](Self::with) added last, alone or in an `Arc`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        let mut values = self.values.iter().rev().map(|value| &**value as &dyn Any).chain([self as &dyn Any]);
        values.find_map(view_as)
    }

    /// Who calls.
    pub fn get_principal(&self) -> Option<&str> {
        self.principal.as_deref()
    }

    /// What the caller is allowed to do.
    pub fn get_scopes(&self) -> &[String] {
        self.scopes.as_deref().unwrap_or_default()
    }

    /// Whether the caller holds `scope`.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.get_scopes().iter().any(|held| held == scope)
    }

    /// The id that the provider or client gave this call.
    pub fn get_call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// The id that a model gave this call.
    pub(crate) fn models_call_id(&self) -> Option<&str> {
        self.get_call_id().filter(|_| !self.has_request_id)
    }

    /// The time until the deadline. Inside a tool, that is the deadline of this attempt.
    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Whether the call was cancelled or is past its deadline. A plain `fn` polls this to stop early.
    pub fn is_cancelled(&self) -> bool {
        self.was_cancelled() || self.time_left() == Some(Duration::ZERO)
    }

    /// Waits until the call is cancelled.
    pub async fn cancelled(&self) {
        match &self.cancellation {
            Some(token) => token.cancelled().await,
            None => std::future::pending().await,
        }
    }

    fn was_cancelled(&self) -> bool {
        self.cancellation.as_ref().is_some_and(CancellationToken::is_cancelled)
    }

    /// The same caller, who can no longer end the call.
    pub(crate) fn uninterruptible(&self) -> Self {
        Self { cancellation: None, write_cancellation: None, deadline: None, ..self.clone() }
    }

    /// This context, for a tool with these `options` that has started.
    pub(crate) fn once_started(mut self, options: &crate::Options) -> Self {
        if !options.read_only && self.write_cancellation.is_some() {
            self.cancellation = self.write_cancellation.take();
        }
        self
    }

    /// This context, with the earlier of its own deadline and `deadline`.
    pub(crate) fn ending_by(&self, deadline: Option<Instant>) -> Self {
        Self { deadline: deadline.into_iter().chain(self.deadline).min(), ..self.clone() }
    }
}

/// `value` as a `T`, whether it is one or an `Arc` of one.
pub(crate) fn view_as<T: Any>(value: &dyn Any) -> Option<&T> {
    value.downcast_ref().or_else(|| value.downcast_ref().map(Arc::<T>::as_ref))
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("principal", &self.principal)
            .field("scopes", &self.get_scopes())
            .field("call_id", &self.call_id)
            .finish_non_exhaustive()
    }
}
