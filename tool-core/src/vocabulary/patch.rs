//! An argument for which `null` means "clear it".

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{
    BorrowedBytesDeserializer, BorrowedStrDeserializer, EnumAccessDeserializer, MapAccessDeserializer,
    SeqAccessDeserializer,
};
use serde::de::{self, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Marks a `Patch` in a raw schema, so that it stays nullable and is never required.
pub(crate) const MARKER: &str = "x-patch";

/// An argument or field that may be left out, set to `null`, or given a value.
///
/// For an `Option`, `null` and absence are the same. Use `Patch` in an update where `null` clears the value.
/// It needs no `#[serde(default)]`. To serialise one, add `#[serde(skip_serializing_if = "Patch::is_absent")]`.
///
/// ```
/// use tool_core::Patch;
///
/// let mut nickname = Some("Annie".to_owned());
/// Patch::Absent.apply(&mut nickname);
/// assert!(nickname.is_some());
/// Patch::Null.apply(&mut nickname);
/// assert!(nickname.is_none());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Patch<T> {
    /// Left out: keep what is there.
    #[default]
    Absent,
    /// `null`: clear it.
    Null,
    /// Set it to this.
    Value(T),
}

impl<T> Patch<T> {
    /// Whether it was left out.
    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Makes the change to `target`.
    pub fn apply(self, target: &mut Option<T>) {
        match self {
            Self::Absent => {}
            Self::Null => *target = None,
            Self::Value(value) => *target = Some(value),
        }
    }
}

impl<T: Serialize> Serialize for Patch<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Absent | Self::Null => serializer.serialize_none(),
            Self::Value(value) => serializer.serialize_some(value),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for an option, serde answers a missing field as it does `null`, which would clear the
        // value. Asked for a newtype, it fails without calling the visitor, and that tells them apart.
        let mut is_present = false;
        let visitor = Presence { is_present: &mut is_present, value: PhantomData };
        match deserializer.deserialize_newtype_struct("Patch", visitor) {
            Ok(value) => Ok(value.map_or(Self::Null, Self::Value)),
            Err(error) if is_present => Err(error),
            Err(_) => Ok(Self::Absent),
        }
    }
}

/// Reads a value or null, and notes that there was one.
struct Presence<'a, T> {
    is_present: &'a mut bool,
    value: PhantomData<T>,
}

/// Some deserializers answer a request for a newtype with the value itself. These methods pass it on to `T`.
macro_rules! pass_on {
    ($wrap:path: $($method:ident($value:ty)),*) => {$(
        fn $method<E: de::Error>(self, value: $value) -> Result<Option<T>, E> {
            self.visit_some($wrap(value))
        }
    )*};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Presence<'_, T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        *self.is_present = true;
        Option::deserialize(deserializer)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        *self.is_present = true;
        T::deserialize(deserializer).map(Some)
    }

    fn visit_none<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    fn visit_unit<E>(self) -> Result<Option<T>, E> {
        Ok(None)
    }

    pass_on!(IntoDeserializer::into_deserializer:
        visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128), visit_f64(f64),
        visit_str(&str), visit_bytes(&[u8])
    );
    pass_on!(BorrowedStrDeserializer::new: visit_borrowed_str(&'de str));
    pass_on!(BorrowedBytesDeserializer::new: visit_borrowed_bytes(&'de [u8]));

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Option<T>, A::Error> {
        self.visit_some(SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, members: A) -> Result<Option<T>, A::Error> {
        self.visit_some(MapAccessDeserializer::new(members))
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, variant: A) -> Result<Option<T>, A::Error> {
        self.visit_some(EnumAccessDeserializer::new(variant))
    }
}

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Patch_of_{}", T::schema_name()).into()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("tool_core::Patch<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": "null"}], MARKER: true})
    }
}
