//! A fixed set of names, built for look-up while reading.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::codec::scan::same_bytes;

/// Names in their written order.
#[derive(Debug, Default)]
pub(crate) struct Names {
    names: Vec<Box<str>>,
    /// Empty while a scan is faster than a hash.
    positions: HashMap<Box<str>, usize>,
    /// By the name in lower case, and `None` where two names share that. The first repair builds it.
    lowered: OnceLock<HashMap<String, Option<usize>>>,
}

impl Names {
    const SCANNED: usize = 12;

    /// Keys usually come in the schema's order, so `expected` is tried first.
    #[inline]
    pub(crate) fn find_near(&self, name: &str, expected: usize) -> Option<usize> {
        if self.names.get(expected).is_some_and(|known| **known == *name) {
            Some(expected)
        } else {
            self.find(name)
        }
    }

    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        if self.names.len() <= Self::SCANNED {
            self.names.iter().position(|known| same_bytes(known.as_bytes(), name.as_bytes()))
        } else {
            self.positions.get(name).copied()
        }
    }

    /// The one name that differs from `name` in letter case alone.
    pub(crate) fn find_in_any_case(&self, name: &str) -> Option<usize> {
        fn lower(text: &str) -> String {
            text.chars().flat_map(char::to_lowercase).collect()
        }
        let lowered = self.lowered.get_or_init(|| {
            let mut lowered = HashMap::default();
            for (position, known) in self.iter().enumerate() {
                lowered.entry(lower(known)).and_modify(|shared| *shared = None).or_insert(Some(position));
            }
            lowered
        });
        *lowered.get(&lower(name))?
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> &str {
        &self.names[position]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }
}

impl<'a> FromIterator<&'a str> for Names {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let names: Vec<Box<str>> = names.into_iter().map(Box::from).collect();
        let hashed = if names.len() > Self::SCANNED { &names[..] } else { &[] };
        Self { positions: hashed.iter().cloned().zip(0..).collect(), names, lowered: OnceLock::new() }
    }
}
