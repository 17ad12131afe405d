//! What the deserializers of values and of keys share.

use std::borrow::Cow;

use serde::de::Visitor;

use super::mismatch::Mismatch;
use crate::codec::rules::number::Number;

/// Lends a string that had no escape, as `serde_json` does. A `deserialize_with` may ask for a `&str`, and serde's
/// buffer for a tagged or flattened type then copies nothing.
#[inline]
pub(super) fn visit_text<'de, V: Visitor<'de>>(
    text: Cow<'de, str>,
    visitor: V,
) -> Result<V::Value, Mismatch> {
    match text {
        Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
        Cow::Owned(text) => visitor.visit_string(text),
    }
}

/// Visits `number` as `serde_json` would.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn visit_number<'de, V: Visitor<'de>>(number: Number, visitor: V) -> Result<V::Value, Mismatch> {
    match number {
        Number::Int(int @ 0..) => visitor.visit_u64(int.unsigned_abs()),
        Number::Int(int) => visitor.visit_i64(int),
        Number::Wide(int) if let Ok(int) = u64::try_from(int) => visitor.visit_u64(int),
        other => visitor.visit_f64(other.as_f64()),
    }
}

pub(super) fn visit_wide_number<'de, V: Visitor<'de>>(
    number: Number,
    visitor: V,
) -> Result<V::Value, Mismatch> {
    match number {
        // The visitor of a `u64` takes no `i128`, whatever its value.
        Number::Wide(int) if u64::try_from(int).is_err() => visitor.visit_i128(int),
        Number::Huge(int) => visitor.visit_u128(int),
        other => visit_number(other, visitor),
    }
}

/// Writes `deserialize_*` methods that differ only in name.
macro_rules! methods {
    ($($name:ident$(($($ignored:ty),*))?)* => |$this:ident, $visitor:ident| $body:expr) => {$(
        #[inline]
        fn $name<V: serde::de::Visitor<'de>>(self, $($(_: $ignored,)*)? $visitor: V) -> Result<V::Value, Self::Error> {
            let $this = self;
            $body
        }
    )*};
}
pub(super) use methods;
