//! Writes what `serde_json` would, but notices NaN and stops at a size limit.

use std::collections::TryReserveError;
use std::fmt;

use jiter::JsonWriter;
use serde::ser::{self, Impossible, Serialize, Serializer};

#[derive(Debug)]
pub(crate) enum Unwritable {
    TooLarge,
    #[expect(clippy::box_collection, reason = "every step of a write returns this, so it stays small")]
    Failed(Box<String>),
}

impl fmt::Display for Unwritable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge => f.write_str("the result is too large"),
            Self::Failed(reason) => write!(f, "the result cannot be written as JSON: {reason}"),
        }
    }
}

impl std::error::Error for Unwritable {}

impl ser::Error for Unwritable {
    fn custom<T: fmt::Display>(reason: T) -> Self {
        Self::Failed(Box::new(reason.to_string()))
    }
}

impl From<TryReserveError> for Unwritable {
    fn from(_: TryReserveError) -> Self {
        Self::TooLarge
    }
}

type Written = Result<(), Unwritable>;

pub(crate) struct Writer<'b> {
    json: JsonWriter<'b>,
    max_bytes: usize,
    /// An offset inside the first value that was NaN or infinite.
    not_finite: Option<usize>,
    /// Inside one of `serde_json`'s own wrappers, whose one string is JSON already.
    is_raw: bool,
}

impl<'b> Writer<'b> {
    pub(crate) fn new(buffer: &'b mut Vec<u8>, max_bytes: usize) -> Self {
        Self { json: JsonWriter::new(buffer), max_bytes, not_finite: None, is_raw: false }
    }

    /// Ends the text, and gives an offset inside the first value that was not finite.
    pub(crate) fn finish(self) -> Option<usize> {
        self.json.finish();
        self.not_finite
    }

