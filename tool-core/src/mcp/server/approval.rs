//! Asking the person behind the client for approval, in each protocol generation.
//!
//! Both generations defer the call and then resume it, so the registry's own checks decide: the approval is
//! signed, expires, works once, and is for one principal and one set of arguments.

use std::time::{Duration, SystemTime};

use data_encoding::BASE64URL_NOPAD;
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use serde::Deserialize;
use tokio::time::timeout;

use super::shutdown::Shutdown;
use crate::{Context, Decision, PendingApproval, Registry};

/// The key of our one question in `inputRequests`. A form goes by the first argument that it asks for.
fn key<'a>(pending: &PendingApproval, registry: &'a Registry) -> &'a str {
    let asked = registry.definition(pending.tool()).and_then(|tool| tool.options().asks.first());
    asked.filter(|_| pending.form().is_some()).map_or("approval", String::as_str)
}

pub(super) fn client_can_ask(request: &RequestContext<RoleServer>) -> bool {
    // An empty capability means forms.
    request
        .client_capabilities()
        .and_then(|can| can.elicitation)
        .is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// Whether the client is of the newer generation, which gets a question as a result and then calls again.
pub(super) fn takes_input_requests(request: &RequestContext<RoleServer>) -> bool {
    request
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

/// The question for a client of the newer generation, with the approval as the state that it sends back.
pub(super) fn input_required(pending: &PendingApproval, registry: &Registry) -> InputRequiredResult {
    let questions = [(key(pending, registry).to_owned(), InputRequest::Elicitation(form(pending)))];
    let state = serde_json::to_vec(pending).expect("a pending approval is JSON");
    InputRequiredResult::new(Some(questions.into()), Some(BASE64URL_NOPAD.encode(&state)))
}

/// The approval in the state of [`input_required`].
pub(super) fn read_state(state: &str) -> Option<PendingApproval> {
    serde_json::from_slice(&BASE64URL_NOPAD.decode(state.as_bytes()).ok()?).ok()
}

/// The answer to [`input_required`]. Without one, the question stays open.
pub(super) fn decision_in(
    call: &CallToolRequestParams,
    pending: &PendingApproval,
    registry: &Registry,
) -> Decision {
    let answer = call.input_responses.as_ref().and_then(|answers| answers.get(key(pending, registry)));
    match answer.map(ElicitResult::deserialize) {
        Some(Ok(answer)) => decision(answer, pending),
        _ => Decision::Defer,
    }
}

/// Asks a client of the older generation. A question whose answer can no longer count is withdrawn.
pub(super) async fn elicit(
    pending: &PendingApproval,
    context: &Context,
    request: &RequestContext<RoleServer>,
    shutdown: &Shutdown,
) -> Option<Decision> {
    let question = ServerRequest::ElicitRequest(form(pending));
    let mut asked =
        request.peer.send_cancellable_request(question, PeerRequestOptions::no_options()).await.ok()?;
    let time_left = pending.expires_at().duration_since(SystemTime::now()).unwrap_or_default();
    let in_time = async {
        let unless_expired = timeout(time_left, &mut asked.rx);
        context.until_interrupted(unless_expired).await.ok()?.ok()
    };
    let Some(received) = shutdown.begun.run_until_cancelled(in_time).await.flatten() else {
        // A client that has stopped reading must not hold the call up.
        drop(timeout(Duration::from_secs(1), asked.cancel(None)).await);
        return None;
    };
    match received.ok()? {
        Ok(ClientResult::ElicitResult(answer)) => Some(decision(answer, pending)),
        _ => None,
    }
}

/// An approval's form has no fields: accepting it is the yes.
fn form(pending: &PendingApproval) -> ElicitRequest {
    let fields = pending.form().and_then(|schema| serde_json::from_value(schema).ok());
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: pending.prompt(),
        requested_schema: fields.unwrap_or_else(|| ElicitationSchema::new(Default::default())),
    })
}

fn decision(answer: ElicitResult, pending: &PendingApproval) -> Decision {
    match (answer.action, answer.content) {
        (ElicitationAction::Accept, Some(filled)) if pending.form().is_some() => {
            Decision::ApproveWith(filled)
        }
        (ElicitationAction::Accept, _) => Decision::Approve,
        _ => Decision::Decline,
    }
}
