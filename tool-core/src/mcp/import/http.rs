//! The HTTP requests under rmcp's transport.
//!
//! rmcp's own client gives most statuses only as text, has the URL in its errors and logs, and cannot change a token.

use std::collections::HashMap;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use reqwest::Response;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorCode, ErrorData, GetExtensions, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
    StreamableHttpPostResponse,
};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::body::{self, AwaitedResult, Events, StreamedResult};
use super::error::{Failure, RemoteError};
use super::{Settings, TokenSource, message};

const SESSION_ID: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";

type Headers = HashMap<HeaderName, HeaderValue>;
type TransportError = StreamableHttpError<HttpError>;

/// Why a request got no answer. None of these holds the URL.
#[derive(Clone, Debug)]
pub(super) enum HttpError {
    /// No byte of the request reached the server.
    NotSent(RemoteError),
    /// The host could not give a token.
    NoToken(RemoteError),
    /// The server does not know the session.
    SessionLost,
    /// A call got the status of a lost session, but may have run.
    SessionInDoubt(Box<ErrorData>),
    Status {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    /// The exchange broke off, or the answer cannot be read.
    Broken(RemoteError),
}

impl HttpError {
    pub(super) fn inside(error: &DynamicTransportError) -> Option<&Self> {
        match error.error.downcast_ref::<TransportError>()? {
            StreamableHttpError::Client(own) => Some(own),
            _ => None,
        }
    }

    fn of_request(error: reqwest::Error) -> Self {
        let is_unsent = error.is_connect() || error.is_builder();
        let cause = RemoteError::new(&error.without_url());
        if is_unsent { Self::NotSent(cause) } else { Self::Broken(cause) }
    }

    fn of_status(response: &Response) -> Self {
        let retry_after = text(response, "retry-after").and_then(|wait| match wait.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => httpdate::parse_http_date(wait).ok()?.duration_since(SystemTime::now()).ok(),
        });
        Self::Status { status: response.status(), retry_after }
    }

    fn broken(error: impl Error) -> Self {
        Self::Broken(RemoteError::new(&error))
    }
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSent(_) => f.write_str("the server cannot be reached"),
            Self::NoToken(_) => f.write_str("no token could be fetched"),
            Self::SessionLost => f.write_str("the server does not know the session"),
            Self::SessionInDoubt(_) => f.write_str("the server may have lost the session"),
            Self::Status { status, .. } => write!(f, "HTTP {status}"),
            Self::Broken(_) => f.write_str("the server's answer could not be read"),
        }
    }
}

impl Error for HttpError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::NotSent(cause) | Self::NoToken(cause) | Self::Broken(cause) => Some(cause),
            Self::SessionLost | Self::SessionInDoubt(_) | Self::Status { .. } => None,
        }
    }
}

/// A server's URL and the credentials for it, which all its sessions share.
#[derive(Clone)]
pub(super) struct Endpoint {
    client: reqwest::Client,
    url: Arc<str>,
    token_source: Option<Arc<TokenSource>>,
    token: Arc<Mutex<Option<Arc<str>>>>,
}

impl Endpoint {
    pub(super) fn new(url: &str, settings: &Settings) -> Result<Self, Failure> {
        let client = reqwest::Client::builder()
            .default_headers(secret_headers(&settings.headers).map_err(Failure::Header)?)
            // A write on a kept connection that the server has just closed would have an unknown outcome.
            .pool_max_idle_per_host(0)
            .redirect(reqwest::redirect::Policy::custom(follow_within_origin))
            .referer(false)
            .build()
            .map_err(Failure::Client)?;
        Ok(Self {
            client,
            url: url.into(),
            token_source: settings.token_source.clone(),
            token: Arc::default(),
        })
    }

    pub(super) fn transport(&self) -> StreamableHttpClientTransport<Self> {
        // rmcp logs the URL that it is given.
        let mut config = StreamableHttpClientTransportConfig::with_uri("hidden");
        // The link opens new sessions, so that it sees the tools of each.
        config.reinit_on_expired_session = false;
        config.max_concurrent_requests = 256;
        StreamableHttpClientTransport::with_client(self.clone(), config)
    }

    /// The token to send, which is a new one if the server has `refused` the present one. Calls that are refused
    /// together share one new token.
    async fn token(
        &self,
        refused: Option<&Arc<str>>,
        challenge: Option<String>,
    ) -> Result<Option<Arc<str>>, HttpError> {
        let Some(fetch) = &self.token_source else { return Ok(None) };
        let mut token = self.token.lock().await;
        if token.as_ref().is_none_or(|token| refused.is_some_and(|refused| Arc::ptr_eq(refused, token))) {
            let fetched =
                fetch(challenge).await.map_err(|error| HttpError::NoToken(RemoteError::new(&*error)))?;
            *token = Some(fetched.into());
        }
        Ok(token.clone())
    }

    fn request(&self, method: Method, session: Option<&str>, headers: Headers) -> reqwest::RequestBuilder {
        let request = self.client.request(method, &*self.url).headers(headers.into_iter().collect());
        let request = request.header(header::ACCEPT, "application/json, text/event-stream");
        match session {
            Some(session) => request.header(SESSION_ID, session),
            None => request,
        }
    }

    async fn send(&self, request: reqwest::RequestBuilder) -> Result<Response, HttpError> {
        let Some(token) = self.token(None, None).await? else {
            return request.send().await.map_err(HttpError::of_request);
        };
        let again = request.try_clone();
        let response = request.bearer_auth(&token).send().await.map_err(HttpError::of_request)?;
        let challenge = text(&response, "www-authenticate").map(str::to_owned);
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some(again) = again
            && let Some(fresh) = self.token(Some(&token), challenge).await?
        {
            return again.bearer_auth(fresh).send().await.map_err(HttpError::of_request);
        }
        Ok(response)
    }

