//! Where a value sits in a JSON document, written as `lines[1].quantity`.

use std::fmt;

use crate::json::text::{ECHO, quoted};

/// One step into an object or a list.
#[derive(Clone, Copy, Debug)]
pub enum Segment<'a> {
    /// A member of an object.
    Key(&'a str),
    /// An item of a list.
    Index(usize),
}

impl Segment<'_> {
    /// Adds this step to `path`, which is empty for the document itself.
    pub fn append_to(self, path: &mut String) {
        match self {
            Self::Key(key) if is_plain(key) => {
                if !path.is_empty() {
                    path.push('.');
                }
                path.push_str(key);
            }
            Self::Key(key) => path.push_str(&format!("[{}]", quoted(key))),
            Self::Index(index) => path.push_str(&format!("[{index}]")),
        }
    }
}

fn is_plain(key: &str) -> bool {
    (1..=ECHO).contains(&key.len())
        && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '$' | '@'))
}

/// A path that lives on the stack of a recursive walk, and costs nothing until it is printed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Path<'a>(Option<(&'a Path<'a>, Segment<'a>)>);

impl<'a> Path<'a> {
    pub(crate) fn key(&'a self, key: &'a str) -> Self {
        Self(Some((self, Segment::Key(key))))
    }

    pub(crate) fn index(&'a self, index: usize) -> Self {
        Self(Some((self, Segment::Index(index))))
    }

    fn append_to(&self, text: &mut String) {
        if let Some((parent, last)) = self.0 {
            parent.append_to(text);
            last.append_to(text);
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.append_to(&mut text);
        f.write_str(&text)
    }
}
