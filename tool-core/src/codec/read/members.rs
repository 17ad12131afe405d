//! Steps through an object, and checks what its rule says of the whole.

use std::borrow::Cow;

use jiter::Peek;

use super::{Mismatch, Reader, checked};
use crate::codec::layout::Share;
use crate::codec::rules::{ObjectRule, Property, RuleId};

/// The members of the object being read.
pub(in crate::codec) struct Members<'r, 'a> {
    pub(in crate::codec) reader: &'r mut Reader<'a>,
    rule: &'a ObjectRule,
    /// If set, a member that is not in it goes elsewhere.
    share: Option<&'a Share<'a>>,
    start: usize,
    hashes: usize,
    seen: Seen,
    count: usize,
    /// How many of them were nulls that mean absent.
    dropped: usize,
    ended: bool,
}

/// A member whose value comes next.
pub(in crate::codec) struct Member<'a> {
    pub(in crate::codec) key: Cow<'a, str>,
    /// The key's position among the properties.
    pub(in crate::codec) position: Option<usize>,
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

impl<'a> Reader<'a> {
    #[inline]
    pub(in crate::codec) fn members(&mut self) -> Result<Members<'_, 'a>, Mismatch> {
        let share = self.share.take();
        let rule = &self.enter(Peek::Object)?.object;
        let (start, hashes, seen) = (self.position(), self.hashes.len(), Seen::default());
        Ok(Members { reader: self, rule, share, start, hashes, seen, count: 0, dropped: 0, ended: false })
    }
}

impl<'a> Members<'_, 'a> {
    /// Moves to the next value that is to be read.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::codec) fn step(&mut self) -> Result<Option<Member<'a>>, Mismatch> {
        while !self.ended && self.reader.step(self.count, b'}')? {
            self.count += 1;
            let (rule, expected) = (self.rule, self.seen.expected);
            // Keys nearly always come in the schema's order, and comparing bytes is much quicker than decoding.
            let (key, position) = match rule.properties.get(expected) {
                Some(property) if self.reader.json.eat(&property.written_key) => {
                    let key = rule.names.get(expected);
                    self.note_property(key, expected, property);
                    (Cow::Borrowed(key), Some(expected))
                }
                _ => {
                    let key = checked!(self.reader, self.reader.json.key());
                    let position = self.note_key(&key)?;
                    (key, position)
                }
            };
            if let Some(position) = position
                && !rule.properties[position].required
                && self.reader.peek() == Peek::Null
                && self.drops_null(&rule.properties[position])
            {
                continue;
            }
            if let Some(share) = self.share
                && self.hands_over(share, &key, position)?
            {
                continue;
            }
            return Ok(Some(Member { key, position }));
        }
        self.ended = true;
        Ok(None)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn note_property(&mut self, key: &str, position: usize, property: &Property) {
        self.reader.rule = &self.reader.rules[property.rule];
        self.seen.required += usize::from(property.required);
        self.seen.expected = position + 1;
        if position < 64 {
            self.seen.has_repeat |= self.seen.bits & 1 << position != 0;
            self.seen.bits |= 1 << position;
        } else {
            self.reader.hashes.push(key);
        }
    }

    /// Gives the key's position among the properties.
    fn note_key(&mut self, key: &str) -> Result<Option<usize>, Mismatch> {
        let (rule, position) = (self.rule, self.rule.names.find(key));
        if let Some(position) = position {
            self.note_property(key, position, &rule.properties[position]);
        } else {
            let other = checked!(self.reader, self.rule_of_other(key).ok_or(()));
            self.reader.rule = &self.reader.rules[other];
            self.reader.hashes.push(key);
        }
        Ok(position)
    }

    /// The rule for a key that is not a property, or `None` if the key is refused.
    fn rule_of_other(&mut self, key: &str) -> Option<RuleId> {
        let other = self.rule.other(key, &mut self.reader.scratch)?;
        // An open object would take an alias for one more key, which the field's own rule never sees.
        let at_value = self.reader.json;
        let value = || {
            let mut ahead = at_value;
            ahead.skip_value().ok().map(|()| ahead.since(at_value.position).trim_start())
        };
        self.rule.find_alias(key, value, || "", self.reader.rules).is_none().then_some(other)
    }

    /// Has the value of `key` read if it is not in `share`, and says whether that is so.
    fn hands_over(
        &mut self,
        share: &Share<'_>,
        key: &str,
        position: Option<usize>,
    ) -> Result<bool, Mismatch> {
        let slot = checked!(self.reader, share.layout.slot_for(key, position).ok_or(()));
        if slot == share.slot {
            return Ok(false);
        }
        // The error passes through the flattened type, which may swallow it.
        (share.read_other)(slot, self.reader).inspect_err(|_| self.reader.refused = true)?;
        Ok(true)
    }

    /// Moves past the value of `property` if it is a null that means absent, and the reader may drop those.
    #[inline]
    fn drops_null(&mut self, property: &Property) -> bool {
        let Reader { json, nulls, rules, .. } = &mut *self.reader;
        if property.takes_null_as_absent(rules)
            && let Some(nulls) = nulls
            && let start = json.position
            && json.eat(b"null")
        {
            nulls.note(start);
            self.dropped += 1;
            return true;
        }
        false
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::codec) fn finish(&mut self) -> Result<(), Mismatch> {
        let has_more = !self.ended && self.has_more()?;
        let reader = &mut *self.reader;
        reader.depth_left += 1;
        let distinct = reader.hashes.len() == self.hashes || reader.hashes.pop_distinct(self.hashes);
        reader.require(
            !has_more
                // A trial repeats a key on purpose, for the type to refuse.
                && (distinct || reader.is_watched)
                && !self.seen.has_repeat
                && self.seen.required == self.rule.required
                && self.rule.size.contains(&(self.count - self.dropped)),
        )?;
        reader.require_no_loss(self.rule.losses.as_deref(), self.start)
    }

    /// For a type that has stopped asking, as an enum does.
    fn has_more(&mut self) -> Result<bool, Mismatch> {
        Ok(self.step()?.is_some())
    }
}
