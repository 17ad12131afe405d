//! The tokens of JSON text, for the reader.
//!
//! It is a position in a `str`, so it is free to copy, its steps are inlined, and a string needs no second check for
//! UTF-8. What is rare or hard, such as a long number, is left to `jiter`. The two must take the same texts, since
//! the repairer reads with `jiter`.

mod numbers;
mod strings;

use jiter::{Jiter, JiterError, Peek};

/// The text is not JSON. The repairer says why not.
#[derive(Debug)]
pub(crate) struct Malformed;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scanner<'a> {
    pub(super) text: &'a str,
    pub(super) position: usize,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, position: 0 }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    pub(super) fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.position]
    }

    /// Past the end it is zero, which JSON has nowhere.
    #[inline]
    fn byte_at(&self, position: usize) -> u8 {
        self.text.as_bytes().get(position).copied().unwrap_or(0)
    }

    /// Moves past any blanks, and gives the byte after them.
    #[inline]
    pub(super) fn peek(&mut self) -> Peek {
        let mut byte = self.byte_at(self.position);
        while byte <= b' ' && matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
            self.position += 1;
            byte = self.byte_at(self.position);
        }
        Peek::new(byte)
    }

    /// Moves past `expected`, if it comes next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn eat(&mut self, expected: &[u8]) -> bool {
        let end = self.position + expected.len();
        match self.text.as_bytes().get(self.position..end) {
            Some(next) if same_bytes(next, expected) => self.position = end,
            _ => return false,
        }
        true
    }

    /// Moves past `null`, `true` or `false`.
    #[inline]
    pub(super) fn word(&mut self, word: &str) -> Result<(), Malformed> {
        if self.eat(word.as_bytes()) { Ok(()) } else { Err(Malformed) }
    }

    /// From a container's opening bracket, moves to its first entry or past `closing`. Says whether there is one.
    #[inline]
    pub(super) fn first_entry(&mut self, closing: u8) -> bool {
        self.position += 1;
        let is_empty = self.peek().into_inner() == closing;
        self.position += usize::from(is_empty);
        !is_empty
    }

    /// From the end of an entry, moves to the next one or past `closing`. Says whether there is one.
    #[inline]
    pub(super) fn next_entry(&mut self, closing: u8) -> Result<bool, Malformed> {
        let separator = self.peek().into_inner();
        if separator != b',' && separator != closing {
            return Err(Malformed);
        }
        self.position += 1;
        if separator == b',' && self.peek().into_inner() == closing {
            return Err(Malformed);
        }
        Ok(separator == b',')
    }

    /// Moves past the next value, and checks only that it is JSON.
    pub(super) fn skip_value(&mut self) -> Result<(), Malformed> {
        match self.peek() {
            Peek::String => self.string().map(drop),
            Peek::Null => self.word("null"),
            peek if peek.is_num() => self.number().map(drop),
            _ => self.with_jiter(Jiter::next_skip),
        }
    }

    #[inline]
    pub(super) fn is_at_end(&mut self) -> bool {
        self.peek();
        self.position == self.text.len()
    }

    #[inline(never)]
    fn with_jiter<T>(
        &mut self,
        read: impl FnOnce(&mut Jiter<'a>) -> Result<T, JiterError>,
    ) -> Result<T, Malformed> {
        let mut json = Jiter::new(&self.text.as_bytes()[self.position..]);
        let value = read(&mut json).map_err(|_| Malformed)?;
        self.position += json.current_index();
        Ok(value)
    }
}

/// `a == b`. For a name of usual length, its two ends cover it, and are compared sooner than `memcmp` is called.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        let last = a.len() - N;
        a[..N] == b[..N] && a[last..] == b[last..]
    }
    match a.len() {
        length if length != b.len() => false,
        4..8 => same_ends::<4>(a, b),
        8..=16 => same_ends::<8>(a, b),
        _ => a == b,
    }
}
