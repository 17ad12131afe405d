//! Scans numbers.

use super::{Malformed, Scanner};
use crate::codec::rules::number::Number;

/// An `f64` holds this many digits exactly, and each power of ten up to as many. So their quotient is rounded once.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];

impl Scanner<'_> {
    pub(in crate::codec) fn number(&mut self) -> Result<Number, Malformed> {
        match self.short_number() {
            Some(number) => Ok(number),
            None => self.with_jiter(|json| json.peek().and_then(|peek| Number::read(json, peek))),
        }
    }

    /// Moves past a well-formed number, if it has few digits and no exponent.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::codec) fn short_number(&mut self) -> Option<Number> {
        let is_negative = self.byte_at(self.position) == b'-';
        let start = self.position + usize::from(is_negative);
        let mut digits = 0;
        let point = self.append_digits(start, &mut digits);
        let has_leading_zero = self.byte_at(start) == b'0' && point > start + 1;
        if point == start || point - start > EXACT_DIGITS || has_leading_zero {
            return None;
        }
        if !matches!(self.byte_at(point), b'.' | b'e' | b'E') {
            self.position = point;
            return Some(Number::Int(if is_negative { -digits } else { digits }));
        }
        let end = self.append_digits(point + 1, &mut digits);
        let places = end - point - 1;
        let has_exponent = self.byte_at(point) != b'.' || matches!(self.byte_at(end), b'e' | b'E');
        if has_exponent || places == 0 || point - start + places > EXACT_DIGITS {
            return None;
        }
        self.position = end;
        let size = digits as f64 / POWERS_OF_TEN[places];
        Some(Number::Float(if is_negative { -size } else { size }))
    }

    /// Appends the digits at `position` to `digits`, which too many make meaningless, and gives their end.
    #[inline]
    fn append_digits(&self, mut position: usize, digits: &mut i64) -> usize {
        while let Some(digit @ b'0'..=b'9') = self.text.as_bytes().get(position) {
            *digits = digits.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
            position += 1;
        }
        position
    }
}
