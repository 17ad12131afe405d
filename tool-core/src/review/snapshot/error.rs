//! Why no snapshots could be compared.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::json::text::code;

#[derive(Debug)]
pub(super) enum SnapshotError {
    /// What `build()` would refuse.
    Problems(String),
    SameFile {
        first: String,
        second: String,
    },
    SetName(String),
    /// Another call in this run had other tools for the folder.
    Taken {
        folder: PathBuf,
        first_call: String,
    },
    UnknownOwner {
        shared: PathBuf,
        own: PathBuf,
    },
    Io {
        path: PathBuf,
        source: io::Error,
    },
}

impl SnapshotError {
    /// For `map_err`.
    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { path: path.to_owned(), source }
    }
}

/// How to keep two sets apart.
pub(super) const NAME_THE_SET: &str = r#"`assert_tools_snapshot!("admin", definitions)`"#;

impl fmt::Display for SnapshotError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Problems(problems) => f.write_str(problems),
            Self::SameFile { first, second } if first == second => {
                write!(f, "two tools are named {}, so they cannot each have a snapshot", code(first))
            }
            Self::SameFile { first, second } => {
                write!(f, "{} and {} would have the same file", code(first), code(second))
            }
            Self::SetName(name) => {
                write!(f, "{} cannot name a set: use letters, digits, `_` and `-`", code(name))
            }
            Self::Taken { folder, first_call } => write!(
                f,
                "two calls have different tools for one set of snapshots, {}. The first was at {first_call}. \
                 Give each further set a name of its own, as in {NAME_THE_SET}",
                folder.display()
            ),
            Self::UnknownOwner { shared, own } => write!(
                f,
                "{} is named after a function that several tests may call, and holds other tools than this \
                 test's. Rename the folder after the test that it belongs to, which for this test is {}",
                shared.display(),
                own.display()
            ),
            Self::Io { path, .. } => write!(f, "cannot use {}", path.display()),
        }
    }
}

impl Error for SnapshotError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Io { source, .. } => Some(source),
            _ => None,
        }
    }
}
