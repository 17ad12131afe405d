//! Steps through an object or a list in its text, so that numbers stay exact and repeated keys stay visible.

use std::borrow::Cow;
use std::iter::from_fn;

use jiter::Jiter;

/// One member of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member<'a> {
    /// The key, with its escapes decoded.
    pub name: Cow<'a, str>,
    /// The value, exactly as it was written.
    pub text: &'a str,
}

/// The members of the object `text`, in their written order. It ends where `text` stops being one.
pub fn members(text: &str) -> impl Iterator<Item = Member<'_>> {
    let mut json = Jiter::new(text.as_bytes());
    from_fn(move || {
        let start = json.current_index();
        let decoded = if start == 0 { json.next_object() } else { json.next_key() }.ok()??;
        let (_, written) = text[start..].split_once('"')?;
        let name = match written.get(..decoded.len()) {
            Some(written) if !written.contains('\\') => Cow::Borrowed(written),
            _ => Cow::Owned(decoded.to_owned()),
        };
        Some(Member { name, text: next_value(&mut json, text)? })
    })
    .fuse()
}

/// The exact text of each item of the list `text`. It ends where `text` stops being one.
pub fn elements(text: &str) -> impl Iterator<Item = &str> {
    let mut json = Jiter::new(text.as_bytes());
    from_fn(move || {
        if json.current_index() == 0 { json.next_array() } else { json.array_step() }.ok()??;
        next_value(&mut json, text)
    })
    .fuse()
}

fn next_value<'a>(json: &mut Jiter<'_>, text: &'a str) -> Option<&'a str> {
    let peek = json.peek().ok()?;
    let start = json.current_index();
    json.known_skip(peek).ok()?;
    Some(&text[start..json.current_index()])
}

/// The text of the member `name` of `object`.
pub(crate) fn member<'t>(object: &'t str, name: &str) -> Option<&'t str> {
    members(object).find(|member| member.name == name).map(|member| member.text)
}

/// Adds a member at the end of `object`.
pub(crate) fn append_member(object: &mut String, name: &str, value: &str) {
    let members = object.trim_end().strip_suffix('}').unwrap_or_default().trim_end();
    let comma = if members.ends_with('{') { "" } else { "," };
    object.truncate(members.len());
    object.push_str(&format!("{comma}{}:{value}}}", super::encoded(name)));
}

/// The text of `object` with only the members whose names `keep` accepts.
pub(crate) fn with_members(object: &str, keep: impl Fn(&str) -> bool) -> String {
    let kept = members(object).filter(|member| keep(&member.name));
    let kept: Vec<String> =
        kept.map(|member| format!("{}:{}", serde_json::Value::from(member.name), member.text)).collect();
    format!("{{{}}}", kept.join(","))
}
