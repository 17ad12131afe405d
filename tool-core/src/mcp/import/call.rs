//! Sends one call, and judges what a failure says of its effect.
//!
//! A request is sent a second time only when the first provably did not run.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, ErrorCode, ErrorData,
    GetExtensions, InputRequest, InputRequiredResult, InputResponses, JsonObject, RequestParamsMeta,
    ServerResult,
};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};

use super::body::StreamedResult;
use super::error::{Failure, RemoteError};
use super::http::HttpError;
use super::link::Link;
use super::listing::Listing;
use super::session::{Host, Session};
use super::watch::Caller;
use super::{remote, result};
use crate::json::{self, text::clip};
use crate::mcp::TraceContext;
use crate::{Context, ToolError, codes};

/// How often a server may come back with questions in one call.
const MAX_ROUNDS: u32 = 10;
/// The codes with which the official SDKs report that a connection behind the server closed, or timed out.
const CONNECTION_CLOSED: ErrorCode = ErrorCode(-32000);
const REQUEST_TIMEOUT: ErrorCode = ErrorCode(-32001);

pub(super) struct Remote {
    pub(super) link: Arc<Link>,
    pub(super) name: String,
    /// If the import is pinned, the entry whose tool the server must still list.
    pub(super) pinned_entry: Option<Value>,
}

impl Remote {
    pub(super) async fn call(
        self: Arc<Self>,
        arguments: Value,
        context: Context,
    ) -> Result<CallToolResult, ToolError> {
        let context = Arc::new(context);
        let mut call = CallToolRequestParams::new(self.name.clone());
        let mut arguments = Arguments::new(arguments)?;
        if let Some(trace) = context.get::<TraceContext>() {
            call.set_traceparent(&trace.traceparent);
            if let Some(state) = &trace.tracestate {
                call.set_tracestate(state);
            }
        }
        for round in 0..MAX_ROUNDS {
            let answer = match self.send(&call, &mut arguments, &context).await {
                // The server may have done some of the work before it asked.
                Err(error) if round > 0 && error.code() != codes::TOOL_ERROR => {
                    return Err(ToolError::no_answer(error));
                }
                answer => answer?,
            };
            let ServerResult::InputRequiredResult(asked) = answer else { return result::read(answer) };
            let InputRequiredResult { input_requests, request_state, .. } = asked;
            let mut answers = InputResponses::new();
            for (key, request) in input_requests.into_iter().flatten() {
                let InputRequest::Elicitation(question) = request else {
                    return Err(ToolError::no_answer(
                        "the server asked for a model or for roots, which are not offered",
                    ));
                };
                let host = Host(self.link.settings.answerer.clone());
                answers
                    .insert(key, json!(host.answer(question.params, Some(Context::clone(&context))).await));
            }
            if answers.is_empty() {
                // The server is busy, and wants to be asked again.
                tokio::time::sleep(Duration::from_millis(50) * (round + 1)).await;
            }
            call.input_responses = (!answers.is_empty()).then_some(answers);
            call.request_state = request_state;
        }
        Err(ToolError::no_answer("the server's questions do not end"))
    }

    async fn send(
        &self,
        call: &CallToolRequestParams,
        arguments: &mut Arguments,
        context: &Arc<Context>,
    ) -> Result<ServerResult, ToolError> {
        let mut cause = "the server lost a session that it had just opened";
        for _ in 0..2 {
            let session = self.link.session().await.map_err(not_connected)?;
            if let Some(pinned) = &self.pinned_entry {
                let listing = match current_listing(&session).await {
                    Err(Failure::Http(HttpError::SessionLost)) => continue,
                    listing => listing.map_err(not_connected)?,
                };
                match listing.get(&self.name) {
                    Some(entry) if remote::keeps_pin(&self.link, pinned, entry) => {}
                    None if listing.incomplete.is_some() => {
                        session.forget_listing();
                        cause = "the page that lists the pinned tool could not be read";
                        continue;
                    }
                    _ => {
                        let message =
                            "The tool has changed on its server and is held back, so it did not run.";
                        return Err(ToolError::new(codes::FORBIDDEN, message).without_effect());
                    }
                }
            }
            let mut call = call.clone();
            call.arguments = arguments.for_request()?;
            let mut request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
            let streamed = StreamedResult::default();
            request.extensions_mut().insert(Caller(Arc::downgrade(context)));
            request.extensions_mut().insert(streamed.clone());
            // This only queues the request, so a failure means that it was not sent.
            if let Ok(handle) =
                session.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await
            {
                let pending =
                    Pending { session: &session, number: session.begin_wait(), handle: Some(handle) };
                match pending.answer().await {
                    Err(error) if found_no_session(&error) => {}
                    Err(error) => return Err(failure(error, &session)),
                    Ok(answer) => return Ok(streamed.take().unwrap_or(answer)),
                }
            }
            session.retire();
        }
        Err(unavailable().with_source(cause))
    }
}

/// The tools that the server has now. If the caller gives up on them, the server is probed.
async fn current_listing(session: &Session) -> Result<Arc<Listing>, Failure> {
    struct ProbeOnDrop<'a>(Option<&'a Session>);

    impl Drop for ProbeOnDrop<'_> {
        fn drop(&mut self) {
            if let Some(session) = self.0
                && let Ok(runtime) = tokio::runtime::Handle::try_current()
            {
                session.probe(&runtime);
            }
        }
    }

    let mut unanswered = ProbeOnDrop(Some(session));
    session.subscribe().await;
    let listing = session.listing().await;
    unanswered.0.take();
    listing
}

