//! Finds repeats among the keys of a map or the items of a set, without keeping them.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

/// A stack of hashes, with a stretch for each open container.
#[derive(Debug, Default)]
pub(super) struct Hashes {
    stack: Vec<u64>,
    /// Seeded on first use, which most calls never come to.
    hasher: Option<RandomState>,
}

impl Hashes {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.stack.len()
    }

    pub(super) fn push(&mut self, text: &str) {
        self.stack.push(self.hasher.get_or_insert_default().hash_one(text));
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.stack.truncate(length);
    }

    /// Whether the hashes from `first` on all differ. They are forgotten.
    pub(super) fn pop_distinct(&mut self, first: usize) -> bool {
        let hashes = &mut self.stack[first..];
        hashes.sort_unstable();
        let distinct = hashes.windows(2).all(|pair| pair[0] != pair[1]);
        self.truncate(first);
        distinct
    }
}
