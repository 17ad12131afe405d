//! Reads JSON text once, and checks each value against its rule on the way.
//!
//! The reader only says yes or no. Saying why not is the repairer's job.

mod choose;
pub(super) mod conversion;
mod deserializer;
mod hashes;
mod items;
mod key;
mod members;
mod mismatch;
pub(super) mod trace;
mod visit;

use std::borrow::Cow;

use jiter::Peek;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use self::choose::{Loss, Trials};
use self::hashes::Hashes;
pub(crate) use self::mismatch::Mismatch;
use super::layout::Share;
use super::rules::losses::Losses;
use super::rules::number::Number;
use super::rules::{Kinds, RuleId, Rules, ValueRule};
use super::scan::Scanner;
use crate::json::text::quoted;
use crate::vocabulary::repairs::Nulls;

/// A cursor over argument text, and a serde `Deserializer`.
#[derive(Debug)]
pub struct Reader<'a> {
    json: Scanner<'a>,
    rules: &'a Rules,
    /// The rule for the next value.
    rule: &'a ValueRule,
    /// If set, the next object is the arguments, and the type that reads it gets only this share of them.
    pub(super) share: Option<&'a Share<'a>>,
    depth_left: usize,
    trials: Trials,
    hashes: Hashes,
    scratch: Value,
    /// Where the latest string with an escape starts, or else 0.
    last_escaped: usize,
    /// Stays set, in case a `Deserialize` impl swallows the error.
    refused: bool,
    /// Whether the repairer has passed the text, and so has asked the types about the values that are left to them.
    pub(super) is_valid: bool,
    /// Whether a [`Trace`](trace::Trace) is being taken.
    is_watched: bool,
    /// Whether the next `null` is for an `Option<Option<T>>` parameter, and so is `Some(None)`.
    pub(super) null_is_some: bool,
    /// If set, the reader drops a `null` that means absent, as the repairer would, and notes it here.
    pub(super) nulls: Option<Nulls>,
    /// Whether it has read a `null` that the published schema does not list, and left the repairer to report it.
    pub(super) met_unlisted_null: bool,
}

