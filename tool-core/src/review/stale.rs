//! Finds the snapshot folders whose test is gone.
//!
//! No test can see the others run, and the command line runs none, so a folder's name is looked up in the
//! package's source. When in doubt, a folder counts as in use.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::load;

/// Stands between the test and the name of a set, in the name of a folder.
pub(super) const SET_SEPARATOR: char = '@';

/// The folders in a package's `tests/snapshots` that hold tools and are named after none of its functions.
pub(super) fn folders(snapshots: &Path) -> Vec<PathBuf> {
    among(snapshots, None)
}

/// As [`folders`], for a running test, whose own folder may not be there yet.
#[cfg(feature = "snapshot")]
pub(super) fn beside(own: &Path) -> Vec<PathBuf> {
    among(own.parent().unwrap_or(own), Some(own))
}

fn among(snapshots: &Path, own: Option<&Path>) -> Vec<PathBuf> {
    let is_other = |path: &PathBuf| Some(path.as_path()) != own;
    let others: Vec<PathBuf> = entries(snapshots).filter(is_other).filter(|path| holds_tools(path)).collect();
    if others.is_empty() {
        return Vec::new();
    }
    let Some(names) = Names::of_package(snapshots) else { return Vec::new() };
    let has_test = |folder: &Path| names.has_test(&folder.file_name().unwrap_or_default().to_string_lossy());
    let (in_use, mut stale): (Vec<_>, Vec<_>) = others.into_iter().partition(|folder| has_test(folder));
    stale.sort();
    // Only a test that was found shows that the right source was read.
    let is_right_source = match own {
        Some(own) => has_test(own),
        None => !in_use.is_empty(),
    };
    if is_right_source { stale } else { Vec::new() }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn holds_tools(folder: &Path) -> bool {
    entries(folder)
        .any(|file| load::is_snapshot(&file) && load::read(&file).is_ok_and(|tools| !tools.is_empty()))
}

/// What a package's source could call a module or a test.
#[derive(Default)]
struct Names {
    /// Crates too.
    modules: HashSet<String>,
    functions: HashSet<String>,
}

impl Names {
    fn of_package(snapshots: &Path) -> Option<Self> {
        let snapshots = snapshots.canonicalize().ok().filter(|path| path.ends_with("tests/snapshots"))?;
        let package = snapshots.parent()?.parent()?;
        let manifest = std::fs::read_to_string(package.join("Cargo.toml")).ok()?;
        let mut names = Self::default();
        let targets = pattern!(r#"\bname\s*=\s*["']([\w-]+)"#).captures_iter(&manifest);
        names.modules.extend(targets.map(|found| found[1].replace('-', "_")));
        names.add_folder(package);
        Some(names)
    }

    fn add_folder(&mut self, folder: &Path) {
        for path in entries(folder) {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_");
            if path.extension().is_some_and(|kind| kind == "rs") {
                self.modules.insert(stem);
                self.add_source(&std::fs::read_to_string(&path).unwrap_or_default());
            } else if path.is_dir() && !path.is_symlink() && !stem.starts_with('.') {
                // Other packages and cargo's output hold none of this package's tests.
                if !["Cargo.toml", "CACHEDIR.TAG"].iter().any(|mark| path.join(mark).exists()) {
                    self.modules.insert(stem);
                    self.add_folder(&path);
                }
            }
        }
    }

    fn add_source(&mut self, source: &str) {
        for found in pattern!(r"//.*|\b(fn|mod)\s+(?:r#)?(\w+)").captures_iter(source) {
            match found.get(1).map(|keyword| keyword.as_str()) {
                Some("fn") => self.functions.insert(found[2].to_owned()),
                Some(_) => self.modules.insert(found[2].to_owned()),
                None => continue,
            };
        }
        // Where a macro writes tests or modules, any word may be the name of one.
        if pattern!(r"\b(?:fn|mod)\s+(?:\$|\[<)").is_match(source) {
            let words = pattern!(r"\w+").find_iter(source).map(|word| word.as_str().to_owned());
            self.functions.extend(words);
        }
    }

    fn has_test(&self, folder: &str) -> bool {
        let path = folder.split(SET_SEPARATOR).next().unwrap_or(folder).replace("r#", "");
        // A folder that someone named by hand is not a test's.
        !path.contains("__") || self.after_module(&path).any(|rest| self.leads_to_function(rest))
    }

    /// What follows each module that `path` may start with. A name may hold `__` itself.
    fn after_module<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a str> {
        splits(path).filter(|(first, _)| self.modules.contains(*first)).map(|(_, rest)| rest)
    }

    /// Whatever follows a function is one of its generated cases.
    fn leads_to_function(&self, path: &str) -> bool {
        self.functions.contains(path)
            || splits(path).any(|(first, _)| self.functions.contains(first))
            || self.after_module(path).any(|rest| self.leads_to_function(rest))
    }
}

/// The text before and after each `__`.
fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    path.match_indices('_').filter_map(|(at, _)| Some((&path[..at], path[at..].strip_prefix("__")?)))
}
