//! Types with each of serde's and schemars' attributes that bears on reading, and the usual field types.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::num::{NonZeroI32, NonZeroU8};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_with::{base64::Base64, formats::CommaSeparator, hex::Hex, serde_as};
use tool_core::Patch;

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Debug, Deserialize, JsonSchema)] $item)*};
}

fn some<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

fn shouted<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    <&str>::deserialize(deserializer).map(str::to_uppercase)
}

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object"})
}

fn lent<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Borrowed::deserialize(deserializer).map(|borrowed| borrowed.text.into_owned())
}

fn only_even(schema: &mut Schema) {
    schema.insert("multipleOf".to_owned(), 2.into());
}

fn some_codes() -> Vec<String> {
    Vec::new()
}

fn some_pace() -> Option<Pace> {
    Some(Pace::Slow)
}

types! {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "lowercase")]
    pub enum Pace { #[serde(alias = "quick")] Fast, #[serde(alias = "lazy")] Slow }

    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    pub struct Renamed {
        #[serde(alias = "path", alias = "file")] file_path: PathBuf,
        #[serde(rename(deserialize = "n"), alias = "count", default)] #[schemars(range(max = 9))] number: u8,
        #[serde(skip)] skipped: u8,
        #[serde(skip_deserializing)] computed: u8,
        pace: Option<Pace>,
    }

    pub struct Page { #[serde(alias = "max")] #[schemars(range(max = 9))] limit: u8, cursor: Option<String> }

    pub struct Flat { #[serde(alias = "q")] query: String, #[serde(flatten)] page: Page }

    pub struct Open {
        #[serde(alias = "n", default)] #[schemars(range(max = 9))] number: u8,
        #[serde(flatten)] extra: BTreeMap<String, Value>,
    }

    #[serde(tag = "op", rename_all = "snake_case", rename_all_fields = "camelCase")]
    pub enum Edit {
        /// Adds text.
        #[serde(alias = "append")] Add { #[serde(alias = "body")] new_text: String, pace: Option<Pace> },
        #[serde(alias = "erase")] Drop { id: u32 },
        List(Page),
        Move { #[serde(default, deserialize_with = "some")] parent: Option<Option<u32>> },
    }

    #[serde(tag = "t", content = "c")]
    pub enum Adjacent { #[serde(alias = "Nil")] Unit, #[serde(alias = "Some")] Maybe(Option<u8>), Empty {}, Paged(Page) }

    pub enum External {
        #[serde(alias = "Nil")] Unit,
        #[serde(alias = "Single")] One { #[serde(alias = "key")] id: u32 },
        Pair(u8, bool),
        All {},
        #[serde(skip)] Never,
        #[serde(untagged)] Bare(u8),
    }

    #[serde(untagged)]
    pub enum Either { Pace(Pace), Page(Page), Named { #[serde(alias = "title")] name: String }, Many(Vec<Edit>) }

    #[serde(untagged)]
    pub enum Target { One { id: u32 }, All {} }

    pub enum Colour { Red, Blue, #[serde(other)] Unknown }

    #[serde(tag = "kind")]
    pub enum Signal { Paint { colour: Colour }, Stop, #[serde(other)] Unknown }

    #[serde(tag = "type")]
    pub enum Block {
        #[serde(alias = "input_text")] Text { #[schemars(length(max = 3))] text: String },
        #[serde(alias = "halt")] Stop,
        #[serde(other)] Unknown,
    }

    #[serde(tag = "kind")]
    pub enum Mode { Keep, Purge, #[serde(other)] #[schemars(skip)] Unknown }

    #[serde(tag = "op")]
    pub enum Nesting { Run { block: Block, mode: Mode, signed: Option<NonZeroI32> }, Wait }

    pub enum Switch { On, Off }

    #[serde(tag = "kind")]
    pub enum Wrapping { Raw(Value), Switch(Switch), Counts(BTreeMap<String, u8>), Nothing }

    pub struct Nulls {
        plain: Option<u8>,
        #[serde(default, deserialize_with = "some")] parent: Option<Option<u32>>,
        #[serde(default, skip_serializing_if = "Option::is_none", with = "serde_with::rust::double_option")]
        #[schemars(with = "Option<Option<String>>")]
        note: Option<Option<String>>,
        #[serde(default = "some_pace")] pace: Option<Pace>,
        #[serde(deserialize_with = "Option::deserialize")] needed: Option<u8>,
        patch: Patch<u8>,
        nested: Option<Option<u8>>,
    }

    pub struct Described {
        #[schemars(schema_with = "any_object")] env: Option<Value>,
        #[schemars(with = "String")] dir: Option<PathBuf>,
        #[serde(deserialize_with = "shouted")] word: String,
        #[schemars(required, length(max = 3))] code: Option<String>,
    }

    #[derive(Default, serde::Serialize)] #[serde(default)] pub struct Defaulted { a: u8, b: Option<bool> }
    #[serde(transparent)] pub struct Transparent { inner: Page }
    #[serde(from = "Page")] pub struct Converted(u8);
    #[serde(try_from = "u8")] pub struct Even(u8);
    pub struct Containers { a: Defaulted, b: Transparent, c: Converted, d: Option<Even>, e: BTreeMap<Pace, u8> }

    pub struct Tree { #[serde(alias = "kids", default)] children: Vec<Tree> }

    #[serde(remote = "Range<u8>")] pub struct RangeDefinition { start: u8, end: u8 }
    #[serde(bound = "T: serde::de::DeserializeOwned")] pub struct Bound<T> { inner: T }
    pub struct Borrowed<'a> { #[serde(borrow)] text: Cow<'a, str> }
    pub struct Foreign {
        #[serde(with = "RangeDefinition")] range: Range<u8>,
        boxed: Bound<Page>,
        #[serde(deserialize_with = "lent")] #[schemars(with = "Borrowed")] lent: String,
    }

    #[serde(field_identifier)] pub enum FieldName { #[serde(alias = "Title")] Name, Size }
    #[serde(variant_identifier)] pub enum VariantName { #[serde(alias = "quick")] Fast, Slow }
    pub struct Identifiers { field: FieldName, variant: VariantName }

    #[serde(tag = "type")] pub struct Receipt { total: u8 }

    #[schemars(rename = "Owner", rename_all = "camelCase")]
    pub struct Retitled {
        #[serde(alias = "ownerId")] owner_id: Option<u8>,
        #[serde(rename = "pageSize")] #[schemars(rename = "pageSize")] size: Option<u8>,
    }

    pub struct Limited {
        #[serde(default)] #[schemars(default = "some_codes", inner(length(max = 3)))] codes: Vec<String>,
        #[schemars(regex(pattern = "^[a-z-]+$"))] slug: Option<String>,
        #[schemars(contains(pattern = "/"))] path: Option<String>,
        #[schemars(transform = only_even)] even: Option<u8>,
    }

    pub struct Timed { span: Option<jiff::Span>, zoned: Option<jiff::Zoned>, time: Option<jiff::civil::Time> }

    pub struct Usual {
        price: Option<rust_decimal::Decimal>,
        #[serde(alias = "link")] url: Option<url::Url>,
        wait: Option<Duration>,
        #[serde(default, with = "time::serde::rfc3339::option")] #[schemars(with = "Option<String>")]
        at: Option<time::OffsetDateTime>,
        stamp: Option<jiff::Timestamp>,
        day: Option<jiff::civil::Date>,
        local: Option<jiff::civil::DateTime>,
        span: Option<jiff::SignedDuration>,
        ordered: Option<indexmap::IndexMap<String, u8>>,
        by_id: Option<BTreeMap<i8, Box<Page>>>,
        text: Option<Cow<'static, str>>,
        small: Option<NonZeroU8>,
        signed: Option<NonZeroI32>,
    }
}

#[serde_as]
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Adapted {
    #[serde_as(as = "Option<serde_with::DisplayFromStr>")]
    quoted: Option<u32>,
    #[serde_as(as = "Option<serde_with::DurationSeconds<u64>>")]
    seconds: Option<Duration>,
    #[serde_as(as = "Option<Base64>")]
    base64: Option<Vec<u8>>,
    #[serde_as(as = "Option<Hex>")]
    hex: Option<Vec<u8>>,
    #[serde_as(as = "serde_with::OneOrMany<_>")]
    #[serde(default)]
    many: Vec<u8>,
    #[serde_as(as = "serde_with::DefaultOnNull")]
    #[serde(default)]
    zero: u8,
    #[serde_as(as = "serde_with::NoneAsEmptyString")]
    #[serde(default)]
    blank: Option<String>,
    #[serde_as(as = "serde_with::StringWithSeparator::<CommaSeparator, String>")]
    #[serde(default)]
    words: Vec<String>,
    #[serde_as(as = "Option<serde_with::PickFirst<(_, serde_with::DisplayFromStr)>>")]
    either: Option<u8>,
    #[serde_as(as = "serde_with::DefaultOnError")]
    #[serde(default)]
    lenient: u8,
    #[serde_as(as = "Option<serde_with::DefaultOnError>")]
    forgiven: Option<Defaulted>,
}

impl From<Page> for Converted {
    fn from(page: Page) -> Self {
        Self(page.limit)
    }
}

impl TryFrom<u8> for Even {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        if number.is_multiple_of(2) { Ok(Self(number)) } else { Err("it is odd") }
    }
}
