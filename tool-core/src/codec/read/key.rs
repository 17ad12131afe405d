//! An object's key, which a map may want as a number, a boolean or an enum.

use std::borrow::Cow;

use serde::de::value::{StrDeserializer, U32Deserializer};
use serde::de::{Deserializer, Error};

use super::mismatch::Mismatch;
use super::trace;
use super::visit::{methods, visit_text, visit_wide_number};
use crate::codec::rules::number::Number;
use crate::json::text::quoted;

pub(super) struct Key<'a>(pub(super) Cow<'a, str>);

impl Key<'_> {
    fn refuse(&self) -> Mismatch {
        Mismatch::custom(format_args!("the key {} is not allowed", quoted(&self.0)))
    }
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Mismatch;

    methods!(deserialize_any => |key, visitor| match trace::index_in(&key.0) {
        Some(index) => visitor.visit_u64(index),
        None => visit_text(key.0, visitor),
    });

    methods!(deserialize_option => |key, visitor| visitor.visit_some(key));
    methods!(deserialize_newtype_struct(&'static str) => |key, visitor| visitor.visit_newtype_struct(key));
    methods!(deserialize_bool => |key, visitor| visitor.visit_bool(key.0.parse().map_err(|_| key.refuse())?));

    methods!(deserialize_enum(&'static str, &'static [&'static str]) => |key, visitor| {
        let variant = match trace::index_in(&key.0).and_then(|index| u32::try_from(index).ok()) {
            Some(index) => visitor.visit_enum(U32Deserializer::new(index)),
            None => visitor.visit_enum(StrDeserializer::new(&key.0)),
        };
        variant.inspect(trace::note_variant)
    });

    methods!(
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        => |key, visitor| {
            // With two spellings of one number, such as "7" and "07", one entry would silently replace the other.
            let is_canonical = key.0 == "0" || key.0.trim_start_matches('-').starts_with(|c| matches!(c, '1'..='9'));
            if !is_canonical {
                return Err(key.refuse());
            }
            visit_wide_number(Number::from_digits(&key.0), visitor).map_err(|_| key.refuse())
        }
    );

    serde::forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier
        ignored_any
    }
}
