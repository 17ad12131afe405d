//! The path of every HTTP request: who sent it, whether there is room for it, and then rmcp.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::{fmt, io};

use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode, header};
use rmcp::ServerHandler;
use rmcp::transport::StreamableHttpService;

use super::activity::{Activity, InUse};
use super::quota::{Quota, Share};
use super::results::{ASIDE, Aside};
use super::sessions::Sessions;
use super::shortcuts::Shortcuts;
use super::signer::SessionSigner;
use super::streams::Streams;
use super::{Hook, Http, ProtectedResource};
use crate::Context;
use crate::mcp::Server;
use crate::mcp::server::incoming::Incoming;
use crate::mcp::server::limits::{InFlight, TOO_MANY_REQUESTS};
use crate::mcp::server::{lock, served};

pub(super) const SESSION: &str = "mcp-session-id";

/// A body of up to this size takes no share of [`Limits::body_bytes`](crate::mcp::Limits::body_bytes), so that a
/// cancellation, an answer or a small call gets past any number of large ones.
const SMALL_BODY: usize = 64 << 10;

/// About what one value takes in rmcp's tree of a message.
const BYTES_PER_VALUE: usize = 128;

/// What [`Http::into_service`] gives.
pub struct HttpService<H = Server>(Arc<Shared<H>>);

struct Shared<H> {
    server: Server,
    protocol: StreamableHttpService<H, Streams>,
    shortcuts: Shortcuts,
    hook: Option<Arc<Hook>>,
    resource: Option<ProtectedResource>,
    signer: SessionSigner,
    sessions: Sessions,
    requests: Arc<Quota>,
    streams: Arc<Quota>,
    body_bytes: Arc<Quota>,
    /// The `Host` and `Origin` that last passed rmcp's check.
    last_allowed: Mutex<[Option<HeaderValue>; 2]>,
}

/// The response to a request that goes no further.
type Refusal = Box<Response>;

/// What a request holds until its response has ended.
struct Held {
    _shares: Arc<Shares>,
    _connection: Option<InUse>,
    _session: Option<InUse>,
}

struct Shares {
    _request: Option<Share>,
    _body: Option<Share>,
    _values: Option<Share>,
}

impl<H: ServerHandler + Clone> HttpService<H> {
    pub(super) fn new(http: Http<H>) -> io::Result<Self> {
        let Http { server, handler, config, hook, resource, .. } = http;
        let limits = server.limits;
        let sessions = Sessions::new(&limits);
        // The body has been read, within its limit, by the time that rmcp gets it.
        let config = config.with_max_request_body_bytes(usize::MAX);
        let manager = Arc::new(Streams::new(server.clone(), Arc::clone(&sessions.manager)));
        Ok(Self(Arc::new(Shared {
            protocol: StreamableHttpService::new(move || Ok(handler.clone()), manager, config),
            shortcuts: Shortcuts::new(server.clone()),
            signer: SessionSigner::new()?,
            requests: Quota::new(limits.requests, limits.total_requests),
            streams: Quota::new(limits.requests, limits.total_requests),
            body_bytes: Quota::new(limits.body_bytes / 4, limits.body_bytes),
            last_allowed: Mutex::default(),
            server,
            hook,
            resource,
            sessions,
        })))
    }
}

impl<H: ServerHandler> HttpService<H> {
    /// Answers where no application routes the requests.
    pub(super) fn route(
        &self,
        request: Request<hyper::body::Incoming>,
    ) -> BoxFuture<'static, Result<Response, Infallible>> {
        let path = request.uri().path();
        if path == "/mcp" || self.0.described_at(path).is_some() {
            return tower_service::Service::call(&mut self.clone(), request);
        }
        Box::pin(async { Ok(StatusCode::NOT_FOUND.into_response()) })
    }
}

