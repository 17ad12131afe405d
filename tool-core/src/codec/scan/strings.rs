//! Scans strings and keys.

use std::borrow::Cow;

use jiter::Peek;

use super::{Malformed, Scanner};

impl<'a> Scanner<'a> {
    /// Moves past the string whose opening quote comes next. It is borrowed unless it has an escape.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::codec) fn string(&mut self) -> Result<Cow<'a, str>, Malformed> {
        let plain = self.first_run();
        if self.byte_at(self.position) != b'"' {
            return self.unescape(plain).map(Cow::Owned);
        }
        self.position += 1;
        Ok(Cow::Borrowed(plain))
    }

    /// Moves past a key and its colon.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::codec) fn key(&mut self) -> Result<Cow<'a, str>, Malformed> {
        if self.peek() != Peek::String {
            return Err(Malformed);
        }
        let key = self.string()?;
        if self.peek().into_inner() != b':' {
            return Err(Malformed);
        }
        self.position += 1;
        Ok(key)
    }

    /// Not inlined, so that a user's crate does not compile the search again for each of its types.
    #[inline(never)]
    fn first_run(&mut self) -> &'a str {
        self.plain_run(self.position + 1)
    }

    /// Moves past the characters from `start` on that stand for themselves, and gives them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn plain_run(&mut self, start: usize) -> &'a str {
        let rest = &self.text[start..];
        let length = plain_length(rest.as_bytes());
        self.position = start + length;
        &rest[..length]
    }

    /// Reads the rest of a string that starts with `plain`.
    fn unescape(&mut self, plain: &str) -> Result<String, Malformed> {
        let mut decoded = String::with_capacity(plain.len() + 24);
        decoded.push_str(plain);
        let mut ahead = *self;
        loop {
            match ahead.byte_at(ahead.position) {
                b'\\' => decoded.push(ahead.escape().ok_or(Malformed)?),
                b'"' => break,
                ..b' ' => return Err(Malformed),
                _ => decoded.push_str(ahead.plain_run(ahead.position)),
            }
        }
        self.position = ahead.position + 1;
        Ok(decoded)
    }

    /// Moves past the escape that comes next, and gives its character.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn escape(&mut self) -> Option<char> {
        let character = match self.byte_at(self.position + 1) {
            b'u' => return self.unicode_escape(),
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            itself @ (b'"' | b'\\' | b'/') => char::from(itself),
            _ => return None,
        };
        self.position += 2;
        Some(character)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unicode_escape(&mut self) -> Option<char> {
        let first = self.code_unit()?;
        match char::from_u32(first.into()) {
            Some(character) => Some(character),
            None => char::decode_utf16([first, self.code_unit()?]).next()?.ok(),
        }
    }

    /// Moves past `\u` and four hex digits.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn code_unit(&mut self) -> Option<u16> {
        let [b'\\', b'u', digits @ ..] = self.text.as_bytes().get(self.position..)?.first_chunk::<6>()?
        else {
            return None;
        };
        self.position += 6;
        let unit = digits.iter().fold(0, |unit, digit| unit << 4 | HEX_VALUES[usize::from(*digit)]);
        u16::try_from(unit).ok()
    }
}

/// The value of each hex digit. Any other byte has -1, which makes the whole code unit negative.
static HEX_VALUES: [i32; 256] = {
    let (mut values, mut byte) = ([-1; 256], 0);
    while byte < values.len() {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as i32;
        }
        byte += 1;
    }
    values
};

#[inline]
fn is_special(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// [`is_special`] for eight bytes at once. The lowest bit that is set is in the first such byte.
#[inline]
fn special_bytes(bytes: [u8; 8]) -> u64 {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word & each(0x80);
    let word = u64::from_le_bytes(bytes);
    below(word, b' ') | below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1)
}

/// How many bytes come before the first special one.
#[cfg_attr(not(debug_assertions), inline(always))]
fn plain_length(bytes: &[u8]) -> usize {
    let mut rest = bytes;
    while let Some((word, after)) = rest.split_first_chunk() {
        let special = special_bytes(*word);
        if special != 0 {
            return bytes.len() - rest.len() + special.trailing_zeros() as usize / 8;
        }
        rest = if bytes.len() - after.len() == BLOCK { after_plain_blocks(after) } else { after };
    }
    bytes.len() - rest.len() + rest.iter().take_while(|byte| !is_special(**byte)).count()
}

/// A run that is this long may well be far longer, and is tested so many bytes at a time.
const BLOCK: usize = 64;

/// The compiler tests a block with a few vector instructions, since nothing in it branches.
fn after_plain_blocks(bytes: &[u8]) -> &[u8] {
    let is_plain =
        |block: &&[u8; BLOCK]| block.iter().fold(0, |any, byte| any | u8::from(is_special(*byte))) == 0;
    &bytes[bytes.as_chunks().0.iter().take_while(is_plain).count() * BLOCK..]
}
