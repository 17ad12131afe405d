//! Finds the branch of a union that a value fits, by trying each if need be.

use foldhash::HashMap;
use jiter::Peek;

use super::{Mismatch, Reader};
use crate::codec::rules::union::{Clue, Union};
use crate::codec::rules::{ANYTHING, ValueRule};

/// A verdict that took fewer trials of unions than this is quicker to find again than to keep.
const WORTH_KEEPING: usize = 8;

/// What trying branches has shown. Without it, nested unions would take exponential time.
#[derive(Debug, Default)]
pub(super) struct Trials {
    /// How many times a union has been tried on a value.
    count: usize,
    /// Whether the value fits, by the union's address and the value's position. Most calls never need it.
    verdicts: Option<HashMap<(usize, usize), bool>>,
    /// The latest that was found. It explains a union that fails though the value fits its schema.
    pub(super) loss: Option<Box<Loss>>,
}

/// A field that serde would drop.
#[derive(Debug)]
pub(super) struct Loss {
    pub(super) field: String,
    /// Where the value that has it ends.
    pub(super) end: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn choose(&mut self, union: &'a Union, peek: Peek) -> Result<&'a ValueRule, Mismatch> {
        let rules = self.rules;
        if let Some(branch) = union.select(rules, self.json, Clue::Any) {
            return Ok(&rules[branch]);
        }
        self.try_branches(union, peek)
    }

    fn try_branches(&mut self, union: &'a Union, peek: Peek) -> Result<&'a ValueRule, Mismatch> {
        self.trials.count += 1;
        let (key, count) = ((std::ptr::from_ref(union).addr(), self.position()), self.trials.count);
        let known = self.trials.verdicts.as_ref().and_then(|verdicts| verdicts.get(&key).copied());
        let fits = known.unwrap_or_else(|| self.fits_any(union, peek));
        if self.trials.count - count >= WORTH_KEEPING {
            self.trials.verdicts.get_or_insert_default().insert(key, fits);
        }
        if !fits {
            return Err(self.refuse_for_loss());
        }
        // Trying the branch made every check, so the real read needs none.
        Ok(&self.rules[ANYTHING])
    }

    /// Leaves the reader where it was.
    fn fits_any(&mut self, union: &'a Union, peek: Peek) -> bool {
        let (rules, json) = (self.rules, self.json);
        let (depth_left, hashes, refused) = (self.depth_left, self.hashes.len(), self.refused);
        union.candidates(rules, peek).any(|branch| {
            self.rule = &rules[branch];
            let fits = self.skip().is_ok();
            (self.json, self.depth_left, self.refused) = (json, depth_left, refused);
            self.hashes.truncate(hashes);
            fits
        })
    }
}
