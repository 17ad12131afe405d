//! Finds a value by its offset, so that reading and writing need not track a path.

use super::{Segment, elements, members};

/// The path and text of the innermost value of `text` that starts before `offset` and ends at or after it.
pub(crate) fn locate(text: &str, offset: usize) -> (String, &str) {
    let holds_offset = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start < offset && offset <= start + part.len()
    };
    let (mut path, mut value) = (String::new(), text);
    loop {
        if let Some(member) = members(value).find(|member| holds_offset(member.text)) {
            Segment::Key(&member.name).append_to(&mut path);
            value = member.text;
        } else if let Some((index, item)) = elements(value).enumerate().find(|(_, item)| holds_offset(item)) {
            Segment::Index(index).append_to(&mut path);
            value = item;
        } else {
            return (path, value);
        }
    }
}
