//! Finding the parts of a `Value`, for the passes that ask each schema for many keywords.

use std::sync::LazyLock;

use serde_json::{Map, Value, map};

/// Up to this many keys, comparing each is quicker than hashing one.
const FEW: usize = 16;

/// As `Value`'s own `get` and `[..]`, and several times as fast on an object as small as most schemas are.
pub(crate) trait Lookup {
    /// The member `key`, if this is an object that has it.
    fn lookup(&self, key: &str) -> Option<&Value>;

    /// The member `key`, or null.
    fn at(&self, key: &str) -> &Value {
        self.lookup(key).unwrap_or(&Value::Null)
    }

    fn has(&self, key: &str) -> bool {
        self.lookup(key).is_some()
    }
}

impl Lookup for Value {
    fn lookup(&self, key: &str) -> Option<&Value> {
        let members = self.as_object()?;
        if members.len() > FEW {
            return members.get(key);
        }
        members.iter().find(|(own, _)| *own == key).map(|(_, member)| member)
    }
}

/// The members of `object`, or none if it is not one.
pub(crate) fn entries(object: &Value) -> map::Iter<'_> {
    static EMPTY: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);
    object.as_object().unwrap_or(&EMPTY).iter()
}

/// As `Value::pointer`, which allocates twice for each step. Escapes and oddly written indices are left to it.
pub(crate) fn pointer<'a>(root: &'a Value, pointer: &str) -> Option<&'a Value> {
    if !pointer.starts_with('/') || pointer.contains('~') {
        return root.pointer(pointer);
    }
    let mut place = root;
    for step in pointer[1..].split('/') {
        place = match place {
            Value::Array(_) if step != "0" && step.starts_with(['0', '+']) => return root.pointer(pointer),
            Value::Array(items) => items.get(step.parse::<usize>().ok()?)?,
            object => object.lookup(step)?,
        };
    }
    Some(place)
}