impl<H: ServerHandler> Shared<H> {
    async fn handle(&self, request: Request<Body>) -> Result<Response, Refusal> {
        let (mut parts, body) = request.into_parts();
        if let Some(resource) = self.described_at(parts.uri.path()) {
            return Ok(match parts.method {
                Method::GET | Method::HEAD => resource.metadata(),
                _ => (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response(),
            });
        }
        self.check_host_and_origin(&parts).await?;
        let caller = self.authenticate(&mut parts).await?;
        let principal = caller.get_principal();
        let session = parts.headers.get(SESSION).and_then(|id| self.sessions.begin_use(id.to_str().ok()?));

        let (mut incoming, body_share) = self.read(body, principal).await?;
        self.check_scopes(&incoming, &caller)?;
        let is_stream = parts.method == Method::GET || incoming.is_subscription();
        let is_endless = is_stream && !resumes_a_request(&parts);
        // An answer or a cancellation always gets through, since it is what ends a request.
        if (incoming.is_request() || is_endless) && self.server.shutdown.begun.is_cancelled() {
            return Err(refusal(StatusCode::SERVICE_UNAVAILABLE, "The server is shutting down"));
        }
        // A request that is resumed counts as a stream, since its call may still hold a share of the requests.
        let quota =
            if is_stream { Some(&self.streams) } else { incoming.is_request().then_some(&self.requests) };
        let request_share = quota.map(|quota| quota.take(principal, 1).ok_or_else(too_many)).transpose()?;
        let shares = Arc::new(Shares {
            _request: request_share,
            _body: body_share,
            _values: self.share_for_values(&incoming, principal)?,
        });
        // A request can outlive its connection. But a handler of the application's may keep one for good, as a subscription.
        if incoming.tool().is_some() || incoming.is_request() && self.server.carries_text {
            parts.extensions.insert(InFlight::new(Arc::clone(&shares)));
        }
        if let Some(arguments) = incoming.arguments.take() {
            parts.extensions.insert(arguments);
        }
        let connection = parts.extensions.remove::<Activity>().map(|connection| connection.begin());
        // A client opens its event stream again, so the listener may close one to make room for a call.
        let connection = connection.filter(|_| !is_endless);
        let held = Held { _shares: shares, _connection: connection, _session: session };

        if let Some(familiar) = self.shortcuts.find(&mut parts, &incoming) {
            drop(incoming);
            return Ok(self.shortcuts.respond(familiar, parts, held).await);
        }
        let aside = Aside::default();
        parts.extensions.insert(aside.clone());
        let request = Request::from_parts(parts, Body::from(incoming.for_rmcp().into_owned()));
        drop(incoming);
        let mut response =
            ASIDE.scope(aside.clone(), Box::pin(self.protocol.handle(request))).await.into_response();
        self.admit_session(&mut response, principal).await?;
        if is_endless {
            // This stream has no end of its own, and would hold up a graceful shutdown for ever.
            let finished = self.server.shutdown.finished.clone().cancelled_owned();
            response =
                response.map(|events| Body::from_stream(events.into_data_stream().take_until(finished)));
        }
        Ok(aside.complete(response, held).await)
    }

    fn described_at(&self, path: &str) -> Option<&ProtectedResource> {
        self.resource.as_ref().filter(|resource| resource.is_metadata(path))
    }

    /// rmcp checks both before it looks at the method. So a method that it does not serve runs only that check.
    async fn check_host_and_origin(&self, parts: &Parts) -> Result<(), Refusal> {
        let sent = [header::HOST, header::ORIGIN].map(|name| parts.headers.get(name).cloned());
        if parts.headers.contains_key(header::HOST) && *lock(&self.last_allowed) == sent {
            return Ok(());
        }
        let mut probe = Request::new(Body::empty());
        *probe.method_mut() = Method::OPTIONS;
        *probe.uri_mut() = parts.uri.clone();
        for name in [header::HOST, header::ORIGIN] {
            if let Some(value) = parts.headers.get(&name) {
                probe.headers_mut().insert(name, value.clone());
            }
        }
        let response = Box::pin(self.protocol.handle(probe)).await;
        if response.status() == StatusCode::METHOD_NOT_ALLOWED {
            *lock(&self.last_allowed) = sent;
            return Ok(());
        }
        Err(Box::new(response.into_response()))
    }

    /// Who calls. It leaves that in `parts`, with their session's id as rmcp knows it.
    async fn authenticate(&self, parts: &mut Parts) -> Result<Context, Refusal> {
        let Some(hook) = &self.hook else { return Ok(self.server.context.clone()) };
        let Some(caller) = hook(parts.clone()).await else {
            return Err(Box::new(match &self.resource {
                Some(resource) => resource.unauthorized(parts.headers.contains_key(header::AUTHORIZATION)),
                None => (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], "Unauthorized")
                    .into_response(),
            }));
        };
        if let Some(signed) = parts.headers.remove(SESSION) {
            let session = self.signer.verify(&signed, caller.get_principal());
            parts
                .headers
                .insert(SESSION, session.ok_or_else(|| refusal(StatusCode::NOT_FOUND, "Session not found"))?);
        }
        parts.extensions.insert(caller.clone());
        Ok(caller)
    }

