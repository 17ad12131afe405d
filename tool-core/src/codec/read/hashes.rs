//! Finds repeats among the keys of a map or the items of a set, without keeping them.

use std::cell::Cell;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

/// The most hashes that a spare stack has room for.
const MOST_SPARE: usize = 4096;

thread_local! {
    /// The empty stack of an earlier call. Growing a new one among a map's many small allocations slows them all.
    static SPARE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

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
        if self.stack.capacity() == 0 {
            self.stack = SPARE.try_with(Cell::take).unwrap_or_default();
        }
        // Zero marks a free place in the table.
        self.stack.push(self.hasher.get_or_insert_default().hash_one(text) | 1 << 63);
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.stack.truncate(length);
    }

    /// Whether the hashes from `first` on all differ. They are forgotten.
    pub(super) fn pop_distinct(&mut self, first: usize) -> bool {
        // A table on top of the stack takes no allocation of its own.
        let end = self.stack.len();
        let places = (2 * (end - first)).next_power_of_two();
        self.stack.resize(end + places, 0);
        let (hashes, table) = self.stack[first..].split_at_mut(end - first);
        let distinct = hashes.iter().all(|&hash| {
            let mut place = hash as usize & (places - 1);
            while table[place] != 0 && table[place] != hash {
                place = (place + 1) & (places - 1);
            }
            std::mem::replace(&mut table[place], hash) == 0
        });
        self.truncate(first);
        distinct
    }
}

impl Drop for Hashes {
    #[inline]
    fn drop(&mut self) {
        if (1..=MOST_SPARE).contains(&self.stack.capacity()) {
            self.stack.clear();
            SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.stack))).ok();
        }
    }
}
