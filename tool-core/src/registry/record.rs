//! The span, the audit event and the observers of one call.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::time::Instant;
use tracing::field::Empty;
use tracing::{Level, Span};

use super::dispatch::Request;
use super::{Entry, Inner};
use crate::json::text::estimated_tokens;
use crate::vocabulary::outcome::Notes;
use crate::{CallEvent, Context, Effect, Outcome, codes};

const AUDIT: &str = "tool_core::audit";

/// Records one call, also if its caller drops it half way.
pub(super) struct Recorder<'a> {
    pub(super) notes: Notes,
    /// `None` if nobody listens, which then costs not even a look at the clock.
    watch: Option<Box<Watch<'a>>>,
}

struct Watch<'a> {
    registry: &'a Inner,
    entry: Option<&'a Entry>,
    arguments: &'a str,
    context: &'a Context,
    span: Span,
    started: Instant,
}

impl<'a> Recorder<'a> {
    #[inline]
    pub(super) fn start(registry: &'a Inner, entry: Option<&'a Entry>, request: Request<'a>) -> Self {
        let is_heard =
            !registry.observers.is_empty() || tracing::level_filters::LevelFilter::current() >= Level::INFO;
        Self { notes: Notes::default(), watch: is_heard.then(|| Watch::start(registry, entry, request)) }
    }

    #[inline]
    pub(super) fn parts(&mut self) -> (&Span, &mut Notes) {
        static NONE: Span = Span::none();
        (self.watch.as_ref().map_or(&NONE, |watch| &watch.span), &mut self.notes)
    }

    #[inline]
    pub(super) fn finish(&mut self, mut outcome: Outcome) -> Outcome {
        if let Some(watch) = self.watch.take() {
            watch.end(&self.notes, outcome.code(), outcome.json());
        }
        std::mem::swap(&mut outcome.notes, &mut self.notes);
        outcome
    }
}

impl Drop for Recorder<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(watch) = self.watch.take() {
            let is_repeatable = watch.entry.is_none_or(|entry| entry.definition.options().is_repeatable());
            let code = if is_repeatable || self.notes.attempts() == 0 {
                codes::CANCELLED
            } else {
                codes::OUTCOME_UNKNOWN
            };
            watch.end(&self.notes, Some(code), "");
        }
    }
}

/// A name that the model made up would be unbounded in number, and is the model's text.
fn name(entry: Option<&Entry>) -> &str {
    entry.map_or("(unknown)", |entry| entry.definition.name())
}

impl<'a> Watch<'a> {
    fn start(
        registry: &'a Inner,
        entry: Option<&'a Entry>,
        Request { arguments, context, .. }: Request<'a>,
    ) -> Box<Self> {
        let span = tracing::info_span!(
            "execute_tool",
            otel.name = format!("execute_tool {}", name(entry)),
            otel.kind = "internal",
            otel.status_code = Empty,
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = name(entry),
            "gen_ai.tool.type" = "function",
            gen_ai.tool.description = entry.map(|entry| entry.definition.description()),
            gen_ai.tool.call.id = context.get_call_id(),
            gen_ai.tool.call.arguments = registry.records_content.then_some(arguments),
            gen_ai.tool.call.result = Empty,
            "error.type" = Empty,
        );
        Box::new(Self { registry, entry, arguments, context, span, started: Instant::now() })
    }

    fn end(&self, notes: &Notes, code: Option<&str>, result: &str) {
        let content = |text| Some(text).filter(|_| self.registry.records_content);
        let event = CallEvent {
            tool: name(self.entry),
            effect: self.entry.map(|entry| entry.definition.effect()),
            principal: self.context.get_principal(),
            call_id: self.context.get_call_id(),
            duration: self.started.elapsed(),
            attempts: notes.attempts(),
            code,
            replayed: notes.replayed,
            repairs: &notes.repairs,
            input_tokens: estimated_tokens(self.arguments),
            output_tokens: estimated_tokens(result),
            arguments: content(self.arguments),
            result: content(result),
        };
        let _entered = self.span.enter();
        match code {
            Some(code) => self.span.record("error.type", code).record("otel.status_code", "ERROR"),
            None => self.span.record("gen_ai.tool.call.result", event.result),
        };
        if event.effect.is_some_and(|effect| effect != Effect::ReadOnly) {
            let CallEvent { tool, principal, call_id, attempts, replayed, arguments, .. } = event;
            let (outcome, duration_ms) = (code.unwrap_or("OK"), event.duration.as_millis() as u64);
            tracing::info!(target: AUDIT, tool, principal, call_id, outcome, attempts, replayed, duration_ms, arguments, "a tool that changes something was called");
        }
        for observer in &self.registry.observers {
            if catch_unwind(AssertUnwindSafe(|| observer.observe(&event))).is_err() {
                tracing::error!(tool = event.tool, "an observer panicked");
            }
        }
    }
}
