//! An argument for which `null` means "clear it".

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Visitor;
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
        let mut present = false;
        match deserializer
            .deserialize_newtype_struct("Patch", Presence(&mut present, std::marker::PhantomData))
        {
            Ok(value) => Ok(value.map_or(Self::Null, Self::Value)),
            Err(error) if present => Err(error),
            Err(_) => Ok(Self::Absent),
        }
    }
}

struct Presence<'a, T>(&'a mut bool, std::marker::PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Presence<'_, T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        *self.0 = true;
        Option::deserialize(deserializer)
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
