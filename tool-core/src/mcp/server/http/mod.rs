//! Serving over Streamable HTTP.

mod activity;
mod ledger;
mod listener;
mod oauth;
mod quota;
mod results;
mod service;
mod sessions;
mod shortcuts;
mod signer;
mod streams;

use std::fmt;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, select};
use http::request::Parts;
use rmcp::ServerHandler;
use rmcp::transport::StreamableHttpServerConfig;
use tokio::net::{TcpListener, ToSocketAddrs};

use super::Server;
use super::connection::CLONES;
use super::shutdown::{first_signal, signal};
use crate::{CancellationToken, Context};
pub use oauth::ProtectedResource;
pub(super) use results::Aside;
pub use service::HttpService;
pub(super) use shortcuts::Candidate;

/// Stands in for a longer timeout, which would overflow when it is added to the time.
const FOR_EVER: Duration = Duration::from_secs(365 * 24 * 3600);

type Hook = dyn Fn(Parts) -> BoxFuture<'static, Option<Context>> + Send + Sync;

/// A [`Server`] over Streamable HTTP. `Host` and `Origin` are checked, and only loopback ones pass by default.
///
/// ```no_run
/// # async fn serve(registry: tool_core::Registry) -> std::io::Result<()> {
/// # async fn user_of(_: &str) -> Option<String> { None }
/// use tool_core::{Context, mcp::Server};
///
/// let http = Server::new(registry).http().allow_hosts(["tools.example.com"]).authenticate(|request| async move {
///     let token = request.headers.get("authorization")?.to_str().ok()?.strip_prefix("Bearer ")?;
///     Some(Context::new().principal(user_of(token).await?))
/// });
/// let app = axum::Router::<()>::new().route_service("/mcp", http.into_service()?);
/// # Ok(()) }
/// ```
#[must_use]
pub struct Http<H = Server> {
    server: Server,
    handler: H,
    config: StreamableHttpServerConfig,
    hook: Option<Arc<Hook>>,
    resource: Option<ProtectedResource>,
    /// Whether it answers to a name that is not loopback's.
    is_public: bool,
}

impl Server {
    /// Serves at `http://address/mcp` until a signal comes. The address must be loopback.
    pub async fn serve_http(self, address: impl ToSocketAddrs) -> io::Result<()> {
        self.http().serve(address).await
    }

    /// This server over HTTP, to configure, serve or mount.
    pub fn http(self) -> Http {
        let server = Self { carries_text: true, ..self };
        server.http_with(server.clone())
    }

    /// As [`http`](Self::http), for a `handler` of your own that holds a clone of this server.
    pub fn http_with<H>(&self, handler: H) -> Http<H> {
        let origins = ["localhost", "127.0.0.1", "[::1]"]
            .into_iter()
            .flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*")));
        let config =
            StreamableHttpServerConfig::default().with_allowed_origins(origins).with_json_response(true);
        Http { server: self.clone(), handler, config, hook: None, resource: None, is_public: false }
    }
}

