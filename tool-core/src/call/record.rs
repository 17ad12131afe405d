//! The end of a call: its outcome, its span, the audit event and the observers.

use std::sync::Arc;

use tokio::time::Instant;
use tracing::field::Empty;
use tracing::span::EnteredSpan;
use tracing::{Level, Span};

use super::Runtime;
use super::effect::{EffectCell, EffectState};
use super::panic::catch;
use crate::codec::write::Reply;
use crate::json::text::{chain, estimated_tokens};
use crate::tool::BoundTool;
use crate::vocabulary::outcome::Report;
use crate::{CallEvent, Context, Effect, Interruption, Outcome, ToolError, codes};

const AUDIT: &str = "tool_core::audit";

/// What has happened to one call. It is recorded once, also if the call is dropped half way.
pub(crate) struct Record {
    pub(super) effect: EffectCell,
    pub(super) report: Report,
    /// `None` if nobody listens.
    watch: Option<Box<Watch>>,
}

/// What those who listen are told, besides the outcome.
struct Watch {
    runtime: Arc<Runtime>,
    tool: Option<Arc<BoundTool>>,
    context: Context,
    approver: Option<Arc<str>>,
    /// Only with `record_content`.
    arguments: Option<String>,
    input_tokens: usize,
    span: Span,
    started: Instant,
}

impl Record {
    /// `tool` is `None` if the call names none that is on offer.
    #[inline]
    pub(crate) fn start(
        runtime: &Arc<Runtime>,
        tool: Option<&Arc<BoundTool>>,
        arguments: &str,
        context: &Context,
    ) -> Self {
        let is_heard =
            !runtime.observers.is_empty() || tracing::level_filters::LevelFilter::current() >= Level::INFO;
        Self {
            effect: EffectCell::Local(tool.map(|tool| EffectState::new(tool)).unwrap_or_default()),
            report: Report::default(),
            watch: is_heard.then(|| Watch::start(runtime, tool, arguments, context)),
        }
    }

    /// The outcome for a call that never reaches the pipeline, and is not recorded.
    pub(crate) fn refusal(runtime: &Runtime, error: ToolError) -> Outcome {
        Self::silent().finish(runtime, None, Err(error))
    }

    /// A record that tells nobody.
    pub(crate) fn silent() -> Self {
        Self { effect: EffectCell::Local(EffectState::default()), report: Report::default(), watch: None }
    }

    /// Notes that the call goes on after a pause, and who answered it.
    pub(crate) fn resumed_by(&mut self, approver: Option<&Arc<str>>) {
        self.report.is_resumed = true;
        if let Some(watch) = &mut self.watch {
            watch.approver = approver.cloned();
        }
    }

    /// A copy that tells nobody, to answer a caller who leaves while the call runs on.
    pub(super) fn unwatched(&mut self) -> Self {
        Self { effect: self.effect.share(), report: self.report.clone(), watch: None }
    }

    #[inline]
    pub(super) fn span(&self) -> &Span {
        static NONE: Span = Span::none();
        self.watch.as_ref().map_or(&NONE, |watch| &watch.span)
    }

    #[inline]
    pub(super) fn enter_span(&self) -> Option<EnteredSpan> {
        self.watch.as_ref().map(|watch| watch.span.clone().entered())
    }

    #[inline(always)]
    pub(crate) fn finish(
        &mut self,
        runtime: &Runtime,
        tool: Option<&Arc<BoundTool>>,
        reply: Reply,
    ) -> Outcome {
        let effect = self.effect.get();
        self.report.attempts = effect.attempts;
        self.report.is_in_doubt |= effect.leaves_doubt(&reply);
        let reply = reply.map_err(|error| self.span().in_scope(|| for_model(runtime, tool, error)));
        let mut outcome =
            Outcome::of_reply(reply, tool.map_or(runtime.max_output, |tool| tool.form().max_bytes));
        if let Some(watch) = self.watch.take() {
            watch.end(&self.report, outcome.code(), outcome.json());
        }
        std::mem::swap(&mut outcome.report, &mut self.report);
        outcome
    }
}