    #[inline]
    fn note_finite(&mut self, is_finite: bool) {
        if !is_finite {
            self.not_finite.get_or_insert(self.json.position() + 1);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        if self.json.position() > self.max_bytes {
            return Err(Unwritable::TooLarge);
        }
        value.serialize(self)
    }

    #[inline]
    fn start_variant(&mut self, variant: &str) -> Written {
        self.json.start_object()?;
        Ok(self.json.write_key(variant)?)
    }
}

/// What a [`Writer`] wrote. On a long text outside ASCII, a SIMD check and a copy are several times quicker than
/// std's check.
pub(crate) fn into_string(json: Vec<u8>) -> String {
    let text = if json.len() < 512 || json.is_ascii() {
        String::from_utf8(json).ok()
    } else {
        simdutf8::basic::from_utf8(&json).map(str::to_owned).ok()
    };
    text.expect("the writer is given only text")
}

/// Writes `serialize_*` methods that pass a scalar to one method of the JSON writer.
macro_rules! scalars {
    ($this:ident => $json:expr; $($write:ident: $($name:ident($scalar:ty))*;)*) => {$($(
        #[inline]
        fn $name(self, value: $scalar) -> Written {
            let $this = self;
            Ok($json.$write(value.into())?)
        }
    )*)*};
}

impl Serializer for &mut Writer<'_> {
    type Ok = ();
    type Error = Unwritable;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars! {
        writer => writer.json;
        write_bool: serialize_bool(bool);
        write_i64: serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64);
        write_u64: serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64);
        write_i128: serialize_i128(i128);
        write_u128: serialize_u128(u128);
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Written {
        self.note_finite(value.is_finite());
        Ok(self.json.write_f32(value)?)
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Written {
        self.note_finite(value.is_finite());
        Ok(self.json.write_f64(value)?)
    }

    fn serialize_char(self, value: char) -> Written {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serialize_str(self, value: &str) -> Written {
        Ok(if self.is_raw { self.json.write_raw(value) } else { self.json.write_str(value) }?)
    }

    fn serialize_bytes(self, value: &[u8]) -> Written {
        self.collect_seq(value)
    }

    #[inline]
    fn serialize_none(self) -> Written {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Written {
        Ok(self.json.write_null()?)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Written {
        self.serialize_unit()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        self.start_variant(variant)?;
        value.serialize(&mut *self)?;
        Ok(self.json.end_object()?)
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Unwritable> {
        self.json.start_array()?;
        Ok(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Unwritable> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Result<Self, Unwritable> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self, Unwritable> {
        self.start_variant(variant)?;
        self.serialize_seq(None)
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Self, Unwritable> {
        self.json.start_object()?;
        Ok(self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Self, Unwritable> {
        if name.starts_with("$serde_json::private::") {
            self.is_raw = true;
            return Ok(self);
        }
        self.serialize_map(None)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self, Unwritable> {
        self.start_variant(variant)?;
        self.serialize_map(None)
    }
}

/// Implements the traits for the forms of a list, each closed by the given steps.
macro_rules! lists {
    ($($form:ident::$add:ident, $($close:ident)*;)*) => {$(
        impl ser::$form for &mut Writer<'_> {
            type Ok = ();
            type Error = Unwritable;

            #[inline]
            fn $add<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
                self.item(value)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn end(self) -> Written {
                $(self.json.$close()?;)*
                Ok(())
            }
        }
    )*};
}

lists! {
    SerializeSeq::serialize_element, end_array;
    SerializeTuple::serialize_element, end_array;
    SerializeTupleStruct::serialize_field, end_array;
    SerializeTupleVariant::serialize_field, end_array end_object;
}

impl ser::SerializeMap for &mut Writer<'_> {
    type Ok = ();
    type Error = Unwritable;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Written {
        key.serialize(KeyWriter(&mut self.json))
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        self.item(value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end(self) -> Written {
        Ok(self.json.end_object()?)
    }
}

impl ser::SerializeStruct for &mut Writer<'_> {
    type Ok = ();
    type Error = Unwritable;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Written {
        if !self.is_raw {
            self.json.write_key(key)?;
        }
        value.serialize(&mut **self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end(self) -> Written {
        if !std::mem::take(&mut self.is_raw) {
            self.json.end_object()?;
        }
        Ok(())
    }
}

impl ser::SerializeStructVariant for &mut Writer<'_> {
    type Ok = ();
    type Error = Unwritable;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Written {
        ser::SerializeStruct::serialize_field(self, key, value)
    }

    fn end(self) -> Written {
        self.json.end_object()?;
        Ok(self.json.end_object()?)
    }
}

struct KeyWriter<'w, 'b>(&'w mut JsonWriter<'b>);

/// Writes `serialize_*` methods for what cannot be a key.
macro_rules! refused {
    ($($name:ident$(<$generic:ident>)?($($argument:ty),*) -> $ok:ty;)*) => {$(
        fn $name$(<$generic: Serialize + ?Sized>)?(self, $(_: $argument),*) -> Result<$ok, Unwritable> {
            Err(ser::Error::custom("a map's key must be a string, an integer or a boolean"))
        }
    )*};
}

/// Writes `serialize_*` methods for keys that are written as they display.
macro_rules! displayed {
    ($($name:ident($scalar:ty))*) => {$(
        fn $name(self, value: $scalar) -> Written {
            self.collect_str(&value)
        }
    )*};
}

type Never = Impossible<(), Unwritable>;

impl Serializer for KeyWriter<'_, '_> {
    type Ok = ();
    type Error = Unwritable;
    type SerializeSeq = Never;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStruct = Never;
    type SerializeStructVariant = Never;

    scalars! {
        key => key.0;
        write_key: serialize_str(&str);
        write_key_i64: serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64);
        write_key_u64: serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64);
    }

    displayed!(serialize_bool(bool) serialize_char(char) serialize_i128(i128) serialize_u128(u128));

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    refused! {
        serialize_f32(f32) -> ();
        serialize_f64(f64) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_none() -> ();
        serialize_unit() -> ();
        serialize_unit_struct(&'static str) -> ();
        serialize_newtype_variant<T>(&'static str, u32, &'static str, &T) -> ();
        serialize_seq(Option<usize>) -> Never;
        serialize_tuple(usize) -> Never;
        serialize_tuple_struct(&'static str, usize) -> Never;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Never;
        serialize_map(Option<usize>) -> Never;
        serialize_struct(&'static str, usize) -> Never;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Never;
    }
}
