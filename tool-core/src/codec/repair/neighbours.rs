//! Makes values that are near another, to see whether a print changes with that one.

use crate::json;

/// Of a list or an object, this many parts are changed in turn.
const MOST_PARTS: usize = 8;

/// JSON texts that differ from `value` in one place. There are several, since a type may refuse or clamp some.
pub(super) fn neighbours(value: &str) -> impl Iterator<Item = String> {
    parts(value).filter(|part| !part.starts_with('{')).take(MOST_PARTS).flat_map(|part| {
        let (before, rest) = value.split_at(part.as_ptr().addr() - value.as_ptr().addr());
        replacements(part).into_iter().map(move |near| [before, &near, &rest[part.len()..]].concat())
    })
}

/// `value` and all the values inside it. The last members come first, since a tag, which takes no other value, is
/// mostly the first.
pub(super) fn parts(value: &str) -> impl Iterator<Item = &str> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        let part = pending.pop()?;
        pending.extend(json::members(part).map(|member| member.text).chain(json::elements(part)));
        Some(part)
    })
}

/// What is tried in the place of a list or a scalar.
fn replacements(value: &str) -> Vec<String> {
    if json::elements(value).next().is_some() {
        vec!["[]".to_owned()]
    } else if value.starts_with('[') {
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
