//! The arguments of a call that may pause, from the writing of their defaults to their last read.
//!
//! Writing a value out can lose a part of it, as `skip` and `serialize_with` do. So a written default that still looks
//! the same is *restored*: it is taken out again, and its expression gives the Rust value.

use std::sync::Arc;

use super::DefaultSource;
use super::outline::{self, Items, MARK};
use crate::codec::{Arguments, Defaults};
use crate::tool::generated::{Env, Purpose, Request, Work};
use crate::tool::handler::{Decider, Handler};
use crate::{ToolError, json};

/// A call's arguments, with its defaults written in.
#[derive(Clone)]
pub(crate) struct FixedArguments {
    pub(crate) text: Arc<str>,
    /// The [outline] of the written defaults that are to be restored.
    pub(crate) restorable: Option<String>,
}

impl FixedArguments {
    /// `text`, to run just as it is.
    pub(crate) fn of(text: &str) -> Self {
        Self { text: text.into(), restorable: None }
    }

    fn restoring(&self, restorable: Option<String>) -> Self {
        Self { text: Arc::clone(&self.text), restorable }
    }
}

/// What was made of a call's arguments.
pub(crate) struct Read<T> {
    pub(crate) value: T,
    /// Set if some restorable default had changed: the same arguments, where only the others are restorable.
    pub(crate) narrowed: Option<FixedArguments>,
}

impl Handler {
    /// `valid`, with the present default of each omitted argument written out. A null default is left out.
    pub(crate) fn fix_defaults(&self, valid: &str) -> Result<FixedArguments, ToolError> {
        self.fix(valid, valid)
    }

    /// As [`fix_defaults`](Self::fix_defaults), for what a person has made of the arguments that they were `shown`.
    pub(crate) fn fix_edited(
        &self,
        edited: &str,
        shown: &FixedArguments,
    ) -> Result<FixedArguments, ToolError> {
        // A default that they left as it was is still a default.
        let restorable = shown.restorable.as_deref();
        match restorable.and_then(|written| outline::unchanged(written, &shown.text, edited, Items::MayMove))
        {
            Some(left) => self.fix(edited, &outline::without(&left, edited)),
            None => self.fix(edited, edited),
        }
    }

    /// `sent` is the part of `valid` that is no default.
    fn fix(&self, valid: &str, sent: &str) -> Result<FixedArguments, ToolError> {
        let Some(source) = &self.defaults else { return Ok(FixedArguments::of(valid)) };
        let text = source.write_into(valid, &self.rules, &self.layout)?;
        let DefaultSource::Function(function) = &**source else { return Ok(FixedArguments::of(&text)) };
        Ok(FixedArguments { restorable: function.restorable(sent, &text), text: text.into() })
    }

    /// Whether a `confirm_with` function sees the Rust values, and so the parts of a default that are not written.
    pub(crate) fn decides_by_types(&self) -> bool {
        matches!(self.decider, Some(Decider::Generated))
    }

    /// Deserialises `fixed`.
    pub(crate) fn prepare_fixed<'a>(
        &self,
        fixed: &FixedArguments,
        env: Env<'a>,
    ) -> Result<Read<Work<'a>>, ToolError> {
        let read = self.read_fixed(fixed, |arguments| (self.body)(Request(Purpose::Run(arguments)), env))?;
        match &self.defaults {
            Some(source) if !source.are_still_null(&fixed.text, &self.layout)? => Err(default_changed()),
            _ => Ok(read),
        }
    }

    /// Has `read` take the arguments, with each default restored that has not changed.
    pub(in crate::tool) fn read_fixed<T>(
        &self,
        fixed: &FixedArguments,
        read: impl Fn(&mut Arguments<'_>) -> Option<T>,
    ) -> Result<Read<T>, ToolError> {
        if let Some(restored) =
            fixed.restorable.as_deref().and_then(|written| self.unchanged(written, &fixed.text))
        {
            let parameters = self.spec.map_or(&[][..], |spec| spec.parameters).iter().enumerate();
            let slots: Vec<usize> = parameters
                .filter(|(_, parameter)| {
                    parameter.name.is_some_and(|name| json::member(&restored, name) == Some(MARK))
                })
                .map(|(slot, _)| slot)
                .collect();
            let bare = outline::without(&restored, &fixed.text);
            // The second look is for a default that changed just before the read.
            if let Ok(value) = self.read_valid(&bare, Defaults::Fixed { restored: &slots }, &read)
                && self.unchanged(&restored, &fixed.text).is_some_and(|still| json::same(&still, &restored))
            {
                let is_whole = fixed.restorable.as_ref().is_some_and(|all| json::same(all, &restored));
                let narrowed = (!is_whole).then(|| fixed.restoring(Some(restored)));
                return Ok(Read { value, narrowed });
            }
        }
        let value = self.read_valid(&fixed.text, Defaults::Fixed { restored: &[] }, read)?;
        Ok(Read { value, narrowed: fixed.restorable.is_some().then(|| fixed.restoring(None)) })
    }

    /// The outline of those `written` defaults of `text` that would be written the same now.
    fn unchanged(&self, written: &str, text: &str) -> Option<String> {
        let bare = outline::without(written, text);
        let now = self.defaults.as_ref()?.write_into(&bare, &self.rules, &self.layout).ok()?;
        outline::unchanged(written, text, &now, Items::InPlace)
    }
}

pub(crate) fn default_changed() -> ToolError {
    let message = "A default changed after the call was checked, so it did not run. Call it again.";
    ToolError::new(crate::codes::VALIDATION_ERROR, message)
}
