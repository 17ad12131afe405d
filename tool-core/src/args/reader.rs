//! Reads JSON text once, and checks each value against its rule on the way.
//!
//! The reader only says yes or no. Saying why not is the mender's job.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use jiter::{Jiter, Peek};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::deserializer::Misfit;
use super::number::Number;
use super::rules::{ANYTHING, Kinds, ListRule, ObjectRule, Rule, RuleId, Rules};
use super::union::{Union, trial_budget};

/// A cursor over argument text, and a serde `Deserializer`.
#[derive(Debug)]
pub struct Reader<'a> {
    pub(super) json: Jiter<'a>,
    pub(super) text: &'a str,
    rules: &'a Rules,
    /// The rule for the next value.
    rule: &'a Rule,
    depth_left: usize,
    trials_left: usize,
    /// Hashes of the map keys and set items of every open container.
    hashes: Vec<u64>,
    hasher: Option<RandomState>,
    scratch: Value,
    /// Stays set, in case a `Deserialize` impl swallows the error.
    refused: bool,
}

/// Passes on a success. Notes any failure, and drops its details.
macro_rules! checked {
    ($reader:expr, $result:expr) => {
        match $result {
            Ok(value) => value,
            Err(_) => {
                $reader.refused = true;
                return Err(Misfit::UNEXPLAINED);
            }
        }
    };
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(text: &'a str, rules: &'a Rules, rule: RuleId, max_depth: usize) -> Self {
        Self {
            json: Jiter::new(text.as_bytes()),
            text,
            rules,
            rule: &rules[rule],
            depth_left: max_depth,
            trials_left: trial_budget(text),
            hashes: Vec::new(),
            hasher: None,
            scratch: Value::Null,
            refused: false,
        }
    }

    /// Parses text that is known to be well formed and within the depth limit.
    pub(super) fn parse(text: &str, rules: &Rules) -> Result<Value, Misfit> {
        Value::deserialize(&mut Reader::new(text, rules, ANYTHING, usize::MAX))
    }

    /// Checks that the text ends here.
    pub(super) fn finish(&mut self) -> Result<(), Misfit> {
        checked!(self, self.json.finish());
        self.require(!self.refused)
    }

    #[inline]
    fn require(&mut self, holds: bool) -> Result<(), Misfit> {
        checked!(self, if holds { Ok(()) } else { Err(()) });
        Ok(())
    }

    #[inline]
    pub(super) fn peek(&mut self) -> Result<Peek, Misfit> {
        Ok(checked!(self, self.json.peek()))
    }

    /// The rule for the value at `peek`.
    #[inline]
    fn rule_for(&mut self, peek: Peek) -> Result<&'a Rule, Misfit> {
        let rule = self.rule;
        match &rule.union {
            None => Ok(rule),
            Some(union) => self.choose(union, peek),
        }
    }

    fn choose(&mut self, union: &'a Union, peek: Peek) -> Result<&'a Rule, Misfit> {
        let rules = self.rules;
        if let Some(branch) = union.select(rules, &self.json, peek) {
            return Ok(&rules[branch]);
        }
        let (start, depth_left, hashes, refused) =
            (self.json.clone(), self.depth_left, self.hashes.len(), self.refused);
        for branch in union.candidates(rules, peek) {
            self.rule = &rules[branch];
            let fits = self.skip().is_ok();
            let read = 1 + self.json.current_index() - start.current_index();
            (self.json, self.depth_left, self.refused) = (start.clone(), depth_left, refused);
            self.hashes.truncate(hashes);
            self.trials_left = self.trials_left.saturating_sub(read);
            self.require(self.trials_left > 0)?;
            if fits {
                // The trial made every check.
                return Ok(&rules[ANYTHING]);
            }
        }
        self.refused = true;
        Err(Misfit::UNEXPLAINED)
    }

    /// Checks the next value and gives its text.
    pub(super) fn skip(&mut self) -> Result<&'a str, Misfit> {
        self.peek()?;
        let start = self.json.current_index();
        IgnoredAny::deserialize(&mut *self)?;
        Ok(&self.text[start..self.json.current_index()])
    }

    #[inline]
    pub(super) fn null(&mut self) -> Result<(), Misfit> {
        checked!(self, self.json.known_null());
        self.require(self.rule.kinds.admits(Kinds::NULL))
    }

    #[inline]
    pub(super) fn boolean(&mut self, peek: Peek) -> Result<bool, Misfit> {
        let rule = self.rule_for(peek)?;
        let value = checked!(self, self.json.known_bool(peek));
        checked!(self, rule.check_bool(value));
        Ok(value)
    }

    #[inline]
    pub(super) fn number(&mut self, peek: Peek) -> Result<Number, Misfit> {
        let rule = self.rule_for(peek)?;
        let number = checked!(self, Number::read(&mut self.json, self.text, peek));
        checked!(self, rule.check_number(number));
        Ok(number)
    }

    #[inline]
    pub(super) fn string(&mut self) -> Result<&str, Misfit> {
        let rule = self.rule_for(Peek::String)?;
        let text = checked!(self, self.json.known_str());
        checked!(self, rule.check_string(text, &mut self.scratch));
        Ok(text)
    }

    #[inline]
    fn enter(&mut self, peek: Peek) -> Result<&'a Rule, Misfit> {
        let rule = self.rule_for(peek)?;
        self.require(self.depth_left > 0 && rule.kinds.admits(Kinds::of(peek)))?;
        self.depth_left -= 1;
        Ok(rule)
    }

    #[inline]
    pub(super) fn items(&mut self) -> Result<Items<'_, 'a>, Misfit> {
        let rule = &self.enter(Peek::Array)?.list;
        let (start, hashes) = (self.json.current_index(), self.hashes.len());
        Ok(Items { reader: self, rule, start, item_start: start, hashes, count: 0, ended: false })
    }

    #[inline]
    pub(super) fn members(&mut self) -> Result<Members<'_, 'a>, Misfit> {
        let rule = &self.enter(Peek::Object)?.object;
        let hashes = self.hashes.len();
        Ok(Members { reader: self, rule, hashes, seen: 0, required: 0, expected: 0, count: 0, ended: false })
    }

    /// Whether the hashes from `first` on all differ. They are forgotten.
    fn pop_distinct(&mut self, first: usize) -> bool {
        let hashes = &mut self.hashes[first..];
        hashes.sort_unstable();
        let distinct = hashes.windows(2).all(|pair| pair[0] != pair[1]);
        self.hashes.truncate(first);
        distinct
    }
}