    async fn read(&self, body: Body, principal: Option<&str>) -> Result<(Incoming, Option<Share>), Refusal> {
        let max_body = self.server.max_message();
        // A body that does not give its length is taken for one of the largest size.
        let most = body.size_hint().upper().map_or(max_body, |size| max_body.min(size as usize));
        let mut share = None;
        let reading = async {
            let (mut chunks, mut message) = (body.into_data_stream(), Vec::new());
            while let Some(chunk) = chunks.next().await {
                let chunk = chunk.map_err(|_| refusal(StatusCode::BAD_REQUEST, "The body cannot be read"))?;
                if message.len() + chunk.len() > max_body {
                    let why = format!("The body is longer than {max_body} bytes");
                    return Err(refusal(StatusCode::PAYLOAD_TOO_LARGE, why));
                }
                if message.len() + chunk.len() > SMALL_BODY && share.is_none() {
                    let bytes = most.min(self.server.limits.body_bytes / 4);
                    share = Some(self.body_bytes.take(principal, bytes).ok_or_else(too_many)?);
                }
                message.extend_from_slice(&chunk);
            }
            Ok(message)
        };
        let Ok(message) = tokio::time::timeout(self.server.limits.body_timeout, reading).await else {
            return Err(refusal(StatusCode::REQUEST_TIMEOUT, "The body did not arrive in time"));
        };
        let incoming = self.server.prepare(message?);
        self.server.check_values(&incoming).map_err(|why| refusal(StatusCode::PAYLOAD_TOO_LARGE, why))?;
        Ok((incoming, share))
    }

    /// A short request can hold many values, and rmcp keeps a tree of them while it runs.
    fn share_for_values(
        &self,
        incoming: &Incoming,
        principal: Option<&str>,
    ) -> Result<Option<Share>, Refusal> {
        let bytes =
            incoming.count_values_over(SMALL_BODY / BYTES_PER_VALUE).map(|count| count * BYTES_PER_VALUE);
        let Some(bytes) = bytes.filter(|_| incoming.is_request()) else { return Ok(None) };
        let share = self.body_bytes.take(principal, bytes.min(self.server.limits.body_bytes / 4));
        share.map(Some).ok_or_else(too_many)
    }

    /// Tells an OAuth client which scopes to come back with, if they are all that it lacks for this call.
    fn check_scopes(&self, incoming: &Incoming, caller: &Context) -> Result<(), Refusal> {
        let (Some(resource), Some(name)) = (&self.resource, incoming.tool()) else { return Ok(()) };
        let registry = self.server.registry();
        let Some(tool) = served(&registry, name) else { return Ok(()) };
        let missing: Vec<_> = tool.options().scopes.iter().filter(|scope| !caller.has_scope(scope)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        // The challenge repeats the scopes that it has, or its next token would lack them.
        let entitled = caller.clone().scopes(missing);
        if self.server.view_for(&registry, &entitled).offers(name) {
            return Err(Box::new(resource.insufficient_scope(entitled.get_scopes())));
        }
        Ok(())
    }

    /// If `response` opens a session, makes room for it and ties it to `principal`.
    async fn admit_session(&self, response: &mut Response, principal: Option<&str>) -> Result<(), Refusal> {
        let Some(session) = response.headers_mut().get_mut(SESSION) else { return Ok(()) };
        if !self.sessions.admit(session.to_str().unwrap_or_default(), principal).await {
            return Err(refusal(StatusCode::SERVICE_UNAVAILABLE, "There is no room for another session"));
        }
        if self.hook.is_some()
            && let Some(signed) = self.signer.sign(session, principal)
        {
            *session = signed;
        }
        Ok(())
    }
}

/// rmcp's ids for the events of a request's stream are `INDEX/REQUEST`, and those of a session's own are `INDEX`.
fn resumes_a_request(parts: &Parts) -> bool {
    parts.method == Method::GET
        && parts.headers.get("last-event-id").is_some_and(|id| id.as_bytes().contains(&b'/'))
}

fn refusal(status: StatusCode, why: impl Into<String>) -> Refusal {
    Box::new((status, why.into()).into_response())
}

fn too_many() -> Refusal {
    Box::new((StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, "1")], TOO_MANY_REQUESTS).into_response())
}

impl<H: ServerHandler, B> tower_service::Service<Request<B>> for HttpService<H>
where
    B: HttpBody<Data = Bytes, Error: Into<axum::BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut std::task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (shared, request) = (Arc::clone(&self.0), request.map(Body::new));
        Box::pin(async move { Ok(shared.handle(request).await.unwrap_or_else(|refusal| *refusal)) })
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
