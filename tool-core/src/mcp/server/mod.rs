//! Serving a registry: the server and its settings. `handler.rs` answers the requests.

mod approval;
mod arguments;
mod blocks;
mod call;
mod carried;
mod connection;
mod definitions;
mod handler;
mod headers;
mod hosted;
#[cfg(feature = "mcp-http")]
pub(super) mod http;
mod incoming;
mod limits;
mod listing;
mod progress;
mod rounding;
mod shortcut;
mod shutdown;
mod stdio;
mod trace;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{Extensions, Implementation, Tool};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use tokio::sync::watch;
use tracing::Span;

use super::TraceContext;
use crate::{Context, Definition, Registry, View};
use connection::Connection;
use hosted::HandlerSource;
pub use limits::Limits;
use listing::Listing;
use shutdown::Shutdown;

type LinkTrace = dyn Fn(&Span, &TraceContext) + Send + Sync;

/// Serves a registry over MCP, for protocol versions 2025-06-18, 2025-11-25 and 2026-07-28.
///
/// [`with`](Self::with) adds the prompts, resources and tools of an rmcp handler. It is itself an rmcp
/// [`ServerHandler`], so it also runs on a transport of your own. Give each session a clone there: clones share
/// their tools, and each has its own [`Session`](crate::Session).
///
/// ```no_run
/// # async fn serve(registry: tool_core::Registry) -> std::io::Result<()> {
/// use tool_core::{Context, mcp::Server};
///
/// let server = Server::new(registry).name("shop", "1.0.0").context(Context::new().principal("ann").scopes(["orders:write"]));
/// server.serve_stdio().await
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Server {
    registry: watch::Sender<Registry>,
    identity: Arc<Implementation>,
    /// Whether `identity` was set, and so wins over a hosted handler's.
    is_named: bool,
    instructions: Option<Arc<str>>,
    handlers: Option<Arc<HandlerSource>>,
    /// Whether each session must have a handler of its own.
    #[cfg_attr(not(feature = "mcp-http"), expect(dead_code))]
    has_session_handlers: bool,
    connection: Connection,
    link_trace: Option<Arc<LinkTrace>>,
    context: Context,
    narrow: Option<Arc<dyn Fn(View) -> View + Send + Sync>>,
    shutdown: Shutdown,
    limits: Limits,
    /// Whether it stands right behind one of our transports, which carry arguments and results as text. A handler
    /// in between may read or change either, and so needs them as rmcp has them.
    carries_text: bool,
}

impl Server {
    /// A server named after this program, whose caller is the principal `local` with no scopes.
    pub fn new(registry: Registry) -> Self {
        let program = std::env::current_exe()
            .ok()
            .and_then(|path| Some(path.file_stem()?.to_string_lossy().into_owned()));
        Self {
            registry: watch::Sender::new(registry),
            identity: Arc::new(Implementation::new(program.as_deref().unwrap_or("tool-core"), "0.0.0")),
            is_named: false,
            instructions: None,
            handlers: None,
            has_session_handlers: false,
            connection: Connection::default(),
            link_trace: None,
            context: Context::new().principal("local"),
            narrow: None,
            shutdown: Shutdown::default(),
            limits: Limits::default(),
            carries_text: false,
        }
    }

    /// Sets the name and version that clients show.
    pub fn name(self, name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { identity: Arc::new(Implementation::new(name, version)), is_named: true, ..self }
    }

    /// Sets what clients add to the model's prompt, such as what `View::guidance` writes.
    pub fn instructions(self, instructions: impl Into<String>) -> Self {
        Self { instructions: Some(instructions.into().into()), ..self }
    }

    /// Adds all that an rmcp handler offers: prompts, resources, completions, logging, subscriptions and tools.
    ///
    /// All sessions share `handler`. If it holds one client's state, use [`with_each_session`](Self::with_each_session).
    /// It finds the caller's [`Context`] in each request's `extensions`.
    /// A tool of the registry hides the handler's tool of that name. No view or guard applies to the handler's tools.
    ///
    /// ```
    /// use tool_core::mcp::rmcp::ServerHandler;
    /// use tool_core::mcp::rmcp::model::{ServerCapabilities, ServerConfig};
    /// use tool_core::{Registry, mcp::Server};
    ///
    /// struct Library;
    ///
    /// impl ServerHandler for Library {
    ///     fn get_info(&self) -> ServerConfig {
    ///         ServerConfig::new(ServerCapabilities::builder().enable_resources().build())
    ///     }
    /// }
    ///
    /// let offered = Server::new(Registry::builder().build()?).with(Library).get_info().capabilities;
    /// assert!(offered.resources.is_some() && offered.tools.is_some());
    /// # Ok::<(), tool_core::BuildError>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the server has a handler already.
    #[track_caller]
    pub fn with(self, handler: impl ServerHandler) -> Self {
        let shared = Arc::new(handler);
        Self { has_session_handlers: false, ..self.with_each_session(move || Arc::clone(&shared)) }
    }

