//! Finds a value by its offset, so that reading and writing need not track a path.

use jiter::{Jiter, JiterError, Peek};

use super::Segment;

/// The path and text of the innermost value of `text` that ends at or after `offset`.
pub(crate) fn locate(text: &str, offset: usize) -> (String, &str) {
    let mut path = String::new();
    let mut value = (0, text);
    while let Ok(Some(inner)) = child_at(value, offset, &mut path) {
        value = inner;
    }
    (path, value.1)
}

/// A value's offset in the document, and its text.
type Span<'t> = (usize, &'t str);

fn child_at<'t>(
    (base, text): Span<'t>,
    offset: usize,
    path: &mut String,
) -> Result<Option<Span<'t>>, JiterError> {
    let mut json = Jiter::new(text.as_bytes());
    let is_object = match json.peek()? {
        Peek::Object => true,
        Peek::Array => false,
        _ => return Ok(None),
    };
    for index in 0.. {
        let key = match (is_object, index) {
            (true, 0) => json.known_object()?.map(str::to_owned),
            (true, _) => json.next_key()?.map(str::to_owned),
            (false, 0) => json.known_array()?.map(|_| String::new()),
            (false, _) => json.array_step()?.map(|_| String::new()),
        };
        let Some(key) = key else { break };
        json.peek()?;
        let start = json.current_index();
        json.next_skip()?;
        if base + start >= offset {
            break;
        }
        if offset <= base + json.current_index() {
            if is_object { Segment::Key(&key) } else { Segment::Index(index) }.append_to(path);
            return Ok(Some((base + start, &text[start..json.current_index()])));
        }
    }
    Ok(None)
}
