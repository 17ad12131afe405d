//! Keeps what was sent where a repair gave a value another JSON type, as from `"25"` to `25`.

use std::ops::Range;

use super::Repairer;
use crate::ToolError;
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
    /// Has `write` put another value in the place of the one that was `sent`.
    pub(super) fn rewrite(
        &mut self,
        rule: &'a ValueRule,
        sent: &str,
        write: impl FnOnce(&mut Self) -> Result<(), ToolError>,
    ) -> Result<(), ToolError> {
        // Only a Rust type can give the value another meaning.
        if self.rules.types.is_none() {
            return write(self);
        }
        let (position, start) = (self.rewrites.len(), self.out.len());
        let may_be_dropped = self.may_be_dropped;
        self.rewrites.push(Rewrite { rule, written: start..start, sent: sent.into(), may_be_dropped });
        write(self)?;
        self.rewrites[position].written.end = self.out.len();
        Ok(())
    }
}
