//! Makes a call, and asks the person behind the client if it needs approval.
//!
//! Both protocol generations defer the call and then resume it, so the registry's own checks decide: the
//! approval is signed, expires, works once, and is for one principal and one set of arguments.

use std::pin::pin;
use std::time::SystemTime;

use data_encoding::BASE64URL_NOPAD;
use futures_util::future::{Either, select};
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion,
};
use serde::Deserialize;

use super::server::Request;
use super::shutdown::Shutdown;
use crate::guard::approval::unapproved;
use crate::{Decision, Outcome, PendingApproval, View};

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
    let arguments = call.arguments.as_ref().map_or_else(|| "{}".to_owned(), crate::output::to_text);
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
        let state = BASE64URL_NOPAD.encode(crate::output::to_text(pending).as_bytes());
        return Ok(Answered::Question(InputRequiredResult::new(Some(questions.into()), Some(state))));
    }
    let time_left = pending.expires_at().duration_since(SystemTime::now()).unwrap_or_default();
    let asked = Box::pin(view.context().race(request.peer.create_elicitation(form), Some(time_left)));
    match select(asked, pin!(shutdown.begun())).await {
        Either::Left((Ok(Ok(answer)), _)) => {
            Ok(Answered::Outcome(Box::pin(view.resume(pending.clone(), decision(answer))).await))
        }
        _ => cannot_ask("No answer came"),
    }
}

fn open(state: &str) -> Option<PendingApproval> {
    serde_json::from_slice(&BASE64URL_NOPAD.decode(state.as_bytes()).ok()?).ok()
}

fn decision(answer: ElicitResult) -> Decision {
    (answer.action == ElicitationAction::Accept).into()
}
