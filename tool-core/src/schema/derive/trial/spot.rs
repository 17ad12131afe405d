//! The place at which a trial puts a value, and the text around it.

use crate::json;
use crate::vocabulary::enforced;

/// A place in the parameter's value, and in its schema.
#[derive(Clone, Debug, Default)]
pub(super) struct Spot {
    pub(super) pointer: String,
    /// The text of the whole value, on each side of the place.
    pub(super) before: String,
    pub(super) after: String,
    /// Whether serde may read an object here as another variant.
    pub(super) has_rival: bool,
    /// Whether another variant, here or further out, may read this place under another schema.
    pub(super) is_contested: bool,
    /// Whether another variant, here or further out, has a field of the same name.
    pub(super) is_shared: bool,
    /// Whether the type may refuse a made-up value before it gets here.
    pub(super) may_be_blocked: bool,
}

impl Spot {
    /// The text of the whole value, with `value` in this place.
    pub(super) fn around(&self, value: &str) -> String {
        [&self.before, value, &self.after].concat()
    }

    /// The place that `path` leads to in the schema, which has `before` and `after` around it in this one.
    pub(super) fn inner(&self, path: &str, before: &str, after: &str) -> Self {
        Self {
            pointer: [&self.pointer, "/", path].concat(),
            before: [&self.before, before].concat(),
            after: [after, &self.after].concat(),
            has_rival: false,
            is_contested: self.is_contested,
            is_shared: self.is_shared,
            may_be_blocked: self.may_be_blocked,
        }
    }

    /// The place of a map's value under `key`, whose schema `path` leads to.
    pub(super) fn entry(&self, path: &str, key: &str) -> Self {
        self.member(path, key, std::iter::empty())
    }

    /// The place of the item at `position` of a tuple that has these `items`.
    pub(super) fn item(&self, position: usize, items: &[impl AsRef<str>]) -> Self {
        let before: String = items[..position].iter().flat_map(|item| [item.as_ref(), ","]).collect();
        let after: String = items[position + 1..].iter().flat_map(|item| [",", item.as_ref()]).collect();
        self.inner(&format!("prefixItems/{position}"), &format!("[{before}"), &format!("{after}]"))
    }

    /// The place of the property `name`, beside `others`.
    pub(super) fn property<'m>(&self, name: &str, others: impl Iterator<Item = &'m str>) -> Self {
        self.member(&enforced::member("properties", name), name, others)
    }

    /// The place of the value under `key`. It comes before `others`, so that it is read whatever they hold.
    pub(super) fn member<'m>(&self, path: &str, key: &str, others: impl Iterator<Item = &'m str>) -> Self {
        let others: String = others.flat_map(|member| [",", member]).collect();
        self.inner(path, &["{", &member(key, "")].concat(), &(others + "}"))
    }
}

pub(super) fn member(name: &str, value: &str) -> String {
    [&json::encoded(name), ":", value].concat()
}

pub(super) fn object<'m>(members: impl IntoIterator<Item = &'m str>) -> String {
    let mut object = String::from("{");
    for member in members {
        object.push_str(if object.len() > 1 { "," } else { "" });
        object.push_str(member);
    }
    object + "}"
}