/// Whether the items of the well-formed `list` all differ.
pub(super) fn is_set(list: &str, rules: &Rules) -> bool {
    Reader::parse(list, rules)
        .is_ok_and(|list| jsonschema::json::unique::is_unique(crate::schema::items(&list)))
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
    #[inline]
    pub(super) fn step(&mut self) -> Result<bool, Misfit> {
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
            self.item_start = reader.json.current_index();
            self.count += 1;
        }
        Ok(!self.ended)
    }

    /// Strings without escapes and plain integers have one spelling, so different text proves them different.
    fn hash_item(&mut self) {
        let reader = &mut *self.reader;
        let item = &reader.text[self.item_start..reader.json.current_index()];
        let is_canonical = match item.as_bytes() {
            [b'"', rest @ ..] => !rest.contains(&b'\\'),
            digits => digits.iter().all(u8::is_ascii_digit),
        };
        if is_canonical {
            reader.hashes.push(reader.hasher.get_or_insert_default().hash_one(item));
        }
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), Misfit> {
        let has_more = self.step()?;
        let reader = &mut *self.reader;
        reader.depth_left += 1;
        reader.require(!has_more && self.rule.length.contains(&self.count))?;
        if self.rule.unique {
            let all_hashed = reader.hashes.len() - self.hashes == self.count;
            let proven = reader.pop_distinct(self.hashes) && all_hashed;
            reader.require(
                proven || is_set(&reader.text[self.start..reader.json.current_index()], reader.rules),
            )?;
        }
        Ok(())
    }
}

/// The members of the object being read.
pub(super) struct Members<'r, 'a> {
    pub(super) reader: &'r mut Reader<'a>,
    rule: &'a ObjectRule,
    hashes: usize,
    /// A bit for each of the first 64 properties. Other keys are remembered by their hash.
    seen: u64,
    required: usize,
    expected: usize,
    count: usize,
    ended: bool,
}

impl Members<'_, '_> {
    /// Moves to the next value, and gives its key and that key's position among the properties.
    #[inline]
    pub(super) fn step(&mut self) -> Result<Option<(&str, Option<usize>)>, Misfit> {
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
        let position = self.rule.names.find_near(key, self.expected);
        let rule = match position {
            Some(position) => {
                let property = self.rule.properties[position];
                self.expected = position + 1;
                self.required += usize::from(property.required);
                property.rule
            }
            None => checked!(reader, self.rule.other(key, &mut reader.scratch).ok_or(())),
        };
        reader.rule = &reader.rules[rule];
        match position {
            Some(position @ ..64) => {
                checked!(reader, if self.seen & 1 << position == 0 { Ok(()) } else { Err(()) });
                self.seen |= 1 << position;
            }
            _ => reader.hashes.push(reader.hasher.get_or_insert_default().hash_one(key)),
        }
        Ok(Some((key, position)))
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Result<(), Misfit> {
        let has_more = !self.ended && self.step()?.is_some();
        let reader = &mut *self.reader;
        reader.depth_left += 1;
        let distinct = reader.hashes.len() == self.hashes || reader.pop_distinct(self.hashes);
        reader.require(
            !has_more
                && distinct
                && self.required == self.rule.required
                && self.rule.size.contains(&self.count),
        )
    }
}
