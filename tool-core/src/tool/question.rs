//! The template of a `confirm` question.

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
