//! The reader as serde sees it.

use std::any::type_name;
use std::borrow::Cow;

use jiter::Peek;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::items::Items;
use super::key::Key;
use super::members::Members;
use super::trace::{self, Event};
use super::visit::{methods, visit_number, visit_text, visit_wide_number};
use super::{Mismatch, Reader, conversion};
use crate::codec::rules::Kinds;
use crate::codec::rules::number::Number;

/// The name by which a `serde_json::value::RawValue` asks for its text.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

impl<'de> Reader<'de> {
    /// Checks that the next value starts as the Rust type expects.
    #[inline]
    fn expect(&mut self, fits: impl FnOnce(Peek) -> bool) -> Result<Peek, Mismatch> {
        let peek = self.peek();
        if fits(peek) { Ok(peek) } else { Err(self.pass_over()) }
    }

    /// The start of the next value, for a Rust type that takes any.
    #[inline]
    fn peek_any(&mut self) -> Peek {
        if self.is_watched {
            conversion::note_reading(self.position(), None);
        }
        self.peek()
    }

    /// Moves past the value at fault, since that position is what locates it.
    #[cold]
    fn pass_over(&mut self) -> Mismatch {
        self.skip().err().unwrap_or(Mismatch::UNEXPLAINED)
    }

    fn expect_number(&mut self) -> Result<Number, Mismatch> {
        let peek = self.expect(|peek| peek.is_num())?;
        self.number(peek)
    }

    /// A number for a type that takes any. Such a type, like `Value`, gets an integer of over 64 bits as a float.
    fn unrounded_number(&mut self, peek: Peek) -> Result<Number, Mismatch> {
        let start = self.position();
        let number = self.number(peek)?;
        // A decimal is told by its schema, which takes a number or a string of digits.
        let is_decimal = self.rule.delegated.is_some() && self.rule.kinds.admits(Kinds::STRING);
        let why = if number.is_rounded(|| self.json.since(start)) {
            "an integer this long would be rounded"
        } else if is_decimal && number.has_lost_digits(self.json.since(start)) {
            "a decimal this long would be rounded, so send it in quotes"
        } else {
            return Ok(number);
        };
        self.refused = true;
        Err(serde::de::Error::custom(why))
    }

    #[inline]
    fn visit_number<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.safe_number() {
            Some(number) => visit_number(number, visitor),
            None => visit_number(self.expect_number()?, visitor),
        }
    }

    #[inline]
    fn visit_list<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        let mut items = self.items()?;
        let value = visitor.visit_seq(&mut items)?;
        items.finish()?;
        Ok(value)
    }

    #[inline]
    fn visit_string<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        visit_text(self.string()?, visitor)
    }

    fn raw_text(&mut self) -> Result<Cow<'de, str>, Mismatch> {
        let (share, text) = (self.share, self.skip()?);
        Ok(match share {
            Some(share) => share.of_text(text, self.rules).into(),
            None => text.into(),
        })
    }

    #[inline]
    fn visit_variant<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.expect(|peek| matches!(peek, Peek::String | Peek::Object))? == Peek::String {
            return visitor.visit_enum(StrDeserializer::new(&self.string()?));
        }
        let mut members = self.members()?;
        let value = visitor.visit_enum(MapAccessDeserializer::new(&mut members))?;
        members.finish()?;
        Ok(value)
    }

    /// Passes `value` on, and notes its variant if the read is watched.
    #[inline]
    fn noting_variant<T>(&self, value: T) -> T {
        if self.is_watched {
            trace::note_variant(&value);
        }
        value
    }

    #[inline]
    fn note(&self, event: impl FnOnce() -> Event) {
        if self.is_watched {
            trace::note(event());
        }
    }

    #[inline]
    pub(in crate::codec) fn note_wanted<T>(&self) {
        if self.is_watched {
            conversion::note_wanted(self.position(), type_name::<T>());
        }
    }

    #[inline]
    fn note_reading<T>(&self) {
        if self.is_watched {
            conversion::note_reading(self.position(), Some(type_name::<T>()));
        }
    }

    #[inline]
    fn visit_object<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        let mut members = self.members()?;
        let value = visitor.visit_map(&mut members)?;
        members.finish()?;
        Ok(value)
    }
}

