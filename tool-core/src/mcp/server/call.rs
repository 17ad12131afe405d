//! The path of every `tools/call`, from the request to the response.

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::mpsc;

use super::progress::with_progress;
use super::{Server, approval, blocks};
use crate::{Definition, Outcome, ToolError, View, codes};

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
        let context = self.caller(request).call_id(request.id.to_string()).cancellation(request.ct.clone());
        if request.meta.get_progress_token().is_none() {
            return self.run(self.view_for(&context), call, request).await;
        }
        // A tool that reports faster than the client reads loses reports, and is never held up.
        let (sender, reports) = mpsc::channel(256);
        let context = context.on_progress(move |progress| drop(sender.try_send(progress)));
        Box::pin(with_progress(self.run(self.view_for(&context), call, request), reports, request)).await
    }

    /// Makes the call, or resumes it if the request answers a question.
    async fn run(
        &self,
        mut view: View,
        call: &CallToolRequestParams,
        request: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let may_ask = self.registry.definition(&call.name).is_some_and(|tool| tool.options().may_ask());
        if may_ask && approval::client_can_ask(request) {
            view = view.defer_approvals();
        }
        let arguments = match &call.arguments {
            Some(arguments) => serde_json::to_string(arguments).expect("a JSON object can be written"),
            None => "{}".to_owned(),
        };
        let outcome = match &call.request_state {
            // An answer that comes without its question is ignored.
            None => view.call(&call.name, &arguments).await,
            Some(state) => {
                let pending = approval::read_state(state)
                    .filter(|pending| {
                        pending.tool() == call.name && self.registry.is_same_call(pending, &arguments)
                    })
                    .ok_or_else(|| {
                        ErrorData::invalid_params("`requestState` is not that of this call", None)
                    })?;
                Box::pin(view.resume(pending, approval::decision_in(call))).await
            }
        };
        match outcome.pending() {
            None => self.response(&call.name, outcome),
            Some(_) if !approval::client_can_ask(request) => {
                self.response(&call.name, self.unapproved("This client cannot ask them"))
            }
            Some(pending) if approval::takes_input_requests(request) => {
                Ok(approval::input_required(pending).into())
            }
            Some(_) => {
                self.response(&call.name, Box::pin(self.ask_and_resume(&view, outcome, request)).await)
            }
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
                return self.unapproved("The question changed each time that they answered it");
            }
            questions += 1;
            let Some(decision) = approval::elicit(pending, view.context(), request, &self.shutdown).await
            else {
                return self.unapproved("No answer came");
            };
            outcome = view.resume(pending.clone(), decision).await;
        }
        outcome
    }

    fn unapproved(&self, why: &str) -> Outcome {
        let message = format!("This tool needs the user's approval. {why}, so it did not run.");
        self.registry.refusal(ToolError::new(codes::CONFIRMATION_REQUIRED, message))
    }

    fn response(&self, name: &str, outcome: Outcome) -> Result<CallToolResponse, ErrorData> {
        if let Some(error) = outcome.error() {
            if error.code() == codes::UNKNOWN_TOOL && outcome.attempts() == 0 {
                return Err(ErrorData::invalid_params(error.message().to_owned(), None));
            }
            // Some clients check structured content against the success schema even on an error.
            return Ok(CallToolResult::error(vec![ContentBlock::text(outcome.into_json())]).into());
        }
        let is_content = outcome.content().is_some()
            && self.registry.definition(name).is_some_and(Definition::returns_content);
        let structured = (!is_content).then(|| outcome.to_value());
        let mut result = CallToolResult::success(match outcome.content() {
            Some(content) => content.blocks().iter().map(blocks::to_mcp).collect(),
            None => vec![ContentBlock::text(outcome.into_json())],
        });
        result.structured_content = structured;
        Ok(result.into())
    }
}