/// Passes on a success. Notes any failure, and drops its details.
macro_rules! checked {
    ($reader:expr, $result:expr) => {
        match $result {
            Ok(value) => value,
            Err(_) => {
                $reader.refused = true;
                return Err(Mismatch::UNEXPLAINED);
            }
        }
    };
}
use checked;

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(text: &'a str, rules: &'a Rules, rule: RuleId, max_depth: usize) -> Self {
        Self {
            json: Scanner::new(text),
            rules,
            rule: &rules[rule],
            share: None,
            depth_left: max_depth,
            trials: Trials::default(),
            hashes: Hashes::default(),
            scratch: Value::Null,
            last_escaped: 0,
            refused: false,
            is_valid: false,
            is_watched: trace::is_watching(),
            null_is_some: false,
            nulls: None,
            met_unlisted_null: false,
        }
    }

    #[inline]
    pub(super) fn position(&self) -> usize {
        self.json.position
    }

    /// Checks that the text ends here.
    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), Mismatch> {
        let is_at_end = self.json.is_at_end();
        self.require(is_at_end && !self.refused)
    }

    #[inline]
    fn require(&mut self, holds: bool) -> Result<(), Mismatch> {
        checked!(self, if holds { Ok(()) } else { Err(()) });
        Ok(())
    }

    #[inline]
    pub(super) fn peek(&mut self) -> Peek {
        self.json.peek()
    }

    /// Whether the value at `peek` goes to its Rust type, though `rule` refuses it.
    #[cold]
    fn lets_pass(&self, rule: &ValueRule, peek: Peek) -> bool {
        self.is_valid && rule.may_leave_to_type(peek)
    }

    /// The rule for the value at `peek`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rule_for(&mut self, peek: Peek) -> Result<&'a ValueRule, Mismatch> {
        let rule = self.rule;
        match &rule.union {
            None => Ok(rule),
            Some(union) => self.choose(union, peek),
        }
    }

    /// Checks the next value and gives its text. That must fit as it stands, so no null in it is dropped.
    fn skip(&mut self) -> Result<&'a str, Mismatch> {
        self.peek();
        let (start, nulls) = (self.position(), self.nulls.take());
        let skipped = IgnoredAny::deserialize(&mut *self);
        self.nulls = nulls;
        skipped.map(|IgnoredAny| self.json.since(start))
    }

    /// Moves past the next value, which another pass checks.
    pub(super) fn leave(&mut self) -> Result<(), Mismatch> {
        checked!(self, self.json.skip_value());
        Ok(())
    }

    /// The text from `start` on, unless the Rust type may have got something else because a null was dropped.
    fn as_read_since(&self, start: usize) -> Option<&'a str> {
        let latest = self.nulls.as_ref().and_then(Nulls::latest);
        latest.is_none_or(|null| !(start..self.position()).contains(&null)).then(|| self.json.since(start))
    }

    /// Checks that serde keeps every field of the container at `start`, which ends here.
    #[inline]
    fn require_no_loss(&mut self, losses: Option<&Losses>, start: usize) -> Result<(), Mismatch> {
        let Some(losses) = losses else { return Ok(()) };
        let value = checked!(self, self.as_read_since(start).ok_or(()));
        let Some(field) = losses.field_lost_from(value, self.rules) else { return Ok(()) };
        self.trials.loss = Some(Box::new(Loss { field, end: self.position() }));
        Err(self.refuse_for_loss())
    }

    /// Fails with the latest loss as its reason, and moves to where that was, since the position locates it.
    #[cold]
    fn refuse_for_loss(&mut self) -> Mismatch {
        self.refused = true;
        // One that lies behind was in another value.
        let ahead = self.trials.loss.as_ref().filter(|loss| loss.end >= self.json.position);
        let Some(loss) = ahead else { return Mismatch::UNEXPLAINED };
        self.json.position = loss.end;
        serde::de::Error::custom(format_args!(
            "{} would be lost, as the value is only accepted in a form without that field",
            quoted(&loss.field)
        ))
    }

    #[inline]
    fn null(&mut self) -> Result<(), Mismatch> {
        if self.rule.has_unlisted_null {
            match &mut self.nulls {
                Some(nulls) => nulls.note(self.json.position),
                None => self.met_unlisted_null = true,
            }
        }
        checked!(self, self.json.word("null"));
        self.require(self.rule.kinds.admits(Kinds::NULL))
    }

    #[inline]
    fn boolean(&mut self, peek: Peek) -> Result<bool, Mismatch> {
        let (rule, value) = (self.rule_for(peek)?, peek == Peek::True);
        checked!(self, if value { self.json.word("true") } else { self.json.word("false") });
        self.require(rule.check_bool(value).is_ok() || self.lets_pass(rule, peek))?;
        Ok(value)
    }

    /// Moves past the next value if it is a short number that needs no closer look, as nearly all are.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn safe_number(&mut self) -> Option<Number> {
        let mut ahead = self.json;
        ahead.peek();
        let number = ahead.short_number()?;
        if !self.rule.is_safe(number) {
            return None;
        }
        self.json.position = ahead.position;
        Some(number)
    }

    fn number(&mut self, peek: Peek) -> Result<Number, Mismatch> {
        let rule = self.rule_for(peek)?;
        let number = checked!(self, self.json.number());
        self.require(rule.check_number(number).is_ok() || self.lets_pass(rule, peek))?;
        Ok(number)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn string(&mut self) -> Result<Cow<'a, str>, Mismatch> {
        let (rule, start) = (self.rule_for(Peek::String)?, self.position());
        let text = checked!(self, self.json.string());
        if let Cow::Owned(_) = text {
            self.last_escaped = start;
        }
        let fits = rule.check_string(&text, self.rules, &mut self.scratch).is_ok();
        self.require(fits || self.lets_pass(rule, Peek::String))?;
        Ok(text)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter(&mut self, peek: Peek) -> Result<&'a ValueRule, Mismatch> {
        let rule = self.rule_for(peek)?;
        self.require(
            self.depth_left > 0 && (rule.kinds.admits(Kinds::of(peek)) || self.lets_pass(rule, peek)),
        )?;
        self.depth_left -= 1;
        Ok(rule)
    }

    /// Moves to the entry that follows `count` others in a container, if there is one before `closing`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn step(&mut self, count: usize, closing: u8) -> Result<bool, Mismatch> {
        Ok(if count == 0 {
            self.json.first_entry(closing)
        } else {
            checked!(self, self.json.next_entry(closing))
        })
    }
}
