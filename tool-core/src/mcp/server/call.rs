//! The path of every `tools/call`, from the request to the response.

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::sync::mpsc;
use tracing::Instrument;

use super::arguments::Arguments;
use super::progress::with_progress;
use super::shortcut::Vetted;
use super::{Server, TraceContext, approval, blocks, carried, extension, served, trace};
use crate::{Content, Context, Definition, Outcome, ToolError, View, codes, json};

/// How often one request asks an older client. A question is asked anew if it changed while the person read it,
/// and one that changes every time must not keep a client that accepts everything busy for ever.
const MOST_QUESTIONS: usize = 5;

impl Server {
    pub(super) async fn call(
        &self,
        call: &CallToolRequestParams,
        request: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let _running = self.shutdown.calls.token();
        let registry = match request.extensions.get() {
            Some(Vetted { registry, .. }) => registry.clone(),
            None => self.registry(),
        };
        let tool = served(&registry, &call.name);
        let span = trace::span(tool.map(Definition::name), request);
        let mut context = self.caller(request).request_id(request.id.to_string());
        let is_exposed = registry.exposes_context(&call.name);
        if let Some(trace) = TraceContext::of(request) {
            if let Some(link) = &self.link_trace {
                link(&span, &trace);
            }
            context = context.with(trace);
        }
        // rmcp also cancels this token when the client hangs up, which must not leave a write half done.
        context = context.cancellation(request.ct.clone());
        let write = tool
            .filter(|tool| !tool.options().read_only)
            .map(|tool| self.connection.begin_write(tool, request));
        if let Some(write) = &write {
            context = context.write_cancellation(write.cancellation.clone());
        }
        // The peer comes after the application has narrowed the view, so that no filter has it for only some tools.
        let view_for = |context: &Context| {
            let view = self.view_for(&registry, context);
            if !is_exposed {
                return view;
            }
            let with_peer = view.context().clone().with(request.peer.clone());
            view.with_context(with_peer)
        };
        if !is_exposed || request.meta.get_progress_token().is_none() {
            return self.run(view_for(&context), call, request).instrument(span).await;
        }
        // A tool that reports faster than the client reads loses reports, and is never held up.
        let (sender, reports) = mpsc::channel(256);
        let context = context.on_progress(move |progress| drop(sender.try_send(progress)));
        let running = self.run(view_for(&context), call, request).instrument(span);
        Box::pin(with_progress(running, reports, request)).await
    }

    /// Makes the call, or resumes it if the request answers a question.
    async fn run(
        &self,
        mut view: View,
        call: &CallToolRequestParams,
        request: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let may_ask = view.registry().definition(&call.name).is_some_and(|tool| tool.options().may_ask());
        if may_ask && approval::client_can_ask(request) {
            view = view.defer_approvals();
        }
        let respond = |outcome| self.response(&view, &call.name, outcome, request);
        if extension::<Arguments>(&request.extensions).is_none()
            && let Some(refusal) = Box::pin(super::rounding::refusal(&view, call)).await
        {
            return respond(refusal);
        }
        let arguments = match Arguments::text(call, request) {
            Ok(arguments) => arguments,
            Err(error) => return respond(view.registry().refusal(error)),
        };
        let outcome = match &call.request_state {
            // An answer that comes without its question is ignored.
            None => view.call(&call.name, &arguments).await,
            Some(state) => {
                let pending = approval::read_state(state)
                    .filter(|pending| {
                        pending.tool() == call.name && view.registry().is_same_call(pending, &arguments)
                    })
                    .ok_or_else(|| {
                        ErrorData::invalid_params("`requestState` is not that of this call", None)
                    })?;
                let decision = approval::decision_in(call, &pending, view.registry());
                Box::pin(view.resume(pending, decision)).await
            }
        };
        match outcome.pending() {
            None => respond(outcome),
            Some(_) if !approval::client_can_ask(request) => {
                respond(unapproved(&view, "This client cannot ask them"))
            }
            Some(pending) if approval::takes_input_requests(request) => {
                Ok(approval::input_required(pending, view.registry()).into())
            }
            Some(_) => respond(Box::pin(self.ask_and_resume(&view, outcome, request)).await),
        }
    }

    /// Asks a client of the older generation, whose request stays open meanwhile, until nothing is pending.
    async fn ask_and_resume(
        &self,
        view: &View,
        mut outcome: Outcome,
        request: &RequestContext<RoleServer>,
    ) -> Outcome {
        let mut questions = 0;
        while let Some(pending) = outcome.pending() {
            if questions == MOST_QUESTIONS {
                return unapproved(view, "The question changed each time that they answered it");
            }
            questions += 1;
            let Some(decision) = approval::elicit(pending, view.context(), request, &self.shutdown).await
            else {
                return unapproved(view, "No answer came");
            };
            outcome = view.resume(pending.clone(), decision).await;
        }
        outcome
    }

    fn response(
        &self,
        view: &View,
        name: &str,
        outcome: Outcome,
        request: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if outcome.is_in_doubt() {
            // The tool may run on, in a registry that has been replaced by the time of a shutdown.
            let registry = view.registry().clone();
            self.shutdown.calls.spawn(async move { registry.finish_running().await });
        }
        if let Some(error) = outcome.error()
            && error.code() == codes::UNKNOWN_TOOL
            && outcome.attempts() == 0
        {
            return Err(ErrorData::invalid_params(error.message().to_owned(), None));
        }
        let is_content = outcome.content().is_some()
            && view.registry().definition(name).is_some_and(Definition::returns_content);
        let is_plain = outcome.is_ok() && outcome.content().is_none() && outcome.edited_arguments().is_none();
        if is_plain && self.carries_text {
            let mut result = CallToolResult::success(vec![carried::same_as_text()]);
            result.structured_content = Some(carried::structured(outcome.into_json(), request));
            return Ok(result.into());
        }
        // Some clients check structured content against the success schema, even on an error. So an error has
        // none, and only the text tells of edited arguments.
        let structured = if is_content {
            outcome.content().and_then(Content::get_structured).cloned()
        } else if outcome.is_ok() {
            self.structured(&outcome, request)
        } else {
            None
        };
        let told =
            if outcome.edited_arguments().is_some() { outcome.for_model().into_owned() } else { outcome };
        if let Some(error) = told.error() {
            let mut result = CallToolResult::error(vec![ContentBlock::text(told.json())]);
            result.meta = blocks::meta_object(error.get_meta());
            return Ok(result.into());
        }
        let meta = told.content().and_then(|content| blocks::meta_object(content.get_meta()));
        let mut result = CallToolResult::success(match told.content() {
            Some(content) => content.annotated().map(|(block, about)| blocks::to_mcp(block, about)).collect(),
            None => vec![ContentBlock::text(told.into_json())],
        });
        result.structured_content = structured;
        result.meta = meta;
        Ok(result.into())
    }

    /// `outcome` as structured content. There is none if a `Value` is needed, and would change it.
    fn structured(&self, outcome: &Outcome, request: &RequestContext<RoleServer>) -> Option<Value> {
        if self.carries_text {
            return Some(carried::structured(outcome.json().to_owned(), request));
        }
        let value: Value = serde_json::from_str(outcome.json()).ok()?;
        json::same(outcome.json(), &value.to_string()).then_some(value)
    }
}

fn unapproved(view: &View, why: &str) -> Outcome {
    let message = format!("This tool needs the user's approval. {why}, so it did not run.");
    view.registry().refusal(ToolError::new(codes::CONFIRMATION_REQUIRED, message))
}
