//! Compares one set of tools with its baselines, and proposes what differs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::slice;

use serde_json::json;

use super::files::{self, Baseline, Edits};
use super::policy::{Policy, Update};
use super::{CallSite, SnapshotError};
use crate::Definition;
use crate::json::text::{chain, code, counted, listed, printable};
use crate::review::load::REMOVED;
use crate::review::{Diff, diff, load};

pub(super) struct Set {
    pub(super) folder: PathBuf,
    /// By the [stem](files::stem) of each one's file, as are the baselines.
    pub(super) tools: BTreeMap<String, Definition>,
    pub(super) baselines: BTreeMap<String, Baseline>,
    /// Only a set with no baselines has one.
    pub(super) predecessor: Option<Predecessor>,
}

/// The folder that a test seems to have had before it was renamed. Without it, every change would count as an addition.
pub(super) struct Predecessor {
    folder: PathBuf,
    tools: Vec<Definition>,
}

impl Predecessor {
    /// The stale folder that holds the most of `tools`, if it holds any.
    pub(super) fn among(stale: &[PathBuf], tools: &BTreeMap<String, Definition>) -> Option<Self> {
        let shared = |one: &Self| {
            one.tools.iter().filter(|tool| tools.contains_key(&files::stem(tool.name()))).count()
        };
        let read = |folder: &PathBuf| Some(Self { folder: folder.clone(), tools: load(folder).ok()? });
        stale.iter().filter_map(read).filter(|one| shared(one) > 0).max_by_key(shared)
    }
}

/// What a run found to differ.
pub(super) struct Report {
    pub(super) text: String,
    /// Whether anything is still to be accepted.
    pub(super) needs_review: bool,
}

fn text_of(tool: &Definition) -> String {
    format!("{:#}", json!(tool))
}

impl Set {
    pub(super) fn baseline_file(&self, stem: &str) -> PathBuf {
        self.folder.join(format!("{stem}.snap"))
    }

    /// An alias that serde does not list is found while a baseline knows its name. The snapshot then holds it, so that
    /// its removal shows.
    pub(super) fn find_unlisted_aliases(&mut self) {
        let accepted = self.accepted();
        let earlier: BTreeMap<&str, &Definition> = accepted.iter().map(|tool| (tool.name(), tool)).collect();
        for tool in self.tools.values_mut() {
            if let Some(found) = tool.with_unlisted_aliases(earlier.get(tool.name()).copied()) {
                *tool = found;
            }
        }
    }

    /// The text that each file should have, whether or not it does.
    fn texts(&self) -> BTreeMap<&str, String> {
        let removed = self.baselines.keys().map(|stem| (stem.as_str(), REMOVED.to_owned()));
        removed.chain(self.tools.iter().map(|(stem, tool)| (stem.as_str(), text_of(tool)))).collect()
    }

    fn matches(&self, stem: &str, wanted: &str, policy: &Policy) -> bool {
        match self.baselines.get(stem) {
            Some(Baseline::Tool { text, .. }) if text == wanted => true,
            Some(Baseline::Tool { tool: before, .. }) => self.tools.get(stem).is_some_and(|now| {
                let is_older_form = json!(before)["version"] != json!(now)["version"];
                let is_unchanged = || diff(slice::from_ref(before), slice::from_ref(now)).changes.is_empty();
                is_older_form && !policy.rewrites_all() && is_unchanged()
            }),
            Some(Baseline::Removed) => wanted == REMOVED,
            Some(Baseline::Unreadable(_)) | None => false,
        }
    }