    /// As [`with`](Self::with), with a new handler for each session, as rmcp's HTTP service has.
    ///
    /// A request that is part of no session gets a handler of its own.
    ///
    /// # Panics
    ///
    /// If the server has a handler already.
    #[track_caller]
    pub fn with_each_session<H: ServerHandler>(self, make: impl Fn() -> H + Send + Sync + 'static) -> Self {
        assert!(self.handlers.is_none(), "a server takes one rmcp handler; join their routers in that one");
        Self { handlers: Some(HandlerSource::new(make)), has_session_handlers: true, ..self }
    }

    /// Serves `registry` from now on, here and in every clone, and tells the clients that the tools have changed.
    ///
    /// Running calls finish with the tool that they began with. Make the new registry with
    /// [`edit`](Registry::edit), so that keys, limits and open approvals carry over.
    pub fn replace(&self, registry: Registry) {
        self.registry.send_replace(registry);
    }

    /// The registry that is being served.
    pub fn registry(&self) -> Registry {
        self.registry.borrow().clone()
    }

    /// Calls `link` with the span of each call that has a trace context, before the span is entered.
    ///
    /// That is where to make the client's span its parent, as with `tracing-opentelemetry`'s `set_parent`.
    pub fn on_trace(self, link: impl Fn(&Span, &TraceContext) + Send + Sync + 'static) -> Self {
        Self { link_trace: Some(Arc::new(link)), ..self }
    }

    /// Sets the bounds on connections, sessions, requests and time.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets who calls, wherever no HTTP hook says so.
    pub fn context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// Narrows what each caller can list and call, as in `|view| view.tags(["public"])`. The view's context has the caller
    /// and their session, and not the `Peer`.
    pub fn view(self, narrow: impl Fn(View) -> View + Send + Sync + 'static) -> Self {
        Self { narrow: Some(Arc::new(narrow)), ..self }
    }

    /// The tools on offer to the caller of `request`, in the registry's order.
    pub fn tools(&self, request: &RequestContext<RoleServer>) -> Vec<Tool> {
        let registry = self.registry();
        let listing = Listing::of(&registry);
        self.view_for(&registry, &self.caller(request))
            .definitions()
            .map(|tool| listing.entry(tool).tool.clone())
            .collect()
    }

    /// As [`tools`](Self::tools), but as text that was written before, wherever the transport can carry that.
    fn listed(&self, request: &RequestContext<RoleServer>) -> Vec<Tool> {
        if self.carries_text {
            let registry = self.registry();
            let view = self.view_for(&registry, &self.caller(request));
            if let Some(entries) = Listing::of(&registry).text(view.definitions()) {
                return vec![carried::tools(entries, request)];
            }
        }
        self.tools(request)
    }

    /// Whether it serves a tool of the registry called `name`.
    pub fn has_tool(&self, name: &str) -> bool {
        served(&self.registry.borrow(), name).is_some()
    }

    /// Stops this server and its clones, and waits for the calls that are running.
    ///
    /// New HTTP requests get 503, calls that wait for a person's approval end unapproved, and then the event streams
    /// that clients hold open end. Answers and cancellations still get through.
    ///
    /// The `serve` methods do this themselves. An application that mounts this server awaits it in its shutdown
    /// signal, or those streams keep it from ending.
    pub async fn finish_running(&self) {
        self.shutdown.finish_calls().await;
        self.registry().finish_running().await;
        self.shutdown.finished.cancel();
    }

    /// The longest request that can hold acceptable arguments.
    fn max_message(&self) -> usize {
        // An answer to a question also carries the arguments in its state, escaped and then in base64.
        let registry = self.registry.borrow();
        let may_ask = Listing::of(&registry).may_ask;
        registry.max_input().saturating_mul(if may_ask { 4 } else { 1 }).saturating_add(64 << 10)
    }

    /// Who calls, with their session, unless the host gave them one of its own.
    fn caller(&self, request: &RequestContext<RoleServer>) -> Context {
        let context = self.authenticated(request);
        match self.connection.session(request) {
            Some(session) if context.session().is_none() => context.with(session.clone()),
            _ => context,
        }
    }

    #[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
    fn authenticated(&self, request: &RequestContext<RoleServer>) -> Context {
        #[cfg(feature = "mcp-http")]
        if let Some(context) = request
            .extensions
            .get::<::http::request::Parts>()
            .and_then(|parts| parts.extensions.get::<Context>())
        {
            return context.clone();
        }
        self.context.clone()
    }

    fn view_for(&self, registry: &Registry, context: &Context) -> View {
        let mut view = registry.view(context);
        if Listing::of(registry).has_external {
            view = view.filter(|tool| !tool.options().external);
        }
        match &self.narrow {
            Some(narrow) => narrow(view),
            None => view,
        }
    }
}

/// The tool `name`, unless it is external: only the application can give that one's result.
fn served<'a>(registry: &'a Registry, name: &str) -> Option<&'a Definition> {
    registry.definition(name).filter(|tool| !tool.options().external)
}

/// What one of our transports has added to a request.
fn extension<T: Send + Sync + 'static>(extensions: &Extensions) -> Option<&T> {
    let found = extensions.get();
    #[cfg(feature = "mcp-http")]
    let found = found.or_else(|| extensions.get::<::http::request::Parts>()?.extensions.get());
    found
}

/// Ignores poison, so that one request's panic does not fail all later ones.
fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("registry", &self.registry()).finish_non_exhaustive()
    }
}
