//! Reads JSON text once, and checks each value against its rule on the way.
//!
//! The reader only says yes or no. Saying why not is the repairer's job.

mod choose;
pub(super) mod conversion;
mod deserializer;
mod hashes;
mod key;
mod mismatch;
pub(super) mod trace;
mod visit;

use jiter::{Jiter, Peek};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use self::choose::Trials;
use self::hashes::Hashes;
pub(crate) use self::mismatch::Mismatch;
use super::rules::number::Number;
use super::rules::{Kinds, ListRule, ObjectRule, Property, RuleId, Rules, ValueRule};
use crate::json;

/// A cursor over argument text, and a serde `Deserializer`.
#[derive(Debug)]
pub struct Reader<'a> {
    /// Reads `text` from `base` on.
    json: Jiter<'a>,
    base: usize,
    pub(super) text: &'a str,
    /// With no escape anywhere, a string is a slice of `text`, and need not be checked for UTF-8 again.
    slices_strings: bool,
    rules: &'a Rules,
    /// The rule for the next value.
    rule: &'a ValueRule,
    depth_left: usize,
    trials: Trials,
    hashes: Hashes,
    scratch: Value,
    /// Stays set, in case a `Deserialize` impl swallows the error.
    refused: bool,
    /// Whether a [`Trace`](trace::Trace) is being taken.
    is_watched: bool,
    /// Whether the next `null` is for an `Option<Option<T>>` parameter, and so is `Some(None)`.
    pub(super) null_is_some: bool,
    /// Whether it has read a `null` that the published schema does not list, which the repairer reports.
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

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(text: &'a str, rules: &'a Rules, rule: RuleId, max_depth: usize) -> Self {
        Self {
            json: Jiter::new(text.as_bytes()),
            base: 0,
            text,
            slices_strings: !text.is_ascii() && !text.contains('\\'),
            rules,
            rule: &rules[rule],
            depth_left: max_depth,
            trials: Trials::default(),
            hashes: Hashes::default(),
            scratch: Value::Null,
            refused: false,
            is_watched: trace::is_watching(),
            null_is_some: false,
            met_unlisted_null: false,
        }
    }

    #[inline]
    pub(super) fn position(&self) -> usize {
        self.base + self.json.current_index()
    }

    /// Moves past `opening` and `key`, a key and its colon as JSON writes them, if those come next.
    ///
    /// Keys nearly always come in the schema's order, and comparing bytes is much quicker than decoding.
    #[inline]
    fn skip_expected(&mut self, opening: u8, key: &[u8]) -> bool {
        let Some([first, rest @ ..]) = self.text.as_bytes().get(self.position()..) else { return false };
        let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\n')).count();
        let Some(rest) = rest[blanks..].strip_prefix(key).filter(|_| *first == opening) else { return false };
        self.base = self.text.len() - rest.len();
        let tape = std::mem::replace(&mut self.json, Jiter::new(rest)).into_tape();
        if tape.capacity() > 0 {
            self.json = Jiter::with_tape(rest, tape);
        }
        true
    }

    /// Checks that the text ends here.
    pub(super) fn finish(&mut self) -> Result<(), Mismatch> {
        checked!(self, self.json.finish());
        self.require(!self.refused)
    }

    #[inline]
    fn require(&mut self, holds: bool) -> Result<(), Mismatch> {
        checked!(self, if holds { Ok(()) } else { Err(()) });
        Ok(())
    }

    #[inline]
    pub(super) fn peek(&mut self) -> Result<Peek, Mismatch> {
        Ok(checked!(self, self.json.peek()))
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

    /// Checks the next value and gives its text.
    pub(super) fn skip(&mut self) -> Result<&'a str, Mismatch> {
        self.peek()?;
        let start = self.position();
        IgnoredAny::deserialize(&mut *self)?;
        Ok(&self.text[start..self.position()])
    }

    #[inline]
    pub(super) fn null(&mut self) -> Result<(), Mismatch> {
        checked!(self, self.json.known_null());
        self.met_unlisted_null |= self.rule.has_unlisted_null;
        self.require(self.rule.kinds.admits(Kinds::NULL))
    }

    /// Moves past the value of the argument at `position` if it is a null that means absent, and gives its name.
    #[inline]
    pub(super) fn skip_absent(&mut self, position: usize) -> Result<Option<&'a str>, Mismatch> {
        let object = &self.rules[self.rules.root].object;
        if !object.properties[position].takes_null_as_absent(self.rules) || self.peek()? != Peek::Null {
            return Ok(None);
        }
        checked!(self, self.json.known_null());
        Ok(Some(object.names.get(position)))
    }

    #[inline]
    pub(super) fn boolean(&mut self, peek: Peek) -> Result<bool, Mismatch> {
        let rule = self.rule_for(peek)?;
        let value = checked!(self, self.json.known_bool(peek));
        checked!(self, rule.check_bool(value));
        Ok(value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn number(&mut self, peek: Peek) -> Result<Number, Mismatch> {
        let rule = self.rule_for(peek)?;
        let number = checked!(self, Number::read(&mut self.json, peek));
        checked!(self, rule.check_number(number));
        Ok(number)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn string(&mut self) -> Result<&str, Mismatch> {
        let rule = self.rule_for(Peek::String)?;
        let text = if self.slices_strings {
            let length = checked!(self, self.json.known_bytes()).len();
            let end = self.position() - 1;
            &self.text[end - length..end]
        } else {
            checked!(self, self.json.known_str())
        };
        checked!(self, rule.check_string(text, &mut self.scratch));
        Ok(text)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter(&mut self, peek: Peek) -> Result<&'a ValueRule, Mismatch> {
        let rule = self.rule_for(peek)?;
        self.require(self.depth_left > 0 && rule.kinds.admits(Kinds::of(peek)))?;
        self.depth_left -= 1;
        Ok(rule)
    }

    #[inline]
    pub(super) fn items(&mut self) -> Result<Items<'_, 'a>, Mismatch> {
        let rule = &self.enter(Peek::Array)?.list;
        let (start, hashes) = (self.position(), self.hashes.len());
        Ok(Items { reader: self, rule, start, item_start: start, hashes, count: 0, ended: false })
    }

    #[inline]
    pub(super) fn members(&mut self) -> Result<Members<'_, 'a>, Mismatch> {
        let rule = &self.enter(Peek::Object)?.object;
        let (start, hashes) = (self.position(), self.hashes.len());
        Ok(Members { reader: self, rule, start, hashes, seen: Seen::default(), count: 0, ended: false })
    }
}

/// The items of the list being read.
pub(super) struct Items<'r, 'a> {
    pub(super) reader: &'r mut Reader<'a>,
    rule: &'a ListRule,
    start: usize,
    item_start: usize,
    hashes: usize,
    count: usize,
    ended: bool,
}

impl Items<'_, '_> {
    /// Moves to the next item, if there is one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn step(&mut self) -> Result<bool, Mismatch> {
        if self.ended {
            return Ok(false);
        }
        if self.rule.unique && self.count > 0 {
            self.hash_item();
        }
        let reader = &mut *self.reader;
        let next = if self.count == 0 { reader.json.known_array() } else { reader.json.array_step() };
        self.ended = checked!(reader, next).is_none();
        if !self.ended {
            reader.rule = &reader.rules[self.rule.item(self.count)];
            self.item_start = reader.position();
            self.count += 1;
        }
        Ok(!self.ended)
    }

    /// Strings without escapes and plain integers have one spelling, so different text proves them different.
    fn hash_item(&mut self) {
        let reader = &mut *self.reader;
        let item = &reader.text[self.item_start..reader.position()];
        let is_canonical = match item.as_bytes() {
            [b'"', rest @ ..] => !rest.contains(&b'\\'),
            [b'-', b'1'..=b'9', digits @ ..] | digits => digits.iter().all(u8::is_ascii_digit),
        };
        if is_canonical {
            reader.hashes.push(item);
        }
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), Mismatch> {
        let has_more = self.step()?;
        let reader = &mut *self.reader;
        reader.depth_left += 1;
        reader.require(!has_more && self.rule.length.contains(&self.count))?;
        if self.rule.unique {
            let all_hashed = reader.hashes.len() - self.hashes == self.count;
            let proven = reader.hashes.pop_distinct(self.hashes) && all_hashed;
            reader.require(proven || json::is_set(&reader.text[self.start..reader.position()]))?;
        }
        if let Some(losses) = &self.rule.losses {
            let list = &reader.text[self.start..reader.position()];
            reader.require(!losses.happen_to(list, reader.rules.types.as_ref()))?;
        }
        Ok(())
    }
}

/// The members of the object being read.
pub(super) struct Members<'r, 'a> {
    pub(super) reader: &'r mut Reader<'a>,
    rule: &'a ObjectRule,
    start: usize,
    hashes: usize,
    seen: Seen,
    count: usize,
    ended: bool,
}

/// The properties of one object so far.
#[derive(Default)]
struct Seen {
    /// A bit for each of the first 64.
    bits: u64,
    has_repeat: bool,
    required: usize,
    /// The one after the last.
    expected: usize,
}

impl Seen {
    /// Says whether the property has a bit. Any other key is remembered by its hash.
    #[inline]
    fn note(&mut self, position: usize, property: &Property) -> bool {
        let bit = 1_u64.checked_shl(position as u32).unwrap_or(0);
        self.has_repeat |= self.bits & bit != 0;
        self.bits |= bit;
        self.required += usize::from(property.required);
        self.expected = position + 1;
        bit != 0
    }
}

impl Members<'_, '_> {
    /// Moves to the next value, and gives its key and that key's position among the properties.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn step(&mut self) -> Result<Option<(&str, Option<usize>)>, Mismatch> {
        let (rule, position) = (self.rule, self.seen.expected);
        if let Some(property) = rule.properties.get(position)
            && !self.ended
            && self.reader.skip_expected(if self.count == 0 { b'{' } else { b',' }, &property.written_key)
        {
            let (reader, key) = (&mut *self.reader, rule.names.get(position));
            self.count += 1;
            reader.rule = &reader.rules[property.rule];
            if !self.seen.note(position, property) {
                reader.hashes.push(key);
            }
            return Ok(Some((key, Some(position))));
        }
        self.step_to_any()
    }

    fn step_to_any(&mut self) -> Result<Option<(&str, Option<usize>)>, Mismatch> {
        if self.ended {
            return Ok(None);
        }
        let reader = &mut *self.reader;
        let next = if self.count == 0 { reader.json.known_object() } else { reader.json.next_key() };
        let Some(key) = checked!(reader, next) else {
            self.ended = true;
            return Ok(None);
        };
        self.count += 1;
        let position = self.rule.names.find(key);
        // An open object would take an alias for one more key, which the field's own rule never sees.
        if position.is_none()
            && !self.rule.is_closed()
            && self.rule.find_alias(key, || None, reader.rules).is_some()
        {
            reader.refused = true;
            return Err(Mismatch::UNEXPLAINED);
        }
        let (rule, is_noted) = match position.map(|position| (position, &self.rule.properties[position])) {
            Some((position, property)) => (property.rule, self.seen.note(position, property)),
            None => (checked!(reader, self.rule.other(key, &mut reader.scratch).ok_or(())), false),
        };
        reader.rule = &reader.rules[rule];
        if !is_noted {
            reader.hashes.push(key);
        }
        Ok(Some((key, position)))
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), Mismatch> {
        let has_more = !self.ended && self.step()?.is_some();
        let reader = &mut *self.reader;
        reader.depth_left += 1;
        let distinct = reader.hashes.len() == self.hashes || reader.hashes.pop_distinct(self.hashes);
        reader.require(
            !has_more
                // A trial repeats a key on purpose, for the type to refuse.
                && (distinct || reader.is_watched)
                && !self.seen.has_repeat
                && self.seen.required == self.rule.required
                && self.rule.size.contains(&self.count),
        )?;
        if let Some(losses) = &self.rule.losses {
            let object = &reader.text[self.start..reader.position()];
            reader.require(!losses.happen_to(object, reader.rules.types.as_ref()))?;
        }
        Ok(())
    }
}
