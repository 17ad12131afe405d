//! The repairs of one call.

use std::fmt;
use std::sync::OnceLock;

use crate::{Repair, RepairKind, json};

/// How many repairs of a call are listed.
pub(crate) const LISTED_REPAIRS: usize = 100;

/// Where a call's text has a `null` that is a [`RepairKind::NullDropped`]. They may be in any order, and repeat.
#[derive(Clone, Debug, Default)]
pub(crate) struct Nulls(Vec<usize>);

impl Nulls {
    #[inline]
    pub(crate) fn note(&mut self, offset: usize) {
        if self.0.is_empty() {
            self.0 = Vec::with_capacity(16);
        }
        self.0.push(offset);
    }

    pub(crate) fn latest(&self) -> Option<usize> {
        self.0.last().copied()
    }
}

/// Most calls have none. OpenAI's strict mode sends a null for each unused option of every call, and few hosts look
/// at those, so their paths are only worked out on demand.
#[derive(Clone, Default)]
pub(crate) struct Repairs(Option<Box<Made>>);

#[derive(Clone, Default)]
struct Made {
    listed: OnceLock<Vec<Repair>>,
    /// With `nulls`, what `listed` is worked out from if it is not set.
    arguments: Box<str>,
    nulls: Nulls,
}

impl Repairs {
    #[inline]
    pub(crate) fn of_nulls(arguments: &str, nulls: Nulls) -> Self {
        let made = |nulls| Box::new(Made { listed: OnceLock::new(), arguments: arguments.into(), nulls });
        Self(if nulls.0.is_empty() { None } else { Some(made(nulls)) })
    }

    pub(crate) fn listed(&self) -> &[Repair] {
        let Some(made) = &self.0 else { return &[] };
        made.listed.get_or_init(|| {
            let mut offsets = made.nulls.0.clone();
            offsets.sort_unstable();
            offsets.dedup();
            offsets.truncate(LISTED_REPAIRS);
            let paths = json::paths_at(&made.arguments, &offsets);
            paths.into_iter().map(|path| Repair { path, kind: RepairKind::NullDropped }).collect()
        })
    }
}

impl From<Vec<Repair>> for Repairs {
    fn from(listed: Vec<Repair>) -> Self {
        Self((!listed.is_empty()).then(|| Box::new(Made { listed: listed.into(), ..Made::default() })))
    }
}

/// It leaves the arguments out, since they may be private.
impl fmt::Debug for Repairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.listed().fmt(f)
    }
}
