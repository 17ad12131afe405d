//! What insta's settings say to do with a snapshot that does not match.
//!
//! insta acts on a mismatch only by printing all of it and panicking, which would bury the summary, and it does not
//! share its settings. So they are read here, from the same places.

use std::env;
use std::path::{Path, PathBuf};

use super::CallSite;

pub(super) enum Update {
    /// The user has accepted it beforehand.
    Accept,
    /// It waits in a `.snap.new` file for `cargo insta review`.
    Propose,
    Nothing,
}

pub(super) struct Policy {
    pub(super) workspace: PathBuf,
    update: String,
    /// `cargo insta test` sets this, so that one run collects every snapshot.
    pub(super) always_passes: bool,
}

impl Policy {
    pub(super) fn of(site: &CallSite<'_>) -> Self {
        // cargo names a source file from the workspace's folder.
        let package = Path::new(site.package);
        let workspace = package.ancestors().find(|folder| folder.join(site.file).exists()).unwrap_or(package);
        let workspace = variable("INSTA_WORKSPACE_ROOT").map_or(workspace.to_owned(), PathBuf::from);
        let files = [".config/insta.yaml", "insta.yaml", ".insta.yaml"];
        let config = files.iter().find_map(|file| std::fs::read_to_string(workspace.join(file)).ok());
        let config = config.unwrap_or_default();
        let setting = |name: &str, key: &str| {
            let mut entries = pattern!(r#"#.*|(\w+)["']?:[ \t]*["']?(\w+)"#).captures_iter(&config);
            let entry = entries.find(|entry| entry.get(1).is_some_and(|found| found.as_str() == key));
            variable(name).or(entry.map(|entry| entry[2].to_owned())).unwrap_or_default()
        };
        Self {
            workspace,
            update: setting("INSTA_UPDATE", "update"),
            always_passes: matches!(&*setting("INSTA_FORCE_PASS", "force_pass"), "1" | "true"),
        }
    }

    pub(super) fn update(&self, baseline: &Path) -> Update {
        match &*self.update {
            "always" | "1" | "force" => Update::Accept,
            "unseen" if !baseline.exists() => Update::Accept,
            _ if self.may_write() => Update::Propose,
            _ => Update::Nothing,
        }
    }

    /// Whether baselines that pass are written anew too.
    pub(super) fn rewrites_all(&self) -> bool {
        self.update == "force"
    }

    pub(super) fn may_write(&self) -> bool {
        match &*self.update {
            "" | "auto" => !is_ci(),
            update => update != "no",
        }
    }

    /// Where the proposals for the baselines in `folder` go.
    pub(super) fn pending_folder(&self, folder: &Path) -> PathBuf {
        match (variable("INSTA_PENDING_DIR"), folder.strip_prefix(&self.workspace)) {
            (Some(elsewhere), Ok(relative)) => Path::new(&elsewhere).join(relative),
            _ => folder.to_owned(),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_ci() -> bool {
    match env::var("CI") {
        Ok(value) => !matches!(&*value, "" | "0" | "false"),
        Err(_) => env::var_os("TF_BUILD").is_some(),
    }
}