/// As [`methods`], for those that ask for one kind of value.
macro_rules! typed {
    ($($name:ident$(($($ignored:ty),*))?)* => |$reader:ident, $visitor:ident| $body:expr) => {
        methods!($($name$(($($ignored),*))?)* => |$reader, $visitor| {
            $reader.note_reading::<V::Value>();
            $body
        });
    };
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Mismatch;

    methods!(
        deserialize_any deserialize_bytes deserialize_byte_buf
        deserialize_unit deserialize_unit_struct(&'static str)
        => |reader, visitor| match reader.peek_any() {
            Peek::Null => reader.null().and_then(|()| visitor.visit_unit()),
            peek @ (Peek::True | Peek::False) => visitor.visit_bool(reader.boolean(peek)?),
            Peek::String => reader.visit_string(visitor),
            Peek::Array => reader.visit_list(visitor),
            Peek::Object => reader.visit_object(visitor),
            peek => match reader.safe_number() {
                Some(number) => visit_number(number, visitor),
                None => visit_number(reader.unrounded_number(peek)?, visitor),
            },
        }
    );

    methods!(deserialize_ignored_any => |reader, visitor| match reader.peek() {
        peek if peek.is_num() => reader.visit_number(visitor),
        _ => reader.deserialize_any(visitor),
    });

    typed!(deserialize_bool => |reader, visitor| {
        let peek = reader.expect(|peek| matches!(peek, Peek::True | Peek::False))?;
        visitor.visit_bool(reader.boolean(peek)?)
    });

    typed!(
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f64
        => |reader, visitor| reader.visit_number(visitor)
    );

    typed!(deserialize_i128 deserialize_u128 => |reader, visitor| visit_wide_number(reader.expect_number()?, visitor));

    // Going through `f64` would round twice.
    typed!(deserialize_f32 => |reader, visitor| {
        reader.peek();
        let start = reader.position();
        reader.expect_number()?;
        match reader.json.since(start).parse::<f32>() {
            Ok(float) if float.is_finite() => visitor.visit_f32(float),
            _ => Err(Mismatch::UNEXPLAINED),
        }
    });

    typed!(deserialize_char deserialize_str deserialize_string => |reader, visitor| {
        reader.expect(|peek| peek == Peek::String)?;
        reader.visit_string(visitor)
    });

    methods!(deserialize_identifier => |reader, visitor| {
        let name = reader.deserialize_any(visitor)?;
        Ok(reader.noting_variant(name))
    });

    typed!(deserialize_option => |reader, visitor| match reader.peek() {
        Peek::Null => {
            reader.note(|| Event::NullOption(type_name::<V::Value>()));
            if std::mem::take(&mut reader.null_is_some) {
                return visitor.visit_some(reader);
            }
            reader.null().and_then(|()| visitor.visit_none())
        }
        _ => visitor.visit_some(reader),
    });

    typed!(deserialize_seq deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize) => |reader, visitor| {
        reader.expect(|peek| peek == Peek::Array)?;
        reader.visit_list(visitor)
    });

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.note(|| Event::Struct(names));
        self.deserialize_map(visitor)
    }

    typed!(deserialize_map => |reader, visitor| {
        if reader.is_watched && reader.peek() == Peek::Array {
            return reader.deserialize_any(visitor);
        }
        reader.expect(|peek| peek == Peek::Object)?;
        reader.visit_object(visitor)
    });

    typed!(deserialize_enum(&'static str, &'static [&'static str]) => |reader, visitor| {
        let value = reader.visit_variant(visitor)?;
        Ok(reader.noting_variant(value))
    });

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        if name == RAW_VALUE {
            return visitor.visit_map(MapDeserializer::new(std::iter::once((RAW_VALUE, self.raw_text()?))));
        }
        self.note(|| Event::Newtype);
        self.note_reading::<V::Value>();
        // Only as a list does a newtype show which type it wants.
        if self.is_watched && conversion::is_searching(self.position()) {
            return visitor.visit_seq(Inner(Some(self)));
        }
        visitor.visit_newtype_struct(self)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Mismatch;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Mismatch> {
        if !self.step()? {
            return Ok(None);
        }
        self.reader.note_wanted::<T::Value>();
        seed.deserialize(&mut *self.reader).map(Some)
    }
}

/// What a newtype holds, as a list of one.
struct Inner<'r, 'de>(Option<&'r mut Reader<'de>>);

impl<'de> SeqAccess<'de> for Inner<'_, 'de> {
    type Error = Mismatch;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Mismatch> {
        let Some(reader) = self.0.take() else { return Ok(None) };
        reader.note_wanted::<T::Value>();
        seed.deserialize(reader).map(Some)
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Mismatch;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Mismatch> {
        match self.step()? {
            Some(member) => seed.deserialize(Key(member.key)).map(Some),
            None => Ok(None),
        }
    }

    #[inline]
    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Mismatch> {
        self.reader.note(|| Event::Member(type_name::<T::Value>()));
        self.reader.note_wanted::<T::Value>();
        seed.deserialize(&mut *self.reader)
    }
}
