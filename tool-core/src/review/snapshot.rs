//! One insta snapshot per tool.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::diff;
use super::load::{self, REMOVED, SNAPSHOT_LABEL};
use crate::Definition;
use crate::json::text::{chain, counted, listed};

/// Locks tool definitions with one insta snapshot each, to be reviewed with `cargo insta review`.
///
/// The files go to `tests/snapshots/<module>__<test>/` in your crate. A changed, added or removed tool fails
/// the test, as does a missing baseline, and one run reports them all with a graded summary. So does a tool
/// with [problems](Definition::problems), before any file is written.
///
/// ```no_run
/// # use tool_core::{agent_tool, assert_tools_snapshot, tools};
/// # /// Counts the orders.
/// # #[agent_tool] async fn count_orders() {}
/// assert_tools_snapshot!(tools![count_orders].definitions());
/// ```
#[macro_export]
macro_rules! assert_tools_snapshot {
    ($definitions:expr $(,)?) => {{
        // insta finds the crate and the source file from where its macro is expanded.
        let assert_one = |name: &str, text: &str, label: &str| {
            $crate::__private::insta::assert_snapshot!(name, text, label);
        };
        let test = ::core::any::type_name_of_val(&assert_one);
        $crate::__private::assert_snapshots(
            $definitions,
            ::core::env!("CARGO_MANIFEST_DIR"),
            test,
            &assert_one,
        );
    }};
}

/// The body of [`assert_tools_snapshot!`]. `test` is the path of a closure in the test function.
#[track_caller]
pub fn assert_snapshots(
    definitions: impl IntoIterator<Item: Borrow<Definition>>,
    package: &str,
    test: &str,
    assert_one: &dyn Fn(&str, &str, &str),
) {
    let tools: Vec<Definition> = definitions.into_iter().map(|tool| tool.borrow().clone()).collect();
    if let Some(problems) = super::problems(&tools) {
        panic!("no snapshot was taken: {problems}");
    }
    let mut names = HashSet::new();
    for tool in &tools {
        assert!(
            names.insert(tool.name()),
            "two tools are named `{}`, so they cannot each have a snapshot",
            tool.name()
        );
    }
    let folder = Path::new(package)
        .join("tests/snapshots")
        .join(test.replace("::{{closure}}", "").replace("::", "__"));
    let files = if folder.is_dir() {
        load::files(&folder).unwrap_or_else(|error| panic!("{}", chain(&error)))
    } else {
        Vec::new()
    };
    // A baseline that cannot be read counts as missing, and insta then asks for a new one.
    let baseline: Vec<Definition> =
        files.iter().flat_map(|file| load::read(file).unwrap_or_default()).collect();

    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(&folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(false);
    settings.remove_snapshot_suffix();
    let _bound = settings.bind_to_scope();
    let mut failed = Vec::new();
    let mut check = |name: &str, text: &str| {
        if catch_unwind(AssertUnwindSafe(|| assert_one(name, text, SNAPSHOT_LABEL))).is_err() {
            failed.push(format!("`{name}`"));
        }
    };
    for tool in &tools {
        check(tool.name(), &format!("{:#}", serde_json::json!(tool)));
    }
    for file in files.iter().filter(|file| load::is_snapshot(file)) {
        if let Some(name) =
            file.file_stem().and_then(|name| name.to_str()).filter(|name| !names.contains(name))
        {
            check(name, REMOVED);
            if std::env::var_os("CI").is_none() && load::read(file).is_ok_and(|tools| tools.is_empty()) {
                // The removal was accepted. If the file stays, it is still read as no tool.
                std::fs::remove_file(file).ok();
            }
        }
    }

    let summary = diff(&baseline, &tools);
    assert!(
        failed.is_empty(),
        "{} to review: {}\n\n{summary}\n\nRun `cargo insta review`, and commit the files in {}",
        counted(failed.len(), "tool snapshot"),
        listed(&failed, "and"),
        folder.display()
    );
    if !summary.changes.is_empty() {
        // `cargo insta test` and `INSTA_UPDATE=always` make the assertions pass.
        eprintln!("{summary}");
    }
}
