//! Makes one list of the tools in several folders, each of which a test wrote.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fmt, slice};

use super::{diff, stale};
use crate::Definition;
use crate::json::text::{code, listed};

/// A tool as one folder holds it.
pub(super) struct Stored {
    pub(super) folder: PathBuf,
    pub(super) tool: Definition,
}

/// Each tool once, and what had to be left out for that.
pub(crate) struct Merged {
    pub(crate) tools: Vec<Definition>,
    pub(crate) warnings: Vec<Warning>,
}

pub(crate) enum Warning {
    Stale { folder: PathBuf },
    Differs { tool: String, taken: PathBuf, others: Vec<PathBuf> },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |folder: &PathBuf| code(&folder.file_name().unwrap_or_default().to_string_lossy());
        match self {
            Self::Stale { folder } => write!(
                f,
                "the snapshot folder {} is stale, since no test has that name: delete it, or rename it after its test",
                name(folder)
            ),
            Self::Differs { tool, taken, others } => write!(
                f,
                "{} is read from {}, and differs in {}: if one of them is stale, delete it",
                code(tool),
                name(taken),
                listed(others.iter().map(name), "and")
            ),
        }
    }
}

/// Where folders disagree on a tool, the version that is nearest to its namesake in `current` is taken. Of a stale
/// folder, only a tool that is in `current` and in no other folder counts.
pub(super) fn merge(path: &Path, stored: Vec<Stored>, current: &[Definition]) -> Merged {
    let stale = stale::folders(path);
    let current: HashMap<&str, &Definition> = current.iter().map(|tool| (tool.name(), tool)).collect();
    let mut versions: HashMap<&str, Vec<&Stored>> = HashMap::new();
    for one in &stored {
        versions.entry(one.tool.name()).or_default().push(one);
    }
    let changes = |old, new| diff(slice::from_ref(old), slice::from_ref(new)).changes.len();
    let is_in_use = |one: &&Stored| !stale.contains(&one.folder);

    let mut tools = Vec::new();
    let mut warnings: Vec<_> = stale.iter().map(|folder| Warning::Stale { folder: folder.clone() }).collect();
    for name in stored.iter().map(|one| one.tool.name()) {
        let Some(mut versions) = versions.remove(name) else { continue };
        let now = current.get(name);
        if now.is_none() || versions.iter().any(is_in_use) {
            versions.retain(is_in_use);
        }
        if let Some(now) = now {
            versions.sort_by_cached_key(|one| changes(&one.tool, now));
        }
        let Some((taken, others)) = versions.split_first() else { continue };
        let differing =
            others.iter().filter(|other| other.tool != taken.tool && changes(&taken.tool, &other.tool) > 0);
        let others: Vec<PathBuf> = differing.map(|other| other.folder.clone()).collect();
        if !others.is_empty() {
            warnings.push(Warning::Differs { tool: name.to_owned(), taken: taken.folder.clone(), others });
        }
        tools.push(taken.tool.clone());
    }
    Merged { tools, warnings }
}
