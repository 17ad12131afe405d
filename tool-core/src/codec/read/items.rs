//! Steps through a list, and checks what its rule says of the whole.

use jiter::Peek;

use super::{Mismatch, Reader};
use crate::codec::rules::ListRule;
use crate::json;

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

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn items(&mut self) -> Result<Items<'_, 'a>, Mismatch> {
        let rule = &self.enter(Peek::Array)?.list;
        let (start, hashes) = (self.position(), self.hashes.len());
        Ok(Items { reader: self, rule, start, item_start: start, hashes, count: 0, ended: false })
    }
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
        if !reader.step(self.count, b']')? {
            self.ended = true;
            return Ok(false);
        }
        reader.rule = &reader.rules[self.rule.item(self.count)];
        self.item_start = reader.position();
        self.count += 1;
        Ok(true)
    }

    /// Strings without escapes and plain integers have one spelling, so different text proves them different.
    fn hash_item(&mut self) {
        let reader = &mut *self.reader;
        let item = reader.json.since(self.item_start);
        let is_canonical = match item.as_bytes() {
            [b'"', ..] => reader.last_escaped < self.item_start,
            [b'-', b'1'..=b'9', digits @ ..] | digits => digits.iter().all(u8::is_ascii_digit),
        };
        if is_canonical {
            reader.hashes.push(item);
        }
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), Mismatch> {
        let has_more = !self.ended && self.has_more()?;
        self.reader.depth_left += 1;
        let fits =
            !has_more && self.rule.length.contains(&self.count) && (!self.rule.unique || self.is_set());
        self.reader.require(fits)?;
        self.reader.require_no_loss(self.rule.losses.as_deref(), self.start)
    }

    /// For a type that has stopped asking, as a tuple does.
    fn has_more(&mut self) -> Result<bool, Mismatch> {
        self.step()
    }

    fn is_set(&mut self) -> bool {
        let reader = &mut *self.reader;
        let all_hashed = reader.hashes.len() - self.hashes == self.count;
        let is_proven = reader.hashes.pop_distinct(self.hashes) && all_hashed;
        is_proven || reader.as_read_since(self.start).is_some_and(json::is_set)
    }
}