    async fn post(
        &self,
        message: ClientJsonRpcMessage,
        session: Option<&str>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let body = serde_json::to_vec(&message).map_err(HttpError::broken)?;
        let request =
            self.request(Method::POST, session, headers).header(header::CONTENT_TYPE, "application/json");
        let response = self.send(request.body(body)).await?;
        let ClientJsonRpcMessage::Request(request) = message else {
            let is_taken = response.status().is_success();
            return if is_taken {
                Ok(StreamableHttpPostResponse::Accepted)
            } else {
                Err(HttpError::of_status(&response))
            };
        };
        if !response.status().is_success() {
            let error = rpc_error(response, &request.request, &request.id, session.is_some()).await?;
            return Ok(StreamableHttpPostResponse::Json(
                ServerJsonRpcMessage::error(error, Some(request.id)),
                None,
            ));
        }
        let session = text(&response, SESSION_ID).map(str::to_owned);
        if response.status() == StatusCode::ACCEPTED {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        if is_event_stream(&response) {
            let place = request.request.extensions().get::<StreamedResult>().cloned();
            let awaited = place.map(|place| AwaitedResult { id: request.id, place });
            return Ok(StreamableHttpPostResponse::Sse(body::events(response, awaited), session));
        }
        let text = body::text(response).await.map_err(HttpError::broken)?;
        let answer = message::read(&text)
            .ok_or_else(|| HttpError::broken(std::io::Error::other("it is not a JSON-RPC message")))?;
        Ok(StreamableHttpPostResponse::Json(answer, session))
    }
}

impl StreamableHttpClient for Endpoint {
    type Error = HttpError;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, TransportError> {
        self.post(message, session.as_deref(), headers).await.map_err(StreamableHttpError::Client)
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), TransportError> {
        let request = self.request(Method::DELETE, Some(&session), headers);
        self.send(request).await.map(drop).map_err(StreamableHttpError::Client)
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event_id: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, TransportError> {
        let mut request = self.request(Method::GET, session.as_deref(), headers);
        if let Some(id) = last_event_id {
            request = request.header("last-event-id", id);
        }
        let response = self.send(request).await.map_err(StreamableHttpError::Client)?;
        match response.status() {
            StatusCode::OK if is_event_stream(&response) => Ok(body::events(response, None)),
            StatusCode::OK | StatusCode::METHOD_NOT_ALLOWED => {
                Err(StreamableHttpError::ServerDoesNotSupportSse)
            }
            StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND if session.is_some() => {
                Err(StreamableHttpError::SessionExpired)
            }
            _ => Err(StreamableHttpError::Client(HttpError::of_status(&response))),
        }
    }
}

/// The JSON-RPC error that a failed response stands for, unless its status says more.
async fn rpc_error(
    response: Response,
    request: &ClientRequest,
    id: &RequestId,
    has_session: bool,
) -> Result<ErrorData, HttpError> {
    let (status, by_status) = (response.status(), HttpError::of_status(&response));
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
        return Err(by_status);
    }
    let text = body::text(response).await;
    let body: Value = serde_json::from_str(text.as_deref().unwrap_or_default()).unwrap_or_default();
    let is_unreadable = match &text {
        Ok(text) => body.is_null() && text.trim_start().starts_with('{'),
        Err(_) => true,
    };
    // A server that names a call has read it, and may have run it, so it must not be sent again.
    let names_request = body["id"].is_number() || body["id"] == id.to_string();
    let may_have_run =
        matches!(request, ClientRequest::CallToolRequest(_)) && (names_request || is_unreadable);
    // The specification says 404, but many servers answer a session from before their restart with 400.
    let may_be_lost = has_session && matches!(status, StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND);
    match ErrorData::deserialize(&body["error"]) {
        Ok(error) if error.code == ErrorCode::INVALID_PARAMS => Ok(error),
        error if may_have_run => {
            let error = error.unwrap_or_else(|_| {
                ErrorData::internal_error(
                    format!("the server's answer, with {by_status}, cannot be read"),
                    None,
                )
            });
            if may_be_lost { Err(HttpError::SessionInDoubt(Box::new(error))) } else { Ok(error) }
        }
        _ if may_be_lost => Err(HttpError::SessionLost),
        Ok(error) => Ok(error),
        // An error makes rmcp go on to `initialize`, which an older server knows.
        Err(_) if matches!(request, ClientRequest::DiscoverRequest(_)) => {
            Ok(ErrorData::invalid_request(by_status.to_string(), None))
        }
        Err(_) => Err(by_status),
    }
}

fn secret_headers(headers: &[(String, String)]) -> Result<HeaderMap, http::Error> {
    let mut all = HeaderMap::new();
    for (name, value) in headers {
        let mut value = HeaderValue::from_str(value)?;
        value.set_sensitive(true);
        all.insert(name.parse::<HeaderName>()?, value);
    }
    Ok(all)
}

/// Another origin must not get the headers, and the other statuses turn a POST into a GET.
fn follow_within_origin(attempt: reqwest::redirect::Attempt<'_>) -> reqwest::redirect::Action {
    let keeps_body =
        matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
    if keeps_body && stays && attempt.previous().len() <= 10 { attempt.follow() } else { attempt.stop() }
}

fn text<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_event_stream(response: &Response) -> bool {
    text(response, "content-type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}
