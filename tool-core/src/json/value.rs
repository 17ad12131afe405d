//! Reading and taking apart a `Value` whose shape is not certain.

use serde_json::Value;

/// The items of `list`, or none if it is not one.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The strings in `list`.
pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().filter_map(Value::as_str)
}

/// Removes `key` and keeps the others in order.
pub fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

/// Removes `key`, and gives its items if it held a list.
pub fn take_list(object: &mut Value, key: &str) -> Vec<Value> {
    match take(object, key) {
        Some(Value::Array(list)) => list,
        _ => Vec::new(),
    }
}
