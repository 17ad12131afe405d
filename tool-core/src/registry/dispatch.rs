//! The steps of a call, from its name to its outcome.

use std::any::Any;
use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use futures_util::FutureExt;

use super::{Entry, Registry};
use crate::args::{Arguments, Mended, mend};
use crate::error::chain;
use crate::output::Reply;
use crate::text::{listed, nearest, quoted};
use crate::tool::{Env, NeedKind, Work};
use crate::{Context, Outcome, Repair, ToolError, codes};

impl Registry {
    /// Calls the tool `name` with `arguments`, a JSON object as text.
    ///
    /// It never panics and never fails: whatever goes wrong is an [`Outcome`] that the model can read.
    pub async fn call(&self, name: &str, arguments: &str, context: &Context) -> Outcome {
        let mut repairs = Vec::new();
        let entry = self.entry(name);
        let reply = match entry {
            Some(entry) => AssertUnwindSafe(self.run(entry, arguments, context, &mut repairs))
                .catch_unwind()
                .await
                .unwrap_or_else(|payload| Err(panicked(&*payload))),
            None => Err(self.unknown_tool(name)),
        };
        let mut outcome = match reply {
            Ok(success) => Outcome::success(success.json),
            Err(error) => self.failure(entry, error),
        };
        outcome.repairs = repairs;
        outcome
    }

    async fn run(
        &self,
        entry: &Entry,
        arguments: &str,
        context: &Context,
        repairs: &mut Vec<Repair>,
    ) -> Reply {
        if arguments.len() > self.0.max_input {
            let message =
                format!("The arguments are over the limit of {} bytes. Send less.", self.0.max_input);
            return Err(ToolError::new(codes::INPUT_TOO_LARGE, message));
        }
        entry.check_context(context)?;
        let context = entry.context_for_attempt(context);
        let (work, _) = self.accept(entry, arguments, &context, repairs)?;
        entry.attempt(work, &context).await
    }

    /// Validates and deserialises, with repairs if need be, and gives the text that was accepted.
    #[inline]
    fn accept<'a, 't>(
        &self,
        entry: &'a Entry,
        text: &'t str,
        context: &'a Context,
        repairs: &mut Vec<Repair>,
    ) -> Result<(Work<'a>, Cow<'t, str>), ToolError> {
        let start = |text: &str, is_mended| {
            let mut arguments =
                Arguments::new(text, &entry.rules, &entry.layout, self.0.settings.max_depth, is_mended);
            (entry.body)(&mut arguments, Env { binding: &entry.binding, context })
                .ok_or_else(|| arguments.into_refusal())
        };
        if let Ok(work) = start(text, false) {
            return Ok((work, Cow::Borrowed(text)));
        }
        let Mended { text, repairs: made } = mend(text, &entry.rules, &self.0.settings)?;
        *repairs = made;
        let work = start(&text, true)
            .map_err(|refusal| refusal.expect("mended arguments are refused with a reason"))?;
        Ok((work, Cow::Owned(text)))
    }

    fn unknown_tool(&self, name: &str) -> ToolError {
        let near = nearest(name, self.0.entries.iter().map(|entry| entry.definition.name()));
        let hint = match listed(near.into_iter().take(3).map(quoted), "or") {
            none if none.is_empty() => "Use one of the tools on offer.".to_owned(),
            names => format!("Did you mean {names}?"),
        };
        ToolError::new(codes::UNKNOWN_TOOL, format!("There is no tool named {}. {hint}", quoted(name)))
    }

    /// Logs the cause of `error`, and writes what the model may see of it.
    fn failure(&self, entry: Option<&Entry>, mut error: ToolError) -> Outcome {
        if let Some(cause) = std::error::Error::source(&error) {
            let (tool, code, cause) =
                (entry.map(|entry| entry.definition.name()), error.code(), chain(cause));
            if code == codes::INTERNAL_ERROR {
                tracing::error!(tool, code, cause, "a tool failed");
            } else {
                tracing::warn!(tool, code, cause, "a tool failed");
            }
        }
        if let Some(rewrite) = &self.0.map_error {
            error = catch_unwind(AssertUnwindSafe(|| rewrite(error)))
                .unwrap_or_else(|payload| panicked(&*payload));
        }
        let outcome = Outcome::from(error);
        let max_bytes = entry.map_or(self.0.max_output, |entry| entry.binding.form.max_bytes);
        match outcome.error() {
            Some(error) if outcome.json().len() > max_bytes => error.clone().shortened(max_bytes).into(),
            _ => outcome,
        }
    }
}

impl Entry {
    fn check_context(&self, context: &Context) -> Result<(), ToolError> {
        let missing = self
            .context_needs
            .iter()
            .find(|need| matches!(need.kind, NeedKind::Context(has) if !has(context)));
        missing.map_or(Ok(()), |need| {
            let (ident, name) = (need.ident, (need.type_name)());
            Err(ToolError::internal(format!("`{ident}` needs a `{name}`; add it with `Context::with(..)`")))
        })
    }
}

pub(super) fn panicked(payload: &(dyn Any + Send)) -> ToolError {
    let text =
        payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    ToolError::internal(format!("panicked: {}", text.unwrap_or("no message")))
}