impl Drop for Record {
    #[inline]
    fn drop(&mut self) {
        if let Some(watch) = self.watch.take() {
            let effect = self.effect.get();
            self.report.attempts = effect.attempts;
            watch.end(&self.report, Some(effect.interrupted(Interruption::Cancelled).code()), "");
        }
    }
}

/// Logs the cause of `error`, and gives what the model may see of it.
fn for_model(runtime: &Runtime, tool: Option<&Arc<BoundTool>>, error: ToolError) -> ToolError {
    let log_cause = |error: &ToolError| {
        let Some(cause) = std::error::Error::source(error) else { return };
        let (tool, code, cause) = (tool.map(|tool| tool.name()), error.code(), chain(cause));
        if code == codes::INTERNAL_ERROR {
            tracing::error!(tool, code, cause, "a call failed");
        } else {
            tracing::warn!(tool, code, cause, "a call failed");
        }
    };
    log_cause(&error);
    match &runtime.map_error {
        Some(rewrite) => catch(|| rewrite(error)).inspect_err(log_cause).unwrap_or_else(|panic| panic),
        None => error,
    }
}

/// A name that the model made up would be unbounded in number, and is the model's text.
fn name(tool: Option<&Arc<BoundTool>>) -> &str {
    tool.map_or("(unknown)", |tool| tool.name())
}

impl Watch {
    fn start(
        runtime: &Arc<Runtime>,
        tool: Option<&Arc<BoundTool>>,
        arguments: &str,
        context: &Context,
    ) -> Box<Self> {
        let recorded_arguments = runtime.records_content.then_some(arguments);
        let span = tracing::info_span!(
            "execute_tool",
            otel.name = format!("execute_tool {}", name(tool)),
            otel.kind = "internal",
            otel.status_code = Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = name(tool),
            "gen_ai.tool.type" = "function",
            gen_ai.tool.description = tool.map(|tool| tool.definition().description()),
            gen_ai.tool.call.id = context.models_call_id(),
            gen_ai.tool.call.arguments = recorded_arguments,
            gen_ai.tool.call.result = Empty,
            "error.type" = Empty,
        );
        Box::new(Self {
            runtime: Arc::clone(runtime),
            tool: tool.cloned(),
            context: context.clone(),
            approver: None,
            arguments: recorded_arguments.map(str::to_owned),
            input_tokens: estimated_tokens(arguments),
            span,
            started: Instant::now(),
        })
    }

    fn end(&self, report: &Report, code: Option<&str>, result: &str) {
        let event = CallEvent {
            tool: name(self.tool.as_ref()),
            effect: self.tool.as_ref().map(|tool| tool.definition().effect()),
            principal: self.context.get_principal(),
            approver: self.approver.as_deref(),
            call_id: self.context.get_call_id(),
            duration: self.started.elapsed(),
            attempts: report.attempts,
            code,
            replayed: report.is_replayed,
            // Listing them is work, and only an observer looks.
            repairs: if self.runtime.observers.is_empty() { &[] } else { report.repairs.listed() },
            input_tokens: self.input_tokens,
            output_tokens: estimated_tokens(result),
            arguments: self.arguments.as_deref(),
            result: self.runtime.records_content.then_some(result),
        };
        let _entered = self.span.enter();
        match code {
            Some(code) => self.span.record("error.type", code).record("otel.status_code", "ERROR"),
            None => self.span.record("gen_ai.tool.call.result", event.result),
        };
        if event.effect.is_some_and(|effect| effect != Effect::ReadOnly) {
            let CallEvent { tool, principal, approver, call_id, attempts, replayed, arguments, .. } = event;
            let (outcome, duration_ms) = (code.unwrap_or("OK"), event.duration.as_millis() as u64);
            tracing::info!(
                target: AUDIT,
                tool, principal, approver, call_id, outcome, edited = report.edited_arguments.is_some().then_some(true), attempts, replayed, duration_ms, arguments,
                "a tool that changes something was called"
            );
        }
        for observer in &self.runtime.observers {
            if catch(|| observer.observe(&event)).is_err() {
                tracing::error!(tool = event.tool, "an observer panicked");
            }
        }
    }
}
