//! Reading and taking apart a `Value` whose shape is not certain.

use jiter::JsonValue;
use serde::Serialize;
use serde::de::Error as _;
use serde_json::{Error, Number, Value};

use super::Lookup;
use super::serializer::{Writer, into_string};

/// Parses text of up to 200 levels, which is as deep as arguments may be. serde_json stops at 128.
pub fn parse(text: &str) -> Result<Value, Error> {
    parse_as(text, LongIntegers::Rounded)
}

/// As [`parse`], but an integer of over 64 bits becomes a string of its digits.
///
/// ```
/// let ids = tool_core::json::parse_unrounded("[7, 18446744073709551617]")?;
/// assert_eq!(ids, serde_json::json!([7, "18446744073709551617"]));
/// # Ok::<(), serde_json::Error>(())
/// ```
pub fn parse_unrounded(text: &str) -> Result<Value, Error> {
    parse_as(text, LongIntegers::Quoted)
}

/// What becomes of an integer that a `Value` cannot hold.
#[derive(Clone, Copy, PartialEq)]
enum LongIntegers {
    Rounded,
    Quoted,
}

fn parse_as(text: &str, long: LongIntegers) -> Result<Value, Error> {
    fn convert(value: &JsonValue<'_>, long: LongIntegers) -> Result<Value, Error> {
        Ok(match value {
            JsonValue::Null => Value::Null,
            JsonValue::Bool(flag) => Value::Bool(*flag),
            JsonValue::Int(int) => Value::from(*int),
            JsonValue::BigInt(int) => {
                let digits = int.to_string();
                let number: Number = digits.parse()?;
                let is_rounded = long == LongIntegers::Quoted && !super::same(&digits, &number.to_string());
                if is_rounded { digits.into() } else { number.into() }
            }
            JsonValue::Float(float) => {
                Value::Number(Number::from_f64(*float).ok_or_else(|| Error::custom("number out of range"))?)
            }
            JsonValue::Str(text) => Value::from(text.as_ref()),
            JsonValue::Array(items) => {
                items.iter().map(|item| convert(item, long)).collect::<Result<_, _>>()?
            }
            JsonValue::Object(members) => members
                .iter()
                .map(|(key, member)| Ok((key.as_ref(), convert(member, long)?)))
                .collect::<Result<_, Error>>()?,
        })
    }
    convert(&JsonValue::parse(text.as_bytes(), false).map_err(Error::custom)?, long)
}

/// The same text as `value.to_string()`, written faster. It suits arguments that arrive as a `Value`.
///
/// ```
/// assert_eq!(tool_core::json::to_text(&serde_json::json!({"city": "Oslo"})), r#"{"city":"Oslo"}"#);
/// ```
pub fn to_text(value: &Value) -> String {
    let mut json = Vec::with_capacity(128);
    let mut writer = Writer::new(&mut json, usize::MAX);
    value.serialize(&mut writer).expect("a `Value` is JSON, and its text fits in memory");
    writer.finish();
    into_string(json)
}

/// The items of `list`, or none if it is not one.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The strings in `list`.
pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    strings_among(items(list))
}

pub(crate) fn strings_among(values: &[Value]) -> impl Iterator<Item = &str> {
    // Each of the many callers compiles less for this than for a `filter_map`.
    let mut values = values.iter();
    std::iter::from_fn(move || values.find_map(Value::as_str))
}

/// An object of these members. It takes them as they are, where `json!` would copy them.
pub(crate) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    let mut object = serde_json::Map::with_capacity(N);
    for (key, member) in members {
        object.insert(key.to_owned(), member);
    }
    Value::Object(object)
}

/// `text` as a JSON string.
pub(crate) fn encoded(text: &str) -> String {
    serde_json::to_string(text).expect("any text is a JSON string")
}

/// Removes `key` and keeps the others in order.
pub fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.lookup(key)?;
    object.as_object_mut()?.shift_remove(key)
}

/// Removes `key`, and gives its items if it held a list.
pub fn take_list(object: &mut Value, key: &str) -> Vec<Value> {
    match take(object, key) {
        Some(Value::Array(list)) => list,
        _ => Vec::new(),
    }
}

/// JSON Schema's name for the type of `value`. A whole number is an `integer`, however it is written.
pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// How large a value is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    /// It and all the values inside it.
    pub(crate) values: usize,
    /// The bytes of its strings and keys.
    pub(crate) text: usize,
    /// How deep its lists and objects nest.
    pub(crate) levels: usize,
}

/// Measures `value` without recursion, so it may be of any depth.
pub(crate) fn extent(value: &Value) -> Extent {
    let (mut extent, mut pending) = (Extent::default(), vec![(value, 1)]);
    while let Some((value, level)) = pending.pop() {
        extent.values += 1;
        match value {
            Value::Array(items) => pending.extend(items.iter().map(|item| (item, level + 1))),
            Value::Object(members) => {
                extent.text += members.keys().map(String::len).sum::<usize>();
                pending.extend(members.values().map(|member| (member, level + 1)));
            }
            scalar => {
                extent.text += scalar.as_str().map_or(0, str::len);
                continue;
            }
        }
        extent.levels = extent.levels.max(level);
    }
    extent
}

/// Drops a value of any depth. `Value`'s own `Drop` recurses.
pub(crate) fn discard(value: Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => pending.extend(members.into_values()),
            _ => {}
        }
    }
}
