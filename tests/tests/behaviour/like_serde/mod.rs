//! Compares a tool's reading of a value with serde's own, for types whose schemas do not tell all.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tool_core::{Confirm, Context, Decision, Next, Outcome, Registry, Tool, agent_tool, tools};

use crate::support::{call_now, issues, registry};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Debug, Deserialize, JsonSchema)] $item)*};
}

/// A tool with one parameter, and serde's own reading of that. Both give the value as `Debug` prints it.
struct Subject {
    tool: Tool,
    is_flattened: bool,
    serde: fn(&str) -> String,
}

macro_rules! subject {
    (flatten $ty:ty) => { subject!([#[arg(flatten)]] $ty, true) };
    ([$($arg:tt)*] $ty:ty, $is_flattened:literal) => {{
        /// Prints its argument.
        #[agent_tool]
        async fn print($($arg)* value: $ty) -> String {
            format!("{value:?}")
        }
        let serde = |text: &str| format!("{:?}", serde_json::from_str::<$ty>(text).unwrap());
        Subject { tool: tools![print].into_iter().next().unwrap(), is_flattened: $is_flattened, serde }
    }};
    ($ty:ty) => { subject!([] $ty, false) };
}

// These come after the macros that they use.
mod lenient;
mod meanings;
mod repairs;
mod unreached;
mod variants;

impl Subject {
    fn call(&self, value: &Value) -> Outcome {
        let arguments = if self.is_flattened { value.clone() } else { json!({"value": value}) };
        call_now(&registry([self.tool.clone()]), "print", &arguments.to_string())
    }

    #[track_caller]
    fn keeps(self, value: Value) -> Self {
        let outcome = self.call(&value);
        assert_eq!(outcome.parse::<String>().ok(), Some((self.serde)(&value.to_string())), "{outcome}");
        self
    }

    #[track_caller]
    fn reads(self, value: Value, printed: &str) -> Self {
        let outcome = self.call(&value);
        assert_eq!(outcome.parse::<String>().ok().as_deref(), Some(printed), "{outcome}");
        self
    }

    #[track_caller]
    fn refuses(self, value: Value, words: &str) -> Self {
        let found = issues(&self.call(&value));
        assert!(found.len() == 1 && found[0].contains(words), "{found:?}");
        self
    }

    #[track_caller]
    fn fails_to_build(self, words: &str) {
        let problems = self.tool.problems();
        assert!(problems.iter().any(|problem| problem.contains(words)), "{problems:?}");
    }
}

fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(D::Error::custom("no id")),
    }
}

fn commas<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    types! { #[serde(untagged)] enum Sent { Text(String), List(Vec<String>) } }
    Ok(match Sent::deserialize(deserializer)? {
        Sent::Text(text) => text.split(',').map(str::to_owned).collect(),
        Sent::List(list) => list,
    })
}

fn yes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Bool(value) => Ok(value),
        Value::String(text) if text == "yes" || text == "no" => Ok(text == "yes"),
        _ => Err(D::Error::custom("neither yes nor no")),
    }
}

fn thousands<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
    text_or_number(deserializer)?.replace(',', "").parse().map_err(D::Error::custom)
}

/// A number is in cents, and a string in dollars.
fn cents<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(dollars) => Ok(dollars.parse::<u32>().map_err(D::Error::custom)? * 100),
        cents => u32::deserialize(cents).map_err(D::Error::custom),
    }
}

fn or_text<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => serde_json::from_str(&text),
        value => serde_json::from_value(value),
    }
    .map_err(D::Error::custom)
}

types! {
    /// No made-up value is one of these.
    #[serde(try_from = "String")] struct Sku(String);
    #[derive(serde::Serialize)] struct Id(#[serde(deserialize_with = "text_or_number")] String);
    struct Price(#[serde(deserialize_with = "cents")] u32);
    struct Loose {
        #[serde(deserialize_with = "text_or_number")] id: String,
        #[serde(default, deserialize_with = "commas")] tags: Vec<String>,
        #[serde(default, deserialize_with = "yes")] force: bool,
        #[serde(default, deserialize_with = "thousands")] count: u16,
        #[serde(default)] others: Vec<Id>,
        note: Option<String>,
    }
    struct Limited { #[serde(default, alias = "max")] #[schemars(range(max = 9))] limit: u32 }
    enum Order { Up, #[serde(alias = "Descending")] Down }
    #[serde(untagged)] enum Target { One { sku: Sku }, All {} }
}

impl TryFrom<String> for Sku {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with("SKU-") { Ok(Self(text)) } else { Err("no SKU") }
    }
}
