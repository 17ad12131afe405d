//! One insta snapshot per tool.

mod error;
mod files;
mod place;
mod policy;
mod set;

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::sets::Warning;
use super::stale;
use crate::Definition;
use crate::json::text::chain;
use error::SnapshotError;
use files::Edits;
use policy::Policy;
use set::{Predecessor, Set};

/// Locks tool definitions with one insta snapshot each, to be reviewed with `cargo insta review`.
///
/// It needs the feature `snapshot`, which belongs in your dev-dependencies.
///
/// The files go to `tests/snapshots/<module>__<test>/` in your crate. A changed, added or removed tool fails
/// the test, as does a missing baseline, and one run reports them all with a graded summary. So does a tool
/// with [problems](Definition::problems), before any file is written.
///
/// ```no_run
/// # use tool_core::{agent_tool, assert_tools_snapshot, tools};
/// # /// Counts the orders.
/// # #[agent_tool] async fn count_orders() {}
/// # /// Deletes the orders.
/// # #[agent_tool] async fn delete_orders() {}
/// assert_tools_snapshot!(tools![count_orders].definitions());
/// // Each further set in one test needs a name. This one goes to `<module>__<test>@admin/`.
/// assert_tools_snapshot!("admin", tools![count_orders, delete_orders].definitions());
/// ```
#[macro_export]
macro_rules! assert_tools_snapshot {
    (@set $set:expr, $definitions:expr) => {{
        $crate::__private::assert_snapshots(
            $set,
            $definitions,
            &$crate::__private::CallSite {
                package: ::core::env!("CARGO_MANIFEST_DIR"),
                file: ::core::file!(),
                line: ::core::line!(),
                closure: ::core::any::type_name_of_val(&|| ()),
            },
        );
    }};
    ($definitions:expr $(,)?) => {
        $crate::assert_tools_snapshot!(@set ::core::option::Option::None, $definitions)
    };
    ($set:expr, $definitions:expr $(,)?) => {
        $crate::assert_tools_snapshot!(@set ::core::option::Option::Some(&$set), $definitions)
    };
}

/// Where [`assert_tools_snapshot!`] is written.
#[derive(Debug)]
pub struct CallSite<'a> {
    /// The package's folder.
    pub package: &'a str,
    /// The source file.
    pub file: &'a str,
    /// The line in it.
    pub line: u32,
    /// The path of a closure in the function.
    pub closure: &'a str,
}

/// The first call for a folder in this run.
struct Claim {
    call: String,
    tools: BTreeMap<String, Definition>,
    edits: Edits,
}

static CLAIMS: Mutex<BTreeMap<PathBuf, Claim>> = Mutex::new(BTreeMap::new());

/// The body of [`assert_tools_snapshot!`].
#[track_caller]
pub fn assert_snapshots(
    set: Option<&str>,
    definitions: impl IntoIterator<Item: Borrow<Definition>>,
    site: &CallSite<'_>,
) {
    let tools = definitions.into_iter().map(|tool| tool.borrow().clone()).collect();
    let policy = Policy::of(site);
    match check(set, tools, site, &policy) {
        Err(error) => panic!("no snapshot was taken: {}", chain(&error)),
        Ok(Some(report)) if report.needs_review && !policy.always_passes => panic!("{}", report.text),
        Ok(Some(report)) => show(&report.text),
        Ok(None) => {}
    }
}

fn check(
    name: Option<&str>,
    tools: Vec<Definition>,
    site: &CallSite<'_>,
    policy: &Policy,
) -> Result<Option<set::Report>, SnapshotError> {
    let tools = by_file(tools)?;
    let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
    let is_first_call = claims.is_empty();
    let folder = place::folder(site, name, &tools)?;
    let claim = claims.entry(folder.clone()).or_insert_with(|| Claim {
        call: format!("{}:{}", site.file, site.line),
        tools: tools.clone(),
        edits: Edits::default(),
    });
    if claim.tools != tools {
        // The baselines may be this call's, and then the first call has misjudged them.
        claim.edits.undo()?;
        return Err(SnapshotError::Taken { folder, first_call: claim.call.clone() });
    }

    let baselines = files::baselines(&folder)?;
    let stale = if is_first_call || baselines.is_empty() { stale::beside(&folder) } else { Vec::new() };
    let predecessor = if baselines.is_empty() { Predecessor::among(&stale, &tools) } else { None };
    let mut set = Set { folder, tools, baselines, predecessor };
    set.find_unlisted_aliases();
    let report = set.update(site, policy, &mut claim.edits)?;
    mark_as_used(&set)?;
    if is_first_call {
        for folder in stale {
            show(&format!("warning: {}", Warning::Stale { folder }));
        }
    }
    Ok(report)
}

fn by_file(tools: Vec<Definition>) -> Result<BTreeMap<String, Definition>, SnapshotError> {
    if let Some(problems) = super::problems(&tools) {
        return Err(SnapshotError::Problems(problems));
    }
    let mut by_file = BTreeMap::new();
    for tool in tools {
        let second = tool.name().to_owned();
        if let Some(first) = by_file.insert(files::stem(&second), tool) {
            return Err(SnapshotError::SameFile { first: first.name().to_owned(), second });
        }
    }
    Ok(by_file)
}

/// Tells `cargo insta test` of each baseline, since `--unreferenced delete` deletes any that it was not told of.
fn mark_as_used(set: &Set) -> Result<(), SnapshotError> {
    let Some(list) = std::env::var_os("INSTA_SNAPSHOT_REFERENCES_FILE").map(PathBuf::from) else {
        return Ok(());
    };
    let stems = set.tools.keys().chain(set.baselines.keys());
    let lines: String = stems.map(|stem| format!("{}\n", set.baseline_file(stem).display())).collect();
    let file = OpenOptions::new().append(true).create(true).open(&list);
    file.and_then(|mut file| file.write_all(lines.as_bytes())).map_err(SnapshotError::at(&list))
}

/// Prints past the test harness, which hides what a passing test gives to `eprintln!`.
fn show(text: &str) {
    std::io::stderr().write_all(format!("\n{text}\n\n").as_bytes()).ok();
}
