//! Marks some members of a JSON value, at any depth.
//!
//! An outline is JSON text too, so that it can be stored at any depth and is no longer than the value. In
//! `{"jobs":{"0":{"mode":true}}}`, the marked member is `mode` of the first item of `jobs`.

use std::collections::HashMap;

use crate::json;

pub(super) const MARK: &str = "true";

/// Whether the items of a list may have changed places between two values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Items {
    InPlace,
    MayMove,
}

/// The members of `fixed` that `sent` lacks. `picks` takes them by their keys, and `picks_deeper` below the top.
pub(super) fn added(
    sent: &str,
    fixed: &str,
    picks: &dyn Fn(&str) -> bool,
    picks_deeper: &dyn Fn(&str) -> bool,
) -> Option<String> {
    if sent == fixed {
        return None;
    }
    let sent: HashMap<String, &str> = children(sent).collect();
    object_of(children(fixed).filter_map(|(key, child)| {
        let inner = match sent.get(&key) {
            Some(sent) => added(sent, child, picks_deeper, picks_deeper),
            None => picks(&key).then(|| MARK.to_owned()),
        };
        Some((key, inner?))
    }))
}

/// The members that `outline` marks in `then`, and that are the same in `now`. They are marked where `now` has them.
pub(super) fn unchanged(outline: &str, then: &str, now: &str, items: Items) -> Option<String> {
    if outline == MARK {
        return json::same(then, now).then(|| MARK.to_owned());
    }
    let mut by_content = HashMap::new();
    if items == Items::MayMove && then.starts_with('[') {
        by_content.extend(children(then).map(|(position, item)| (json::digest(item), position)));
    }
    let (marked, then): (HashMap<_, _>, HashMap<_, _>) =
        (children(outline).collect(), children(then).collect());
    object_of(children(now).filter_map(|(key, child)| {
        let may_have_moved =
            !by_content.is_empty() && !then.get(&key).is_some_and(|old| json::same(old, child));
        let old_key =
            if may_have_moved { by_content.get(&json::digest(child)).unwrap_or(&key) } else { &key };
        let inner = unchanged(marked.get(old_key)?, then.get(old_key)?, child, items)?;
        Some((key, inner))
    }))
}

/// `value`, without the members that `outline` marks.
pub(super) fn without(outline: &str, value: &str) -> String {
    let marked: HashMap<String, &str> = children(outline).collect();
    let kept = children(value).filter_map(|(key, child)| match marked.get(&key) {
        Some(&MARK) => None,
        Some(inner) => Some((key, without(inner, child))),
        None => Some((key, child.to_owned())),
    });
    if value.starts_with('[') {
        format!("[{}]", kept.map(|(_, item)| item).collect::<Vec<_>>().join(","))
    } else {
        object_of(kept).unwrap_or_else(|| "{}".to_owned())
    }
}

/// The key or position, and the text, of each value directly inside `value`.
fn children(value: &str) -> impl Iterator<Item = (String, &str)> {
    let members = json::members(value).map(|member| (member.name.into_owned(), member.text));
    members.chain(json::elements(value).enumerate().map(|(position, item)| (position.to_string(), item)))
}

/// The object with these members, unless there are none.
fn object_of(members: impl Iterator<Item = (String, String)>) -> Option<String> {
    let members: Vec<String> =
        members.map(|(key, value)| format!("{}:{value}", json::encoded(&key))).collect();
    (!members.is_empty()).then(|| format!("{{{}}}", members.join(",")))
}
