//! Serving over Streamable HTTP.

use std::convert::Infallible;
use std::fmt;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::future::{BoxFuture, select};
use futures_util::{FutureExt, StreamExt};
use http::request::Parts;
use http::{Method, Request, StatusCode, header};
use rmcp::ServerHandler;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::{TcpListener, ToSocketAddrs};

use super::Server;
use super::session::SessionSigner;
use super::shutdown::{Shutdown, signal};
use crate::Context;

const SESSION: &str = "mcp-session-id";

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
        self.http_with(self.clone())
    }

    /// As [`http`](Self::http), for a `handler` of your own that holds a clone of this server.
    pub fn http_with<H>(&self, handler: H) -> Http<H> {
        let origins = ["localhost", "127.0.0.1", "[::1]"]
            .into_iter()
            .flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*")));
        let config = StreamableHttpServerConfig::default()
            .with_allowed_origins(origins)
            .with_json_response(true)
            .with_max_request_body_bytes(self.max_message());
        Http { server: self.clone(), handler, config, hook: None, is_public: false }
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
        let first = signal().shared();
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
        let app = axum::Router::new().route_service("/mcp", self.service(!address.ip().is_loopback())?);
        // A small event must not wait for the acknowledgement of the one before.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let stop = stop.shared();
        let serving = axum::serve(listener, app).with_graceful_shutdown(stop.clone()).into_future();
        let mut serving = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(serving));
        stop.await;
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
        if self.hook.is_none() && (is_exposed || self.is_public) {
            let why = "anyone who can reach this MCP server could call its tools; listen on a loopback address, or set `Http::authenticate`";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
        }
        Ok(())
    }

    fn service(self, is_exposed: bool) -> io::Result<HttpService<H>> {
        self.require_hook(is_exposed)?;
        let Self { server, handler, config, hook, .. } = self;
        let protocol = StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config);
        Ok(HttpService(Arc::new(Shared {
            protocol,
            hook,
            signer: SessionSigner::new()?,
            shutdown: server.shutdown,
        })))
    }
}

/// What [`Http::into_service`] gives.
pub struct HttpService<H = Server>(Arc<Shared<H>>);

struct Shared<H> {
    protocol: StreamableHttpService<H, LocalSessionManager>,
    hook: Option<Arc<Hook>>,
    signer: SessionSigner,
    shutdown: Shutdown,
}

impl<H: ServerHandler> Shared<H> {
    async fn handle(&self, request: Request<Body>) -> Response {
        if self.shutdown.begun.is_cancelled() {
            return (StatusCode::SERVICE_UNAVAILABLE, "The server is shutting down").into_response();
        }
        if request.method() != Method::GET {
            return self.authenticated(request).await;
        }
        // This stream has no end of its own, and would hold up a graceful shutdown for ever.
        let finished = self.shutdown.finished.clone().cancelled_owned();
        let response = self.authenticated(request).await;
        response.map(|events| Body::from_stream(events.into_data_stream().take_until(finished)))
    }

    async fn authenticated(&self, request: Request<Body>) -> Response {
        let Some(hook) = &self.hook else { return self.protocol.handle(request).await.into_response() };
        let (mut parts, body) = request.into_parts();
        let Some(context) = hook(parts.clone()).await else {
            return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], "Unauthorized")
                .into_response();
        };
        let principal = context.get_principal();
        if let Some(signed) = parts.headers.remove(SESSION) {
            let Some(session) = self.signer.verify(&signed, principal) else {
                return (StatusCode::NOT_FOUND, "Session not found").into_response();
            };
            parts.headers.insert(SESSION, session);
        }
        parts.extensions.insert(context.clone());
        let mut response = self.protocol.handle(Request::from_parts(parts, body)).await.into_response();
        if let Some(session) = response.headers_mut().get_mut(SESSION)
            && let Some(signed) = self.signer.sign(session, principal)
        {
            *session = signed;
        }
        response
    }
}

impl<H: ServerHandler, B> tower_service::Service<Request<B>> for HttpService<H>
where
    B: HttpBody<Data = axum::body::Bytes, Error: Into<axum::BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut std::task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (shared, request) = (Arc::clone(&self.0), request.map(Body::new));
        Box::pin(async move { Ok(shared.handle(request).await) })
    }
}

impl<H> Clone for HttpService<H> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<H> fmt::Debug for HttpService<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService").finish_non_exhaustive()
    }
}

impl<H> fmt::Debug for Http<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").field("config", &self.config).finish_non_exhaustive()
    }
}
