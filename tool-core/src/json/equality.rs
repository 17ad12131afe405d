//! The one meaning of "the same JSON": key order, blanks, escapes and the spelling of a number do not count.

use foldhash::{HashSet, HashSetExt};
use jiter::JsonValue;
use sha2::{Digest, Sha256};

/// Whether two texts hold the same value. Text that is not JSON, or is over 200 levels deep, equals nothing.
///
/// Integers of any size are exact. A number with a point or an exponent stands for the nearest `f64`.
pub fn same(a: &str, b: &str) -> bool {
    canonical(a).is_some_and(|a| Some(a) == canonical(b))
}

/// A SHA-256 hash that two texts share if they are the [`same`]. It does not change between releases.
pub fn digest(text: &str) -> Option<[u8; 32]> {
    canonical(text).map(|bytes| Sha256::digest(bytes).into())
}

/// Whether `list` is a list in which no two items are the [`same`].
pub(crate) fn is_set(list: &str) -> bool {
    let Ok(JsonValue::Array(items)) = JsonValue::parse(list.as_bytes(), false) else { return false };
    // One buffer for all items, since valid calls come this way too.
    let (mut bytes, mut spans) = (Vec::with_capacity(2 * list.len()), Vec::with_capacity(items.len()));
    for item in items.iter() {
        let start = bytes.len();
        encode(item, &mut bytes);
        spans.push(start..bytes.len());
    }
    let mut seen = HashSet::with_capacity(spans.len());
    spans.into_iter().all(|span| seen.insert(&bytes[span]))
}

fn canonical(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    encode(&JsonValue::parse(text.as_bytes(), false).ok()?, &mut bytes);
    Some(bytes)
}

/// Writes a type tag, a length and the content. Stores hold hashes of these bytes, so they must not change.
fn encode(value: &JsonValue<'_>, out: &mut Vec<u8>) {
    let mut tagged = |tag: u8, length: usize, bytes: &[u8]| {
        out.push(tag);
        out.extend((length as u64).to_le_bytes());
        out.extend(bytes);
    };
    let mut number = |digits: String| tagged(b'#', digits.len(), digits.as_bytes());
    match value {
        JsonValue::Int(int) => number(int.to_string()),
        JsonValue::BigInt(int) => number(int.to_string()),
        // A whole float displays as an integer does, and adding zero takes the sign off -0.0.
        JsonValue::Float(float) => number((float + 0.0).to_string()),
        JsonValue::Null => tagged(b'n', 0, &[]),
        JsonValue::Bool(flag) => tagged(b'b', usize::from(*flag), &[]),
        JsonValue::Str(text) => tagged(b's', text.len(), text.as_bytes()),
        JsonValue::Array(items) => {
            tagged(b'[', items.len(), &[]);
            items.iter().for_each(|item| encode(item, out));
        }
        JsonValue::Object(members) => {
            tagged(b'{', members.len(), &[]);
            let mut sorted: Vec<_> = members.iter().collect();
            sorted.sort_unstable_by_key(|(key, _)| key);
            for (key, member) in sorted {
                encode(&JsonValue::Str(key.as_ref().into()), out);
                encode(member, out);
            }
        }
    }
}
