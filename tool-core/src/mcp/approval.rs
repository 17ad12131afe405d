//! Makes a call, and asks the person behind the client if it needs approval.
//!
//! Both protocol generations defer the call and then resume it, so the registry's own checks decide: the
//! approval is signed, expires, works once, and is for one principal and one set of arguments.

use std::time::{Duration, SystemTime};

use data_encoding::BASE64URL_NOPAD;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use serde::Deserialize;

use super::server::Request;
use super::shutdown::Shutdown;
use crate::guard::approval::unapproved;
use crate::{Context, Decision, Outcome, PendingApproval, View};

/// The key of our one question in `inputRequests`.
const KEY: &str = "approval";

pub(super) enum Answered {
    Outcome(Outcome),
    Question(InputRequiredResult),
}

pub(super) fn client_can_ask(request: &Request) -> bool {
    // An empty capability means forms.
    request
        .client_capabilities()
        .and_then(|can| can.elicitation)
        .is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

pub(super) async fn call(
    view: &View,
    call: &CallToolRequestParams,
    request: &Request,
    shutdown: &Shutdown,
) -> Result<Answered, ErrorData> {
    let arguments =
        call.arguments.as_ref().map_or_else(|| "{}".to_owned(), |sent| serde_json::json!(sent).to_string());
    let outcome = match &call.request_state {
        // An answer that comes without its question is ignored.
        None => view.call(&call.name, &arguments).await,
        Some(state) => {
            let pending = open(state).filter(|pending| {
                pending.tool() == call.name && view.registry.is_same_call(pending, &arguments)
            });
            let pending = pending
                .ok_or_else(|| ErrorData::invalid_params("`requestState` is not that of this call", None))?;
            let answer = call
                .input_responses
                .as_ref()
                .and_then(|answers| ElicitResult::deserialize(answers.get(KEY)?).ok());
            Box::pin(view.resume(pending, answer.map_or(Decision::Defer, decision))).await
        }
    };
    let Some(pending) = outcome.pending() else { return Ok(Answered::Outcome(outcome)) };
    let cannot_ask = |why: &str| Ok(Answered::Outcome(view.registry.refusal(unapproved(why))));
    if !client_can_ask(request) {
        return cannot_ask("This client cannot ask them");
    }
    // The form has no fields: accepting it is the approval.
    let form = ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: pending.question().to_owned(),
        requested_schema: ElicitationSchema::new(Default::default()),
    };
    if request
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
    {
        let questions = [(KEY.to_owned(), InputRequest::Elicitation(ElicitRequest::new(form)))];
        let state = BASE64URL_NOPAD.encode(serde_json::json!(pending).to_string().as_bytes());
        return Ok(Answered::Question(InputRequiredResult::new(Some(questions.into()), Some(state))));
    }
    let time_left = pending.expires_at().duration_since(SystemTime::now()).unwrap_or_default();
    match Box::pin(elicit(form, time_left, view.context(), request, shutdown)).await {
        Some(answer) => Ok(Answered::Outcome(Box::pin(view.resume(pending.clone(), decision(answer))).await)),
        None => cannot_ask("No answer came"),
    }
}

/// Asks a client of the older generation. A question whose answer can no longer count is withdrawn.
async fn elicit(
    form: ElicitRequestParams,
    time_left: Duration,
    context: &Context,
    request: &Request,
    shutdown: &Shutdown,
) -> Option<ElicitResult> {
    let question = ServerRequest::ElicitRequest(ElicitRequest::new(form));
    let mut asked =
        request.peer.send_cancellable_request(question, PeerRequestOptions::no_options()).await.ok()?;
    match shutdown.begun.run_until_cancelled(context.race(&mut asked.rx, Some(time_left))).await {
        Some(Ok(Ok(Ok(ClientResult::ElicitResult(answer))))) => Some(answer),
        Some(Ok(_)) => None,
        _ => {
            // A client that has stopped reading must not hold the call up.
            drop(tokio::time::timeout(Duration::from_secs(1), asked.cancel(None)).await);
            None
        }
    }
}

fn open(state: &str) -> Option<PendingApproval> {
    serde_json::from_slice(&BASE64URL_NOPAD.decode(state.as_bytes()).ok()?).ok()
}

fn decision(answer: ElicitResult) -> Decision {
    (answer.action == ElicitationAction::Accept).into()
}