    /// Writes what `policy` allows. There is no report if every baseline is up to date.
    pub(super) fn update(
        &self,
        site: &CallSite<'_>,
        policy: &Policy,
        edits: &mut Edits,
    ) -> Result<Option<Report>, SnapshotError> {
        let mut differing = self.texts();
        differing.retain(|stem, text| !self.matches(stem, text, policy));
        let pending = policy.pending_folder(&self.folder);
        if policy.may_write() {
            // An earlier run's proposal may be for a tool that is gone, or that has been changed back.
            for file in files::ending_in(&pending, ".snap.new")?.values() {
                if files::text(file).is_some() {
                    edits.remove(file)?;
                }
            }
            for (stem, baseline) in &self.baselines {
                if matches!(baseline, Baseline::Removed) && !self.tools.contains_key(stem) {
                    edits.remove(&self.baseline_file(stem))?;
                }
            }
        }
        if differing.is_empty() {
            return Ok(self.older_form_notice());
        }

        let changes = diff(&self.accepted(), &self.tools.values().cloned().collect::<Vec<_>>());
        let source = site.file.replace('\\', "/");
        let mut waiting = Vec::new();
        for (stem, text) in &differing {
            match policy.update(&self.baseline_file(stem)) {
                Update::Accept => {
                    edits.write(&self.baseline_file(stem), &files::snapshot(&source, None, text))?;
                    continue;
                }
                Update::Propose => {
                    let proposal = files::snapshot(&source, self.grades(stem, &changes).as_deref(), text);
                    edits.write(&pending.join(format!("{stem}.snap.new")), &proposal)?;
                }
                Update::Nothing => {}
            }
            waiting.push(code(stem));
        }

        let heading = match waiting.len() {
            0 => format!("{} accepted", counted(differing.len(), "tool snapshot")),
            count => format!("{} to review: {}", counted(count, "tool snapshot"), listed(&waiting, "and")),
        };
        let mut parts = vec![heading, changes.to_string()];
        if !waiting.is_empty() {
            parts.extend(self.notes(&differing, &changes));
            let command = if policy.may_write() { "cargo insta review" } else { "cargo insta test --review" };
            let folder = self.folder.strip_prefix(&policy.workspace).unwrap_or(&self.folder);
            parts.push(format!("Run `{command}`, and commit the files in {}", folder.display()));
        }
        Ok(Some(Report { text: parts.join("\n\n"), needs_review: !waiting.is_empty() }))
    }

    /// For a set in which all baselines match.
    fn older_form_notice(&self) -> Option<Report> {
        let older = self.tools.iter().filter(|(stem, tool)| {
            matches!(self.baselines.get(*stem), Some(Baseline::Tool { text, .. }) if *text != text_of(tool))
        });
        let older = older.count();
        let text = format!(
            "note: {} in an older form, which locks no exact ranges and no limits of the registry. \
             `INSTA_UPDATE=force cargo test` writes the present form.",
            counted(older, "tool snapshot")
        );
        (older > 0).then_some(Report { text, needs_review: false })
    }

    /// What the changes are graded against.
    fn accepted(&self) -> Vec<Definition> {
        if let Some(predecessor) = &self.predecessor {
            return predecessor.tools.clone();
        }
        let tools = self.baselines.values().filter_map(|baseline| match baseline {
            Baseline::Tool { tool, .. } => Some(Definition::clone(tool)),
            _ => None,
        });
        tools.collect()
    }

    /// The graded changes of one tool, for the prompt at which it is accepted.
    fn grades(&self, stem: &str, changes: &Diff) -> Option<String> {
        let mut own = changes.clone();
        own.changes.retain(|change| files::stem(&change.tool) == stem);
        let is_first_snapshot = self.baselines.is_empty() && self.predecessor.is_none();
        (!own.changes.is_empty() && !is_first_snapshot)
            .then(|| format!("Since the previous snapshot:\n{own}"))
    }

    /// What the graded changes do not explain.
    fn notes(&self, differing: &BTreeMap<&str, String>, changes: &Diff) -> Vec<String> {
        if let Some(Predecessor { folder, .. }) = &self.predecessor {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            return vec![format!(
                "This test has no snapshots yet, so the grades compare with the stale folder {}.",
                code(&name)
            )];
        }
        let mut notes = Vec::new();
        let mut ungraded = Vec::new();
        for stem in differing.keys() {
            if let Some(Baseline::Unreadable(error)) = self.baselines.get(*stem) {
                notes.push(format!("Not graded: {}", printable(&chain(error))));
            } else if !changes.changes.iter().any(|change| files::stem(&change.tool) == *stem) {
                ungraded.push(code(stem));
            }
        }
        if !ungraded.is_empty() {
            notes.push(format!(
                "Changed in a way that has no grade, so read the line diff: {}",
                listed(ungraded, "and")
            ));
        }
        if !self.accepted().is_empty() && !self.baselines.keys().any(|stem| self.tools.contains_key(stem)) {
            notes.push(format!(
                "No tool of the baseline is left. If it belongs to a later call in this test, name this set: {}",
                super::error::NAME_THE_SET
            ));
        }
        notes
    }
}
