//! Finds a value by its offset, so that reading and writing need not track a path.

use super::{Path, Segment, elements, members};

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

/// The path of the value that starts at each of `offsets`, which ascend.
pub(crate) fn paths_at(text: &str, offsets: &[usize]) -> Vec<String> {
    fn collect(text: &str, value: &str, path: &Path<'_>, offsets: &[usize], found: &mut Vec<String>) {
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        match offsets.get(found.len()) {
            Some(&next) if next == start => found.push(path.to_string()),
            Some(&next) if next < start + value.len() => {
                for member in members(value) {
                    collect(text, member.text, &path.key(&member.name), offsets, found);
                }
                for (index, item) in elements(value).enumerate() {
                    collect(text, item, &path.index(index), offsets, found);
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::with_capacity(offsets.len());
    collect(text, text, &Path::default(), offsets, &mut found);
    found
}
