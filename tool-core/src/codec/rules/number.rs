//! Numbers, read and compared without losing digits.

use std::ops::RangeInclusive;

use jiter::{Jiter, JiterError, NumberAny, NumberInt, Peek};
use serde_json::Value;

/// A JSON number. It is a `Float` if written with a point or an exponent, or too long for any integer type.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Int(i64),
    Wide(i128),
    Huge(u128),
    Float(f64),
}

impl Number {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn read(json: &mut Jiter<'_>, peek: Peek) -> Result<Self, JiterError> {
        let start = json.current_index();
        Ok(match json.known_number(peek)? {
            NumberAny::Int(NumberInt::Int(int)) => Self::Int(int),
            NumberAny::Float(float) => Self::Float(float),
            NumberAny::Int(_) => Self::from_digits(&String::from_utf8_lossy(json.slice_to_current(start))),
        })
    }

    #[cold]
    pub(crate) fn from_digits(digits: &str) -> Self {
        let int = digits.parse().map(Self::Int);
        let int = int.or_else(|_| digits.parse().map(Self::Wide)).or_else(|_| digits.parse().map(Self::Huge));
        int.unwrap_or_else(|_| Self::Float(digits.parse().unwrap_or(f64::INFINITY)))
    }

    #[inline]
    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Wide(int) => int as f64,
            Self::Huge(int) => int as f64,
            Self::Float(float) => float,
        }
    }

    /// Whether it was `written` as an integer, and is another one as a [`Value`].
    #[inline]
    pub(crate) fn is_rounded<'t>(self, written: impl FnOnce() -> &'t str) -> bool {
        if matches!(self, Self::Int(_)) || self.as_f64().abs() < i64::MAX as f64 {
            return false;
        }
        let written = written();
        !written.contains(['.', 'e', 'E']) && !crate::json::same(written, &self.to_value().to_string())
    }

    /// Whether it has other digits, in its shortest form, than it was `written` with.
    pub(crate) fn has_lost_digits(self, written: &str) -> bool {
        let significant = |text: &str| {
            let mantissa = text.chars().take_while(|c| !matches!(c, 'e' | 'E'));
            mantissa.filter(char::is_ascii_digit).collect::<String>().trim_matches('0').to_owned()
        };
        matches!(self, Self::Float(float) if significant(written) != significant(&format!("{float:e}")))
    }

    pub(crate) fn to_value(self) -> Value {
        match self {
            Self::Int(int) => int.into(),
            Self::Wide(int) if let Ok(int) = u64::try_from(int) => int.into(),
            other => other.as_f64().into(),
        }
    }
}

/// The digits of the integer that `written`, such as `5.0` or `1e3`, is exactly equal to.
pub(crate) fn whole_digits(written: &str) -> Option<String> {
    const LONGEST: usize = 40;
    let (mantissa, exponent) = written.split_once(['e', 'E']).unwrap_or((written, "0"));
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Some("0".to_owned());
    }
    let trailing_zeros = digits.len() - digits.trim_end_matches('0').len();
    let zeros = i64::from(exponent.parse::<i32>().ok()?) + trailing_zeros as i64 - fraction.len() as i64;
    let zeros = usize::try_from(zeros).ok().filter(|zeros| significant.len() + zeros <= LONGEST)?;
    Some(format!("{sign}{significant}{}", "0".repeat(zeros)))
}

/// Which numbers a limit keeps, as the keyword that states it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    Minimum,
    ExclusiveMinimum,
    Maximum,
    ExclusiveMaximum,
}

impl Bound {
    pub(crate) fn is_upper(self) -> bool {
        matches!(self, Self::Maximum | Self::ExclusiveMaximum)
    }
}

/// A lower or upper limit on a number.
#[derive(Debug)]
pub(crate) struct Limit {
    pub(crate) bound: Bound,
    pub(crate) written: serde_json::Number,
    /// The last integer and the last float inside the limit.
    int: i128,
    float: f64,
}

impl Limit {
    pub(crate) fn new(bound: Bound, written: serde_json::Number) -> Self {
        let (float, int) = (written.as_f64().unwrap_or(f64::NAN), written.as_i128());
        let (float, int) = match bound {
            Bound::Minimum | Bound::Maximum => (float, int),
            Bound::ExclusiveMinimum => (float.next_up(), int.map(|int| int + 1)),
            Bound::ExclusiveMaximum => (float.next_down(), int.map(|int| int - 1)),
        };
        let rounded = if bound.is_upper() { float.floor() } else { float.ceil() };
        Self { bound, written, int: int.unwrap_or(rounded as i128), float }
    }

    #[inline]
    pub(crate) fn admits(&self, number: Number) -> bool {
        let admits_int = |int: i128| if self.bound.is_upper() { int <= self.int } else { int >= self.int };
        match number {
            Number::Int(int) => admits_int(int.into()),
            Number::Wide(int) => admits_int(int),
            other if self.bound.is_upper() => other.as_f64() <= self.float,
            other => other.as_f64() >= self.float,
        }
    }

    /// Whether this limit refuses all that `other`, on the same side, refuses.
    pub(crate) fn is_inside(&self, other: &Self) -> bool {
        other.admits(Number::Wide(self.int)) && other.admits(Number::Float(self.float))
    }

    /// Whether nothing of the given kind lies between this lower limit and `upper`.
    pub(crate) fn crosses(&self, upper: &Self, integers: bool) -> bool {
        if integers { self.int > upper.int } else { self.float > upper.float }
    }
}

/// The integers and the floats that all of `limits` admit.
pub(crate) fn inside(limits: &[Limit]) -> (RangeInclusive<i64>, RangeInclusive<f64>) {
    let (upper, lower): (Vec<&Limit>, Vec<&Limit>) = limits.iter().partition(|limit| limit.bound.is_upper());
    let lowest = lower.iter().map(|limit| limit.int).fold(i64::MIN.into(), i128::max);
    let highest = upper.iter().map(|limit| limit.int).fold(i64::MAX.into(), i128::min);
    let ints = i64::try_from(lowest).and_then(|lowest| Ok(lowest..=highest.try_into()?));
    let floats = lower.iter().map(|limit| limit.float).fold(f64::MIN, f64::max)
        ..=upper.iter().map(|limit| limit.float).fold(f64::MAX, f64::min);
    (ints.unwrap_or(RangeInclusive::new(1, 0)), floats)
}