/// A call's arguments. Few calls are sent twice, and their text costs far less to keep than a copy of their tree.
struct Arguments {
    unsent: Option<Value>,
    text: String,
}

impl Arguments {
    fn new(arguments: Value) -> Result<Self, ToolError> {
        let text = serde_json::to_string(&arguments).map_err(ToolError::internal)?;
        Ok(Self { unsent: Some(arguments), text })
    }

    fn for_request(&mut self) -> Result<Option<JsonObject>, ToolError> {
        let arguments = match self.unsent.take() {
            Some(arguments) => arguments,
            None => json::parse(&self.text).map_err(ToolError::internal)?,
        };
        Ok(if let Value::Object(arguments) = arguments { Some(arguments) } else { None })
    }
}

/// A request that awaits its answer. Dropped before that, it is cancelled on the server.
struct Pending<'a> {
    session: &'a Session,
    number: u64,
    handle: Option<RequestHandle<RoleClient>>,
}

impl Pending<'_> {
    async fn answer(mut self) -> Result<ServerResult, ServiceError> {
        let Some(handle) = &mut self.handle else { return Err(ServiceError::TransportClosed) };
        let answer = (&mut handle.rx).await;
        self.handle = None;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.session.end_wait(self.number);
        if let Some(handle) = self.handle.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(handle.cancel(Some("the caller gave up".to_owned())));
            // The caller may have given up because the whole server hangs.
            self.session.probe(&runtime);
        }
    }
}

/// Whether the request met a server that had restarted, or a child that had died.
fn found_no_session(error: &ServiceError) -> bool {
    let ServiceError::TransportSend(error) = error else { return false };
    matches!(HttpError::inside(error), Some(HttpError::SessionLost))
        || error
            .error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Also notes what `error` says of the `session`.
fn failure(error: ServiceError, session: &Session) -> ToolError {
    if !matches!(error, ServiceError::McpError(_)) {
        // The server may be restarting, and come back with other tools.
        session.forget_listing();
    }
    match error {
        ServiceError::McpError(error) => reported(error),
        ServiceError::TransportSend(error) => match HttpError::inside(&error) {
            Some(HttpError::SessionInDoubt(error)) => {
                session.retire();
                reported(ErrorData::clone(error))
            }
            Some(http) => refusal(http).unwrap_or_else(|| ToolError::no_answer(http.clone())),
            None => ToolError::no_answer(RemoteError::new(&error)),
        },
        other => ToolError::no_answer(RemoteError::new(&other)),
    }
}

/// The model gets the server's reason, as it would from an `isError` result.
fn reported(error: ErrorData) -> ToolError {
    // These do not say how far the call got.
    if [ErrorCode::INTERNAL_ERROR, CONNECTION_CLOSED, REQUEST_TIMEOUT].contains(&error.code) {
        let details = json!({"reason": clip(&error.message, 2000)});
        return ToolError::no_answer(RemoteError::new(&error)).details(details);
    }
    error.into()
}

/// The error for a request that HTTP turned away before any tool saw it.
fn refusal(error: &HttpError) -> Option<ToolError> {
    let forbidden = |message| ToolError::new(codes::FORBIDDEN, message).without_effect();
    let refusal = match *error {
        HttpError::NoToken(_) | HttpError::Status { status: StatusCode::UNAUTHORIZED, .. } => {
            forbidden("The tool's server needs a new sign-in, so the tool did not run.")
        }
        HttpError::Status { status: StatusCode::FORBIDDEN, .. } => {
            forbidden("The tool's server does not allow this call, so it did not run.")
        }
        HttpError::Status { status: StatusCode::TOO_MANY_REQUESTS, retry_after } => {
            let error =
                ToolError::new(codes::RATE_LIMITED, "The tool's server is over a limit, so it did not run.");
            match retry_after {
                Some(wait) => error.retry_after(wait),
                None => error.retryable(),
            }
        }
        // A proxy may send 408 after it has passed the request on.
        HttpError::Status { status, .. }
            if status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT =>
        {
            let message =
                format!("The tool's server refused the call with HTTP {status}, so it did not run.");
            ToolError::new(codes::INTERNAL_ERROR, message).without_effect()
        }
        HttpError::NotSent(_) | HttpError::SessionLost => unavailable(),
        HttpError::Status { .. } | HttpError::SessionInDoubt(_) | HttpError::Broken(_) => return None,
    };
    Some(refusal.with_source(error.clone()))
}

fn not_connected(failure: Failure) -> ToolError {
    let error = match &failure {
        Failure::Http(http) => refusal(http).unwrap_or_else(unavailable),
        Failure::Backoff(wait) => unavailable().retry_after(*wait),
        Failure::Closed => {
            ToolError::new(codes::INTERNAL_ERROR, "The tool's server has stopped, so it did not run.")
                .without_effect()
        }
        _ => unavailable(),
    };
    error.with_source(failure)
}

fn unavailable() -> ToolError {
    ToolError::new(codes::INTERNAL_ERROR, "The tool's server cannot be reached, so it did not run.")
        .retryable()
}
