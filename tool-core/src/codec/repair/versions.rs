//! Has a parameter's type read versions of a repaired call, with other values in some places.

use std::cell::Cell;

use super::rewrites::Rewrite;
use crate::codec::rules::nesting::most_work;
use crate::codec::{Layout, Rules, Trace, Types};

/// This many versions of a call may be made for its types to read, and of a short one until they have this many bytes.
const MOST_VERSIONS: usize = 256;
const MOST_BYTES: usize = 16 << 20;

/// Makes the versions of one call, for as long as they are within its limits.
pub(super) struct Versions<'a> {
    text: &'a str,
    rules: &'a Rules,
    layout: &'a Layout,
    versions_left: Cell<usize>,
    /// All versions together may take as much work as one deeply nested call.
    work_left: Cell<usize>,
}

impl<'a> Versions<'a> {
    pub(super) fn of(text: &'a str, rules: &'a Rules, layout: &'a Layout) -> Self {
        let versions_left = Cell::new(MOST_VERSIONS.max(MOST_BYTES / text.len()));
        Self { text, rules, layout, versions_left, work_left: Cell::new(most_work(text)) }
    }

    /// How many more may be made.
    pub(super) fn left(&self) -> usize {
        self.versions_left.get()
    }

    /// The text of the parameter in `slot`, with a `value` in the place of each of `some`. It is `None` if reading it
    /// costs too much.
    pub(super) fn make<'r>(
        &self,
        slot: usize,
        some: &[&'r Rewrite<'_>],
        value: impl Fn(&'r Rewrite<'_>) -> &'r str,
    ) -> Option<String> {
        self.versions_left.set(self.versions_left.get().checked_sub(1)?);
        let (mut call, mut copied) = (String::with_capacity(self.text.len()), 0);
        for &rewrite in some {
            // One that was inside a decoded string has gone with that.
            if let Some(between) = self.text.get(copied..rewrite.written.start) {
                call.extend([between, value(rewrite)]);
                copied = rewrite.written.end;
            }
        }
        call.push_str(&self.text[copied..]);
        self.work_left.set(self.rules.work_left_after(&call, self.work_left.take())?);
        Some(self.layout.text_of(slot, &call, self.rules))
    }

    pub(super) fn read(&self, slot: usize, version: &str) -> Option<Trace> {
        self.rules.types.as_ref().map(|Types(read)| read(slot, version))
    }

    /// What the repair put in the place of the value that was sent.
    pub(super) fn written(&self, rewrite: &Rewrite<'_>) -> &str {
        &self.text[rewrite.written.clone()]
    }
}