impl<H: ServerHandler + Clone> Http<H> {
    /// Turns each request into its caller's context. `None` answers 401.
    pub fn authenticate<Fut>(mut self, hook: impl Fn(Parts) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Option<Context>> + Send + 'static,
    {
        self.hook = Some(Arc::new(move |request| Box::pin(hook(request))));
        self
    }

    /// Lets OAuth clients find out where to sign in, and which scopes a call lacks.
    ///
    /// It serves the resource's metadata, points to it in each 401, and answers 403 to a call that lacks a scope. The
    /// [`authenticate`](Self::authenticate) hook must still check the token, and that it was issued for this resource.
    pub fn protected_resource(self, resource: ProtectedResource) -> Self {
        Self { resource: Some(resource), ..self }
    }

    /// Adds values of `Host` to answer to, such as `tools.example.com`.
    pub fn allow_hosts(mut self, hosts: impl IntoIterator<Item: Into<String>>) -> Self {
        self.config.allowed_hosts.extend(hosts.into_iter().map(Into::into));
        self.is_public = true;
        self
    }

    /// Adds the origins of web pages that may call, such as `https://app.example.com:443`.
    pub fn allow_origins(mut self, origins: impl IntoIterator<Item: Into<String>>) -> Self {
        self.config.allowed_origins.extend(origins.into_iter().map(Into::into));
        self
    }

    /// Keeps no sessions, so that replicas can stand behind a plain load balancer.
    ///
    /// Protocol 2026-07-28 never has any. Without them, an older client cannot be asked for approval and cannot
    /// cancel a call by notification.
    pub fn stateless(mut self) -> Self {
        self.config.legacy_session_mode = false;
        self
    }

    /// A tower service to mount in your own application.
    ///
    /// It cannot see what address that listens on, so it fails without an [`authenticate`](Self::authenticate) hook.
    pub fn into_service(self) -> io::Result<HttpService<H>> {
        self.service(true)
    }

    /// Serves at `http://address/mcp` until Ctrl-C or `SIGTERM`, then lets running calls finish.
    pub async fn serve(self, address: impl ToSocketAddrs) -> io::Result<()> {
        let listener = self.bind(address).await?;
        self.serve_until_signal(listener).await
    }

    /// A second signal ends the wait for running calls.
    pub(crate) async fn serve_until_signal(self, listener: TcpListener) -> io::Result<()> {
        let first = first_signal().shared();
        let second = first.clone().then(|()| signal()).map(Ok);
        select(pin!(self.serve_until(listener, first)), pin!(second)).await.factor_first().0
    }

    /// Refuses an address before it listens on it.
    pub(crate) async fn bind(&self, address: impl ToSocketAddrs) -> io::Result<TcpListener> {
        let addresses: Vec<_> = tokio::net::lookup_host(address).await?.collect();
        self.require_hook(addresses.iter().any(|address| !address.ip().is_loopback()))?;
        TcpListener::bind(&addresses[..]).await
    }

    /// As [`serve`](Self::serve), on your own listener and until `stop` ends. It handles no signals.
    pub async fn serve_until(
        mut self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let address = listener.local_addr()?;
        if !address.ip().is_unspecified() {
            self.config.allowed_hosts.push(address.to_string());
        }
        let (server, _sessions) = (self.server.clone(), self.config.cancellation_token.clone().drop_guard());
        let service = self.service(!address.ip().is_loopback())?;
        let stopped = CancellationToken::new();
        let serving = listener::serve(listener, service, server.limits, stopped.clone());
        let mut serving = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(serving));
        stop.await;
        // The listener stays open meanwhile, for the answer or the cancellation that a running call may wait for.
        server.finish_running().await;
        stopped.cancel();
        loop {
            server.finish_running().await;
            // A request that was still arriving may start one more call. A slow reader is not waited for.
            if tokio::time::timeout(Duration::from_secs(5), &mut serving).await.is_ok()
                || server.shutdown.calls.is_empty()
            {
                break;
            }
        }
        // A keyed call outlives its connection.
        server.finish_running().await;
        Ok(())
    }

    fn require_hook(&self, is_exposed: bool) -> io::Result<()> {
        if self.hook.is_none() && self.resource.is_some() {
            let why = "nothing would check this protected resource's tokens; set `Http::authenticate`";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
        }
        if self.hook.is_none() && (is_exposed || self.is_public) {
            let why = "anyone who can reach this MCP server could call its tools; listen on a loopback address, or set `Http::authenticate`";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
        }
        Ok(())
    }

    fn service(self, is_exposed: bool) -> io::Result<HttpService<H>> {
        self.require_hook(is_exposed)?;
        self.require_clones()?;
        HttpService::new(self)
    }

    /// rmcp clones the handler for each session, and only a new clone of the server makes a new hosted handler.
    fn require_clones(&self) -> io::Result<()> {
        let before = CLONES.get();
        drop(self.handler.clone());
        if self.server.has_session_handlers && CLONES.get() == before {
            let why = "all sessions would share the handler of `with_each_session`; hold the `Server` by value, and not in an `Arc`";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        Ok(())
    }
}

impl<H> fmt::Debug for Http<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").field("config", &self.config).finish_non_exhaustive()
    }
}
