//! Makes values that are near another, to see whether a print changes with that one.

use crate::json;

/// JSON texts that differ from `value` in one place. There are several, since a type may refuse or clamp some.
pub(super) fn neighbours(value: &str) -> Vec<String> {
    // A tag, which takes no other value, mostly comes first.
    if let Some(last) = json::members(value).map(|member| member.text).chain(json::elements(value)).last() {
        let (before, rest) = value.split_at(last.as_ptr().addr() - value.as_ptr().addr());
        let changed = neighbours(last).into_iter().map(|near| [before, &near, &rest[last.len()..]].concat());
        return value.starts_with('[').then(|| "[]".to_owned()).into_iter().chain(changed).collect();
    }
    if value.starts_with('[') {
        [r#"["a"]"#, "[1]", "[true]", "[[]]", "[{}]"].map(str::to_owned).into()
    } else if let Some(rest) = value.strip_prefix('"') {
        vec![format!("\"a{rest}")]
    } else if let Ok(flag) = value.parse::<bool>() {
        vec![(!flag).to_string()]
    } else if let Ok(number) = value.parse::<f64>() {
        let near = [0.0, number + 1.0, number - 1.0, number * 2.0];
        near.iter().filter(|near| **near != number).map(f64::to_string).collect()
    } else {
        Vec::new()
    }
}
