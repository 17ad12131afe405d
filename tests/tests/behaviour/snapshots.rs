//! The macro reads its settings from the environment, so each run of it is a process of its own.
//!
//! Each test plays both parts. With `SETS` in its environment it takes snapshots, and without it runs itself.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tool_core::{Definition, Tools, assert_tools_snapshot};

use crate::support::echo;

type Variable = (&'static str, &'static str);
const CI: Variable = ("CI", "true");
const LOCAL: Variable = ("CI", "false");
const ACCEPT: Variable = ("INSTA_UPDATE", "always");

/// Reads `a=9 b=5` as two tools, each with that maximum for its argument.
fn tools(set: &str) -> Vec<Definition> {
    let tool = |spec: &str| {
        let (name, maximum) = spec.split_once('=').unwrap();
        let n = json!({"type": "integer", "maximum": maximum.parse::<u8>().unwrap()});
        echo(name, json!({"properties": {"n": n, name: {"type": "string"}}})).description(name)
    };
    set.split(' ').map(tool).collect::<Tools>().definitions()
}

/// The sets that this process is to lock. A `;` stands between them.
fn sets() -> Option<Vec<Vec<Definition>>> {
    Some(std::env::var("SETS").ok()?.split(';').map(tools).collect())
}

struct Run {
    passed: bool,
    output: String,
}

impl Run {
    #[track_caller]
    fn passes(self) -> String {
        assert!(self.passed, "{}", self.output);
        self.output
    }

    #[track_caller]
    fn fails_with(self, parts: &[&str]) -> String {
        assert!(!self.passed && parts.iter().all(|part| self.output.contains(part)), "{}", self.output);
        self.output
    }
}

fn run(test: &str, sets: &str, variables: &[Variable]) -> Run {
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--include-ignored", "--test-threads=1", &format!("snapshots::{test}")])
        .env_clear()
        .env("SETS", sets)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    Run {
        passed: output.status.success(),
        output: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    }
}

/// The snapshot folder of a function in this file, which is deleted afterwards.
struct Folder(PathBuf);

impl Folder {
    fn of(function: &str) -> Self {
        let path = format!("tests/snapshots/behaviour__snapshots__{function}");
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
        fs::remove_dir_all(&path).ok();
        Self(path)
    }

