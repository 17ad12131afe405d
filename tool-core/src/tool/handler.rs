//! Takes a call from argument text to work that is ready to run.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::ask::Asked;
use super::defaults::{DefaultSource, FixedArguments, UnwrittenDefault};
use super::generated::{Env, Purpose, Request, Spec, Work};
use super::wrap::Wrapping;
use crate::codec::{Arguments, Defaults, Layout, Repaired, Rules, Settings, repair};
use crate::schema::derive::Retrial;
use crate::vocabulary::repairs::Repairs;
use crate::{Confirm, Context, Repair, ToolError, json};

/// The one closure that names a tool's Rust types. The [`Purpose`] in its request says how far it goes.
pub(super) type Body = dyn for<'a> Fn(Request<'_, '_, 'a>, Env<'a>) -> Option<Work<'a>> + Send + Sync;

/// A tool's `confirm_with` function.
#[derive(Clone)]
pub(super) enum Decider {
    /// The macro's, which is part of the body.
    Generated,
    Given(Arc<dyn Fn(Value, Context) -> BoxFuture<'static, Confirm> + Send + Sync>),
}

/// How to read a tool's arguments and start it. Cloning it is cheap.
#[derive(Clone)]
pub(crate) struct Handler {
    pub(super) body: Arc<Body>,
    pub(super) rules: Arc<Rules>,
    pub(super) layout: Arc<Layout>,
    /// `None` if no argument has a default.
    pub(super) defaults: Option<Arc<DefaultSource>>,
    /// `None` for a dynamic tool.
    pub(super) spec: Option<&'static Spec>,
    /// For the parameters whose types could not be fully tried with made-up values.
    pub(super) retrials: Arc<[Retrial]>,
    pub(super) decider: Option<Decider>,
    /// Set if some arguments are hidden from the model.
    pub(super) wrapping: Option<Arc<Wrapping>>,
}

/// Arguments that fit the schema and the Rust types.
pub(crate) struct Checked {
    pub(crate) text: String,
    pub(crate) repairs: Vec<Repair>,
}

impl Handler {
    /// Validates and deserialises in one pass, or in three if `text` needs repair.
    #[inline]
    pub(crate) fn read<'a>(
        &self,
        text: &str,
        settings: &Settings,
        env: Env<'a>,
    ) -> Result<(Work<'a>, Repairs), ToolError> {
        if self.wrapping.is_some() {
            let Checked { text, repairs } = self.check(text, settings, env)?;
            return Ok((self.prepare(&text, env)?, repairs.into()));
        }
        let mut arguments = Arguments::unchecked(text, &self.rules, &self.layout, settings.max_depth);
        arguments.drop_nulls();
        if let Some(work) = (self.body)(Request(Purpose::Run(&mut arguments)), env) {
            if !self.retrials.is_empty() {
                self.check_names(text)?;
            }
            return Ok((work, arguments.take_repairs()));
        }
        let Checked { text, repairs } = self.accept_repairs(repair(text, &self.rules, settings)?)?;
        Ok((self.prepare(&text, env)?, repairs.into()))
    }

    /// Validates a caller's `text`, and gives it back repaired if need be, with the fixed arguments added. It
    /// evaluates no `#[arg(default)]`.
    pub(crate) fn check(&self, text: &str, settings: &Settings, env: Env<'_>) -> Result<Checked, ToolError> {
        let Some(wrapping) = &self.wrapping else { return self.check_whole(text, settings, env) };
        let Checked { text, mut repairs } = self.accept_repairs(wrapping.complete(text, settings)?)?;
        // The Rust types can only read the arguments once the person has added theirs.
        if wrapping.asked().next().is_some() {
            return Ok(Checked { text, repairs });
        }
        let checked = self.check_whole(&text, settings, env)?;
        wrapping.check_unset(&text, &checked.text)?;
        repairs.extend(checked.repairs);
        Ok(Checked { text: checked.text, repairs })
    }

    /// The arguments that the person fills in, by name.
    pub(super) fn asked(&self) -> impl Iterator<Item = (&str, &Asked)> {
        self.wrapping.iter().flat_map(|wrapping| wrapping.asked())
    }

    /// Finishes [`check`](Self::check), once the person's arguments have joined the model's.
    pub(crate) fn check_answered(
        &self,
        text: &str,
        settings: &Settings,
        env: Env<'_>,
    ) -> Result<String, ToolError> {
        let checked = self.check_approved(text, settings, env)?.text;
        if let Some(wrapping) = &self.wrapping {
            wrapping.check_unset(text, &checked)?;
        }
        Ok(checked)
    }

    /// Whether the argument `name` is hidden from the model.
    pub(crate) fn hides(&self, name: &str) -> bool {
        self.wrapping.as_ref().is_some_and(|wrapping| wrapping.hides(name))
    }

    /// As [`check`](Self::check), for the arguments of a pending approval, which include the hidden ones.
    pub(crate) fn check_approved(
        &self,
        text: &str,
        settings: &Settings,
        env: Env<'_>,
    ) -> Result<Checked, ToolError> {
        if let Some(wrapping) = &self.wrapping {
            wrapping.check_fixed(text)?;
        }
        self.check_whole(text, settings, env)
    }

