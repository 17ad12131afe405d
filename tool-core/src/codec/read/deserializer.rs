//! The reader as serde sees it.

use std::any::type_name;

use jiter::Peek;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::key::Key;
use super::trace::{self, Event};
use super::visit::{methods, visit_number, visit_wide_number};
use super::{Items, Members, Mismatch, Reader};
use crate::codec::rules::number::Number;

/// The name by which a `serde_json::value::RawValue` asks for its text.
const RAW_VALUE: &str = "$serde_json::private::RawValue";

impl<'de> Reader<'de> {
    /// Checks that the next value starts as the Rust type expects.
    #[inline]
    fn expect(&mut self, fits: impl FnOnce(Peek) -> bool) -> Result<Peek, Mismatch> {
        let peek = self.peek()?;
        if fits(peek) { Ok(peek) } else { Err(self.pass_over()) }
    }

    /// Moves past the value at fault, since that position is what locates it.
    #[cold]
    fn pass_over(&mut self) -> Mismatch {
        self.skip().err().unwrap_or(Mismatch::UNEXPLAINED)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn expect_number(&mut self) -> Result<Number, Mismatch> {
        let peek = self.expect(|peek| peek.is_num())?;
        self.number(peek)
    }

    #[inline]
    fn visit_list<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        let mut items = self.items()?;
        let value = visitor.visit_seq(&mut items)?;
        items.finish()?;
        Ok(value)
    }

    /// Lends the string where it has no escape, as `serde_json` does. A `deserialize_with` may ask for a `&str`.
    #[inline]
    fn visit_string<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        let (text, start) = (self.text, self.position() + 1);
        let decoded = self.string()?;
        match text.get(start..start + decoded.len()) {
            Some(written) if std::ptr::eq(written, decoded) => visitor.visit_borrowed_str(written),
            _ => visitor.visit_str(decoded),
        }
    }

    #[inline]
    fn visit_variant<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.expect(|peek| matches!(peek, Peek::String | Peek::Object))? == Peek::String {
            return visitor.visit_enum(StrDeserializer::new(self.string()?));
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
    fn visit_object<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Mismatch> {
        let mut members = self.members()?;
        let value = visitor.visit_map(&mut members)?;
        members.finish()?;
        Ok(value)
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Mismatch;

    methods!(
        deserialize_any deserialize_ignored_any deserialize_bytes deserialize_byte_buf
        deserialize_unit deserialize_unit_struct(&'static str)
        => |reader, visitor| match reader.peek()? {
            Peek::Null => reader.null().and_then(|()| visitor.visit_unit()),
            peek @ (Peek::True | Peek::False) => visitor.visit_bool(reader.boolean(peek)?),
            Peek::String => reader.visit_string(visitor),
            Peek::Array => reader.visit_list(visitor),
            Peek::Object => reader.visit_object(visitor),
            peek => visit_number(reader.number(peek)?, visitor),
        }
    );

    methods!(deserialize_bool => |reader, visitor| {
        let peek = reader.expect(|peek| matches!(peek, Peek::True | Peek::False))?;
        visitor.visit_bool(reader.boolean(peek)?)
    });

    methods!(
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f64
        => |reader, visitor| visit_number(reader.expect_number()?, visitor)
    );

    methods!(deserialize_i128 deserialize_u128 => |reader, visitor| visit_wide_number(reader.expect_number()?, visitor));

    // Going through `f64` would round twice.
    methods!(deserialize_f32 => |reader, visitor| {
        reader.peek()?;
        let start = reader.position();
        reader.expect_number()?;
        match reader.text[start..reader.position()].parse::<f32>() {
            Ok(float) if float.is_finite() => visitor.visit_f32(float),
            _ => Err(Mismatch::UNEXPLAINED),
        }
    });

    methods!(deserialize_char deserialize_str deserialize_string => |reader, visitor| {
        reader.expect(|peek| peek == Peek::String)?;
        reader.visit_string(visitor)
    });

    methods!(deserialize_identifier => |reader, visitor| {
        let name = reader.deserialize_any(visitor)?;
        Ok(reader.noting_variant(name))
    });

    methods!(deserialize_option => |reader, visitor| match reader.peek()? {
        Peek::Null => {
            reader.note(|| Event::NullOption(type_name::<V::Value>()));
            if std::mem::take(&mut reader.null_is_some) {
                return visitor.visit_some(reader);
            }
            reader.null().and_then(|()| visitor.visit_none())
        }
        _ => visitor.visit_some(reader),
    });

    methods!(deserialize_seq deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize) => |reader, visitor| {
        reader.expect(|peek| peek == Peek::Array)?;
        reader.visit_list(visitor)
    });

    methods!(deserialize_map deserialize_struct(&'static str, &'static [&'static str]) => |reader, visitor| {
        if reader.is_watched && reader.peek()? == Peek::Array {
            return reader.deserialize_any(visitor);
        }
        reader.expect(|peek| peek == Peek::Object)?;
        reader.visit_object(visitor)
    });

    methods!(deserialize_enum(&'static str, &'static [&'static str]) => |reader, visitor| {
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
            return visitor.visit_map(MapDeserializer::new(std::iter::once((RAW_VALUE, self.skip()?))));
        }
        self.note(|| Event::Newtype);
        visitor.visit_newtype_struct(self)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Mismatch;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Mismatch> {
        if self.step()? { seed.deserialize(&mut *self.reader).map(Some) } else { Ok(None) }
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Mismatch;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Mismatch> {
        match self.step()? {
            Some((key, _)) => seed.deserialize(Key(key)).map(Some),
            None => Ok(None),
        }
    }

    #[inline]
    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Mismatch> {
        self.reader.note(|| Event::Member(type_name::<T::Value>()));
        seed.deserialize(&mut *self.reader)
    }
}
