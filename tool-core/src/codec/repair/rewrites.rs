//! Keeps what was sent where a repair gave a value another JSON type or letter case, as from `"25"` to `25`.

use std::ops::Range;

use super::Repairer;
use crate::codec::rules::ValueRule;

/// One such value.
#[derive(Clone)]
pub(super) struct Rewrite<'a> {
    pub(super) rule: &'a ValueRule,
    /// Its place in the repaired text.
    pub(super) written: Range<usize>,
    pub(super) sent: Box<str>,
    /// Whether it is inside a value that serde [may read without it](crate::codec::rules::losses).
    pub(super) may_be_dropped: bool,
}

impl Rewrite<'_> {
    /// The same, once the text at the offset `from` has been moved to the offset `to`.
    pub(super) fn moved(self, from: usize, to: usize) -> Self {
        Self { written: self.written.start - from + to..self.written.end - from + to, ..self }
    }
}

impl<'a> Repairer<'a> {
    /// Notes that `out`, from the offset `start` to its end, stands for the value that was `sent`.
    pub(super) fn note_rewrite(&mut self, rule: &'a ValueRule, sent: &str, start: usize) {
        // Only a Rust type can give the value another meaning.
        if self.rules.types.is_none() {
            return;
        }
        let (written, may_be_dropped) = (start..self.out.len(), self.may_be_dropped);
        // A decoded string goes before the rewrites inside it.
        let position =
            self.rewrites.iter().rposition(|earlier| earlier.written.start < start).map_or(0, |at| at + 1);
        self.rewrites.insert(position, Rewrite { rule, written, sent: sent.into(), may_be_dropped });
    }
}
