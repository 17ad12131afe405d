//! The files of one set of snapshots.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;

use super::SnapshotError;
use crate::Definition;
use crate::review::load::{self, LoadError, REMOVED, SNAPSHOT_LABEL};

/// The name of a tool's file without its extension, as insta makes it.
pub(super) fn stem(tool: &str) -> String {
    tool.replace(['/', '\\'], "__")
}

/// An accepted snapshot.
pub(super) enum Baseline {
    Tool {
        tool: Box<Definition>,
        text: String,
    },
    /// The tool's removal was accepted.
    Removed,
    Unreadable(LoadError),
}

/// The baselines in `folder`, by the [`stem`] of each. Snapshots of anything but tools are left out.
pub(super) fn baselines(folder: &Path) -> Result<BTreeMap<String, Baseline>, SnapshotError> {
    let mut found = BTreeMap::new();
    for (stem, file) in ending_in(folder, ".snap")? {
        let baseline = match load::read(&file).map(|mut tools| tools.pop()) {
            Ok(Some(tool)) => Baseline::Tool { tool: Box::new(tool), text: text(&file).unwrap_or_default() },
            Ok(None) if text(&file).is_some_and(|text| text == REMOVED) => Baseline::Removed,
            Ok(None) => continue,
            Err(error) => Baseline::Unreadable(error),
        };
        found.insert(stem, baseline);
    }
    Ok(found)
}

/// What follows the header, if `file` is a tool's snapshot.
pub(super) fn text(file: &Path) -> Option<String> {
    let snapshot = insta::Snapshot::from_file(file).ok()?;
    let text = snapshot.as_text().filter(|_| snapshot.metadata().expression() == Some(SNAPSHOT_LABEL))?;
    Some(text.to_string())
}

/// The files in `folder` whose names end in `ending`, by the rest of the name.
pub(super) fn ending_in(folder: &Path, ending: &str) -> Result<BTreeMap<String, PathBuf>, SnapshotError> {
    let mut found = BTreeMap::new();
    if folder.is_dir() {
        for entry in folder.read_dir().map_err(SnapshotError::at(folder))? {
            let entry = entry.map_err(SnapshotError::at(folder))?;
            if let Some(stem) = entry.file_name().to_string_lossy().strip_suffix(ending) {
                found.insert(stem.to_owned(), entry.path());
            }
        }
    }
    Ok(found)
}

/// A snapshot in insta's format. `cargo insta review` shows `description` above the line diff.
pub(super) fn snapshot(source: &str, description: Option<&str>, text: &str) -> String {
    // A JSON string is a YAML string too.
    let description = description.map(|text| format!("description: {}\n", json!(text))).unwrap_or_default();
    let is_plain = pattern!(r"^\w[\w./-]*$").is_match(source);
    let source = if is_plain { source.to_owned() } else { json!(source).to_string() };
    format!("---\nsource: {source}\n{description}expression: {SNAPSHOT_LABEL}\n---\n{text}\n")
}

/// Changes files, and remembers what each held before.
#[derive(Default)]
pub(super) struct Edits {
    before: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl Edits {
    pub(super) fn write(&mut self, file: &Path, content: &str) -> Result<(), SnapshotError> {
        self.remember(file);
        replace(file, Some(content.as_bytes())).map_err(SnapshotError::at(file))
    }

    pub(super) fn remove(&mut self, file: &Path) -> Result<(), SnapshotError> {
        self.remember(file);
        replace(file, None).map_err(SnapshotError::at(file))
    }

    pub(super) fn undo(&mut self) -> Result<(), SnapshotError> {
        for (file, content) in std::mem::take(&mut self.before) {
            replace(&file, content.as_deref()).map_err(SnapshotError::at(&file))?;
        }
        Ok(())
    }

    fn remember(&mut self, file: &Path) {
        self.before.entry(file.to_owned()).or_insert_with(|| fs::read(file).ok());
    }
}

fn replace(file: &Path, content: Option<&[u8]>) -> io::Result<()> {
    match content {
        Some(content) => {
            fs::create_dir_all(file.parent().unwrap_or(file))?;
            fs::write(file, content)
        }
        None if file.exists() => fs::remove_file(file),
        None => Ok(()),
    }
}
