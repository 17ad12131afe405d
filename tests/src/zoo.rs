//! One echoing tool for each shape of type.

use std::collections::{BTreeMap, BTreeSet};

use arbitrary::{Arbitrary, Unstructured};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::{Patch, Tools, agent_tool, tools};

macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Debug, Arbitrary, Serialize, Deserialize, JsonSchema)]
        $item
    )*};
}

types! {
    /// A postal address.
    pub struct Address {
        /// The street and
        /// number, as on a [`Letter`](crate::Letter).
        pub street: String,
        pub floor: Option<i8>,
    }

    pub struct Customer {
        pub name: String,
        /// Where parcels go.
        pub home: Address,
        pub work: Option<Address>,
        #[serde(default)]
        pub visits: u32,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub notes: Vec<Option<String>>,
        #[serde(default = "some_days")]
        pub keep_days: Option<u8>,
    }

    pub struct Tree {
        pub label: char,
        pub children: Vec<Tree>,
        pub twin: Option<Box<Tree>>,
    }

    pub struct Page<T> {
        pub items: Vec<T>,
        pub next: Option<u64>,
    }

    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "snake_case")]
    pub enum Speed {
        /// Cheap.
        Slow,
        Normal,
        /// Costly.
        VeryFast,
    }

    pub enum External {
        Unit,
        /// Wraps a number.
        Newtype(i32),
        Tuple(u8, u8),
        Struct { on: bool },
    }

    #[serde(tag = "op", rename_all = "snake_case")]
    pub enum Internal {
        /// Adds text.
        Add { text: String, at: Option<u16> },
        Drop { id: u32 },
        Move(Address),
        Clear,
    }

    #[serde(tag = "kind", content = "body")]
    pub enum Adjacent {
        Nothing,
        Count(u64),
        Place { address: Address },
    }

    #[serde(untagged)]
    pub enum Untagged {
        Id(u32),
        Name(String),
        Names(Vec<String>),
        Point { x: i16, y: i16 },
        Line { x: i16, length: u8 },
    }

    #[serde(tag = "type")]
    pub enum Expression {
        Literal { value: bool },
        Not(Negation),
    }

    pub struct Negation {
        pub operand: Box<Expression>,
    }

    pub struct Flattened {
        pub id: u8,
        #[serde(flatten)]
        pub address: Address,
    }

    pub struct FlattenedEnums {
        pub request: u8,
        #[serde(flatten)]
        pub edit: Internal,
        #[serde(flatten)]
        pub extra: Option<Adjacent>,
    }

    pub struct FlattenedMap {
        #[serde(rename = "the one fixed key")]
        pub id: u8,
        #[serde(flatten)]
        pub counts: BTreeMap<String, u16>,
    }

    pub struct Maps {
        pub by_name: BTreeMap<String, Option<bool>>,
        pub by_id: BTreeMap<i32, Address>,
        pub by_speed: BTreeMap<Speed, u8>,
    }

    pub struct Sets {
        pub ports: BTreeSet<u16>,
        pub words: BTreeSet<String>,
        pub pairs: BTreeSet<(i8, i8)>,
    }

    pub struct Tuples {
        pub span: (u32, u32),
        pub pair: (String, bool),
        pub colour: [u8; 3],
    }

    pub struct Numbers {
        pub small: i8,
        pub signed: i64,
        pub unsigned: u64,
        #[arbitrary(with = |source: &mut Unstructured| Ok(f32::from(source.arbitrary::<i16>()?) / 8.0))]
        pub single: f32,
        #[arbitrary(with = crate::random::finite)]
        pub double: f64,
    }

    pub struct Anything(#[arbitrary(with = crate::random::value)] pub Value);

    pub struct Stamps {
        pub id: uuid::Uuid,
        pub address: std::net::IpAddr,
        #[arbitrary(with = |source: &mut Unstructured| Ok(moment(source)?.date_naive()))]
        pub day: chrono::NaiveDate,
        #[arbitrary(with = moment)]
        pub at: chrono::DateTime<chrono::Utc>,
    }

    pub struct Update {
        #[serde(skip_serializing_if = "Patch::is_absent")]
        #[arbitrary(with = patch)]
        pub nickname: Patch<String>,
    }

    pub struct Empty {}

    pub struct Clashing {
        pub ok: String,
    }
}

fn some_days() -> Option<u8> {
    Some(30)
}

fn moment(source: &mut Unstructured) -> arbitrary::Result<chrono::DateTime<chrono::Utc>> {
    Ok(chrono::DateTime::from_timestamp_nanos(source.arbitrary()?))
}

fn patch(source: &mut Unstructured) -> arbitrary::Result<Patch<String>> {
    Ok(source
        .arbitrary::<Option<Option<String>>>()?
        .map_or(Patch::Absent, |sent| sent.map_or(Patch::Null, Patch::Value)))
}

/// Makes a value of one tool's argument type, as serde writes it.
pub type Sampler = fn(&mut Unstructured) -> arbitrary::Result<Value>;

macro_rules! echoes {
    ($($name:ident: $ty:ty,)*) => {
        $(
            /// Returns its argument.
            #[agent_tool(read_only)]
            pub async fn $name(
                /// The value to return.
                value: $ty,
            ) -> $ty {
                value
            }
        )*

        /// Each echoing tool's name, and a source of values for it.
        pub const SAMPLERS: &[(&str, Sampler)] = &[$((stringify!($name), |source| Ok(json!(source.arbitrary::<$ty>()?)))),*];

        /// What the echoing tool `name` would return if serde_json alone read `arguments`.
        pub fn echoed_by_serde(name: &str, arguments: &str) -> Option<serde_json::Result<String>> {
            #[derive(Deserialize)]
            struct Arguments<T> {
                value: T,
            }
            match name {
                $(stringify!($name) => {
                    let read = serde_json::from_str::<Arguments<$ty>>(arguments);
                    Some(read.and_then(|arguments| serde_json::to_string(&arguments.value)))
                })*
                _ => None,
            }
        }

        /// Every tool of the zoo.
        pub fn tools() -> Tools {
            tools![$($name,)* keywords, no_arguments]
        }
    };
}

echoes! {
    nested: Customer,
    recursive: Tree,
    generic: Page<Speed>,
    optional_list: Option<Vec<String>>,
    unit_enum: Speed,
    optional_enum: Option<Speed>,
    external_enum: External,
    internal_enum: Internal,
    adjacent_enum: Adjacent,
    untagged_enum: Untagged,
    recursive_enum: Expression,
    flattened: Flattened,
    flattened_enums: FlattenedEnums,
    flattened_map: FlattenedMap,
    maps: Maps,
    sets: Sets,
    tuples: Tuples,
    numbers: Numbers,
    anything: Anything,
    stamps: Stamps,
    patched: Update,
    empty: Empty,
    clashing: Clashing,
}

/// Takes parameters that are named like schema keywords.
#[agent_tool(read_only)]
pub async fn keywords(
    title: String,
    r#type: String,
    format: String,
    default: bool,
    properties: Option<u8>,
) -> String {
    format!("{title} {type} {format} {default} {properties:?}")
}

/// Takes nothing and returns nothing.
#[agent_tool]
pub async fn no_arguments() {}

/// The value in an echoing tool's result.
pub fn echoed(result: &Value, returns: &Value) -> Value {
    if returns["oneOf"][0]["properties"].get("result").is_some() {
        return result["result"].clone();
    }
    let mut fields = result.clone();
    fields.as_object_mut().map(|fields| fields.shift_remove("ok"));
    fields
}
