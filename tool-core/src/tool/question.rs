//! The template of a `confirm` question.

use jiter::Jiter;
use serde_json::Value;

use crate::json::text::printable;

/// Writes `template` with each `{name}` replaced by what `value` gives for it. `{{` and `}}` are braces.
pub(crate) fn fill(template: &str, mut value: impl FnMut(&str) -> Option<String>) -> Result<String, String> {
    let (mut question, mut rest) = (String::new(), template);
    while let Some(position) = rest.find(['{', '}']) {
        question.push_str(&rest[..position]);
        let (brace, after) = rest[position..].split_at(1);
        rest = if let Some(after) = after.strip_prefix(brace) {
            question.push_str(brace);
            after
        } else {
            let (name, after) =
                after.split_once('}').filter(|_| brace == "{").ok_or("has a lone brace; double it")?;
            question
                .push_str(&value(name).ok_or_else(|| format!("names `{name}`, which is not an argument"))?);
            after
        };
    }
    Ok(question + rest)
}

/// The argument `name` of a valid call, as a question shows it: whole, on one line, and unable to close a quote.
pub(crate) fn shown(name: &str, arguments: &str, parameters: &Value) -> String {
    let default = parameters["properties"][name].get("default").map(Value::to_string);
    let Some(written) = member(arguments, name).or(default.as_deref()) else { return "(none)".to_owned() };
    printable(&match serde_json::from_str(written) {
        Ok(Value::String(text)) => text.replace('\\', "\\\\").replace('"', "\\\""),
        Ok(container @ (Value::Array(_) | Value::Object(_))) => container.to_string(),
        _ => written.to_owned(),
    })
}

/// The text of one member of `object`.
fn member<'t>(object: &'t str, name: &str) -> Option<&'t str> {
    let mut json = Jiter::new(object.as_bytes());
    let mut is_wanted = json.next_object().ok()?? == name;
    loop {
        let start = json.current_index();
        json.next_skip().ok()?;
        if is_wanted {
            return Some(object[start..json.current_index()].trim_start());
        }
        is_wanted = json.next_key().ok()?? == name;
    }
}