    fn files(&self) -> BTreeMap<String, String> {
        let files = self.0.read_dir().into_iter().flatten().map(Result::unwrap);
        files
            .map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap()))
            .collect()
    }

    fn names(&self) -> Vec<String> {
        self.files().into_keys().collect()
    }

    /// What `cargo insta accept` does.
    fn accept(&self) {
        for pending in self.names().iter().filter_map(|name| name.strip_suffix(".new")) {
            fs::rename(self.0.join(format!("{pending}.new")), self.0.join(pending)).unwrap();
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

#[test]
fn review_loop() {
    if let Some(sets) = sets() {
        return assert_tools_snapshot!(&sets[0]);
    }
    let folder = Folder::of("review_loop");
    let run = |sets, variable| run("review_loop", sets, &[variable]);

    run("a=9 b=9 c=9", CI).fails_with(&["3 tool snapshots to review"]);
    assert!(folder.names().is_empty());
    run("a=9 b=9 c=9", LOCAL).fails_with(&["3 tool snapshots to review"]);
    folder.accept();
    run("c=9 b=9 a=9", CI).passes();

    let lowered = "a: `n`: maximum lowered from 9 to 5";
    let summary =
        ["3 tool snapshots to review: `a`, `c` and `d`", lowered, "c: tool removed", "d: tool added"];
    let output = run("a=5 b=9 d=9", LOCAL).fails_with(&summary);
    assert!(output.matches("panicked").count() == 1 && output.lines().count() < 40, "{output}");
    let proposal = insta::Snapshot::from_file(&folder.0.join("a.snap.new")).unwrap();
    assert!(proposal.metadata().description().unwrap().contains(lowered));
    // This is how `cargo insta test` runs.
    assert!(run("a=5 b=9 d=9", ("INSTA_FORCE_PASS", "1")).passes().contains(lowered));

    folder.accept();
    assert_eq!(tool_core::review::load(&folder.0).unwrap().len(), 3);
    run("a=5 b=9 d=9", CI).passes();
    run("a=5 b=9 d=9", LOCAL).passes();
    assert_eq!(folder.names(), ["a.snap", "b.snap", "d.snap"]);
    run("a=5 b=9", CI).fails_with(&["d: tool removed"]);
}

#[test]
fn only_acceptance_changes_a_baseline() {
    if let Some(sets) = sets() {
        return assert_tools_snapshot!(&sets[0]);
    }
    let folder = Folder::of("only_acceptance_changes_a_baseline");
    let run = |sets, variable| run("only_acceptance_changes_a_baseline", sets, &[variable]);
    run("a=9 b=9", ACCEPT).passes();
    fs::write(folder.0.join("other.snap"), "---\nexpression: page\n---\nremoved\n").unwrap();
    fs::write(folder.0.join("b.snap"), folder.files()["b.snap"].replace('\n', "\r\n")).unwrap();
    let accepted = folder.files();

    for variable in [LOCAL, CI, ("INSTA_UPDATE", "no"), ("INSTA_UPDATE", "new"), ("INSTA_UPDATE", "unseen")] {
        run("a=5", variable).fails_with(&["2 tool snapshots to review"]);
    }
    run("a=9 b=9 c=9", LOCAL).fails_with(&["c: tool added"]);
    // No proposal outlives the change that it was made for.
    run("a=9 b=9", LOCAL).passes();
    assert_eq!(folder.files(), accepted);

    fs::write(folder.0.join("a.snap"), format!("{}<<<<<<< HEAD\n", accepted["a.snap"])).unwrap();
    run("a=9 b=9", LOCAL).fails_with(&["Not graded: cannot read tools from", "a.snap"]);
}

#[test]
fn two_unnamed_sets_are_refused() {
    if let Some(sets) = sets() {
        return sets.iter().for_each(|set| assert_tools_snapshot!(set));
    }
    let folder = Folder::of("two_unnamed_sets_are_refused");
    let run = |sets, variable| run("two_unnamed_sets_are_refused", sets, &[variable]);
    run("a=9 b=9;b=9 a=9", ACCEPT).passes();
    let accepted = folder.files();
    for (sets, variable) in [("a=9 b=9;c=9", LOCAL), ("a=9 b=9;c=9", ACCEPT), ("c=9;a=9 b=9", ACCEPT)] {
        run(sets, variable).fails_with(&["two calls have different tools", "a name of its own"]);
        assert_eq!(folder.files(), accepted);
    }
}

#[test]
fn named_sets_are_kept_apart() {
    if let Some(sets) = sets() {
        assert_tools_snapshot!(&sets[0]);
        return assert_tools_snapshot!(String::from("admin"), &sets[1]);
    }
    let folders = ["named_sets_are_kept_apart", "named_sets_are_kept_apart@admin"].map(Folder::of);
    run("named_sets_are_kept_apart", "a=9;a=5 b=9", &[ACCEPT]).passes();
    run("named_sets_are_kept_apart", "a=9;a=5 b=9", &[LOCAL]).passes();
    assert_eq!(folders.each_ref().map(Folder::names), [vec!["a.snap"], vec!["a.snap", "b.snap"]]);
}

fn shared_helper(tools: &[Definition]) {
    assert_tools_snapshot!(tools);
}

#[test]
fn each_caller_of_a_helper_has_its_own_set() {
    if let Some(sets) = sets() {
        return shared_helper(&sets[0]);
    }
    let test = "each_caller_of_a_helper_has_its_own_set";
    let [first, second, helper] = ["first_caller", test, "shared_helper"].map(Folder::of);
    for variable in [ACCEPT, LOCAL] {
        run("first_caller", "a=9 b=9", &[variable]).passes();
        run(test, "b=9 c=9", &[variable]).passes();
    }
    assert_eq!([first.names(), second.names()], [["a.snap", "b.snap"], ["b.snap", "c.snap"]]);

    // A folder that is named after the helper is used where it is, by the test whose tools it holds.
    fs::rename(&first.0, &helper.0).unwrap();
    fs::remove_dir_all(&second.0).unwrap();
    let accepted = helper.files();
    run("first_caller", "a=9 b=9", &[CI]).passes();
    run("first_caller", "a=5 b=9", &[CI]).fails_with(&["maximum lowered"]);
    run(test, "b=9 c=9", &[ACCEPT]).fails_with(&["Rename the folder after the test"]);
    run(test, "c=9", &[ACCEPT]).passes();
    assert_eq!(helper.files(), accepted);
}

#[test]
#[ignore = "the test above runs it"]
fn first_caller() {
    sets().iter().for_each(|sets| shared_helper(&sets[0]));
}

#[test]
fn a_renamed_test_is_told_of_its_old_folder() {
    if let Some(sets) = sets() {
        return assert_tools_snapshot!(&sets[0]);
    }
    let test = "a_renamed_test_is_told_of_its_old_folder";
    let [new, old] = [test, "earlier_name"].map(Folder::of);
    let warning = "`behaviour__snapshots__earlier_name` is stale";
    run(test, "a=9", &[ACCEPT]).passes();
    fs::rename(&new.0, &old.0).unwrap();
    run(test, "a=5", &[CI]).fails_with(&[warning, "maximum lowered from 9 to 5"]);
    run(test, "a=9", &[LOCAL]).fails_with(&[warning, "no changes"]);
    new.accept();
    assert!(run(test, "a=9", &[CI]).passes().contains(warning));
    assert_eq!(old.names(), ["a.snap"]);
}

#[test]
fn a_version_1_baseline_passes_until_its_tool_changes() {
    if let Some(sets) = sets() {
        return assert_tools_snapshot!(&sets[0]);
    }
    let test = "a_version_1_baseline_passes_until_its_tool_changes";
    let folder = Folder::of(test);
    let tool = tools("a=9").remove(0);
    let old =
        json!({"name": "a", "description": "a", "parameters": tool.parameters(), "returns": tool.returns()});
    let old = format!("---\nsource: tests/tools.rs\nexpression: tool definition\n---\n{old:#}\n");
    fs::create_dir_all(&folder.0).unwrap();
    fs::write(folder.0.join("a.snap"), &old).unwrap();

    assert!(run(test, "a=9", &[LOCAL]).passes().contains("1 tool snapshot in an older form"));
    run(test, "a=5", &[CI]).fails_with(&["1 breaking, 0 to review, 0 compatible"]);
    assert!(folder.files().into_values().eq([old]));
    run(test, "a=9", &[("INSTA_UPDATE", "force")]).passes();
    assert!(!run(test, "a=9", &[CI]).passes().contains("older form"));
}

#[test]
#[should_panic(expected = "cannot name a set")]
fn the_name_of_a_set_is_no_path() {
    assert_tools_snapshot!("../up", tools("a=9"));
}

#[test]
#[should_panic(expected = "fortnight")]
fn a_tool_with_a_bad_option_has_no_snapshot() {
    let tool = echo("a", json!({"type": "object"})).rate_limit("1/fortnight");
    assert_tools_snapshot!([tool.definition()]);
}

#[test]
fn a_baseline_keeps_the_aliases_that_serde_does_not_list() {
    use schemars::JsonSchema;
    use serde::Deserialize;
    use tool_core::{agent_tool, tools};

    use crate::diff_types::{taking, types};
    use crate::support::registry;

    types! {
        #[serde(tag = "op")] enum Before { Open { path: String }, Stop }
        #[serde(tag = "op")] enum Aliased { Open { #[serde(alias = "path")] file: String }, Stop }
        #[serde(tag = "op")] enum After { Open { file: String }, Stop }
    }
    if let Ok(stage) = std::env::var("SETS") {
        let registry = match &*stage {
            "before" => taking!(Before),
            "aliased" => taking!(Aliased),
            _ => taking!(After),
        };
        return assert_tools_snapshot!(registry.definitions());
    }
    const TEST: &str = "a_baseline_keeps_the_aliases_that_serde_does_not_list";
    let folder = Folder::of(TEST);
    run(TEST, "before", &[ACCEPT]).passes();
    run(TEST, "aliased", &[LOCAL]).fails_with(&["`path` is renamed to `file`", "0 breaking"]);
    folder.accept();
    run(TEST, "aliased", &[CI]).passes();
    run(TEST, "after", &[CI]).fails_with(&["the alias `path` is removed\n", "1 breaking"]);
}