    fn check_whole(&self, text: &str, settings: &Settings, env: Env<'_>) -> Result<Checked, ToolError> {
        let mut arguments = Arguments::unchecked(text, &self.rules, &self.layout, settings.max_depth);
        (self.body)(Request(Purpose::Check(&mut arguments)), env);
        if arguments.were_read() {
            self.check_names(text)?;
            return Ok(Checked { text: text.to_owned(), repairs: Vec::new() });
        }
        let Checked { text, repairs } = self.accept_repairs(repair(text, &self.rules, settings)?)?;
        let mut arguments = Arguments::valid(&text, &self.rules, &self.layout, Defaults::Evaluate);
        (self.body)(Request(Purpose::Check(&mut arguments)), env);
        if arguments.were_read() { Ok(Checked { text, repairs }) } else { Err(arguments.into_refusal()) }
    }

    /// Refuses `valid` arguments that have a name which serde does not read, where `build()` could not find that.
    fn check_names(&self, valid: &str) -> Result<(), ToolError> {
        let Some(spec) = self.spec else { return Ok(()) };
        for retrial in self.retrials.iter().filter(|retrial| !retrial.is_passed()) {
            let text = self.layout.text_of(retrial.slot, valid, &self.rules);
            if !text.is_empty() {
                let argument = spec.parameters[retrial.slot].name;
                spec.describe(|slots, _| retrial.check(&text, argument, &self.rules, slots[retrial.slot]))?;
            }
        }
        Ok(())
    }

    /// Refuses a call in which a repair has changed a value's meaning, or that has a name which serde does not read.
    fn accept_repairs(&self, repaired: Repaired<'_>) -> Result<Checked, ToolError> {
        let unanswered = self.asked().filter(|(name, _)| json::member(&repaired.text, name).is_none());
        let stand_ins: Vec<_> = unanswered.map(|(name, asked)| (name, &*asked.sample)).collect();
        repaired.require_same_meaning(&self.rules, &self.layout, &stand_ins)?;
        self.check_names(&repaired.text)?;
        Ok(Checked { text: repaired.text, repairs: repaired.repairs })
    }

    /// The defaults that the call `fixed` will get beyond those that [`fix_defaults`](Self::fix_defaults) wrote.
    pub(crate) fn unwritten_defaults(&self, fixed: &str) -> Result<Vec<UnwrittenDefault>, ToolError> {
        match &self.defaults {
            Some(defaults) => defaults.unwritten(fixed, &self.layout),
            None => Ok(Vec::new()),
        }
    }

    /// The fields that the call `fixed` leaves out, and that may have a default which nothing can show.
    pub(crate) fn unknown_defaults(&self, fixed: &str) -> Vec<String> {
        self.defaults
            .as_ref()
            .map(|defaults| defaults.unknown(fixed, &self.rules, &self.layout))
            .unwrap_or_default()
    }

    /// Whether leaving out the argument `name` may give it a value that [`fix_defaults`](Self::fix_defaults) cannot
    /// write.
    pub(crate) fn has_unshown_default(&self, name: &str) -> bool {
        self.layout.unshown_defaults.iter().any(|unshown| unshown == name)
    }

    /// Deserialises arguments that [`check`](Self::check) gave.
    pub(crate) fn prepare<'a>(&self, valid: &str, env: Env<'a>) -> Result<Work<'a>, ToolError> {
        self.read_valid(valid, Defaults::Evaluate, |arguments| {
            (self.body)(Request(Purpose::Run(arguments)), env)
        })
    }

    /// Calls the `confirm_with` function, if the tool has one. It only applies while `Options::confirm_with` is set.
    pub(crate) fn decide<'a>(
        &self,
        fixed: &FixedArguments,
        env: Env<'a>,
    ) -> Result<Option<BoxFuture<'a, Confirm>>, ToolError> {
        match &self.decider {
            None => Ok(None),
            Some(Decider::Given(decide)) => {
                let whole = match &self.defaults {
                    Some(defaults) => &defaults.with_unwritten(&fixed.text, &self.layout)?,
                    None => &*fixed.text,
                };
                Ok(Some(decide(json::parse_unrounded(whole)?, env.context.clone())))
            }
            Some(Decider::Generated) => {
                let read = |arguments: &mut Arguments<'_>| {
                    let mut decision = None;
                    (self.body)(Request(Purpose::Decide(arguments, &mut decision)), env);
                    decision
                };
                Ok(Some(self.read_fixed(fixed, read)?.value))
            }
        }
    }

    pub(super) fn read_valid<T>(
        &self,
        valid: &str,
        defaults: Defaults<'_>,
        read: impl Fn(&mut Arguments<'_>) -> Option<T>,
    ) -> Result<T, ToolError> {
        let mut arguments = Arguments::valid(valid, &self.rules, &self.layout, defaults);
        read(&mut arguments).ok_or_else(|| arguments.into_refusal())
    }
}
