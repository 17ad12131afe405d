//! The official conformance suite, whole, against one server. `docs/mcp.md` says why some scenarios fail.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use crate::outside::{interop, node};
use crate::servers::{OVER_HTTP, spawn_http};

/// How the names of the scenarios that do not pass begin.
const FAILING: &[&str] =
    &["tasks-", "sep-2640-skills-", "server-sse-polling", "input-required-result-ignore-extra-params"];

pub fn suite() -> Command {
    let mut command = Command::new(node());
    command.arg(interop("node_modules/@modelcontextprotocol/conformance/dist/index.js"));
    command
}

/// Runs the suite with `arguments`. It gives each scenario's problems: a failed check, a warning, or that none passed.
pub fn run(arguments: &[&str]) -> BTreeMap<String, Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let output =
        suite().args(arguments).arg("--output-dir").arg(folder.path()).output().expect("Node is installed");
    let mut scenarios = BTreeMap::new();
    for report in std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()) {
        let checks: Vec<Value> =
            serde_json::from_slice(&std::fs::read(report.join("checks.json")).unwrap()).unwrap();
        let failed =
            checks.iter().filter(|check| check["status"] == "FAILURE" || check["status"] == "WARNING");
        let mut problems: Vec<_> =
            failed.map(|check| format!("{} {}", check["id"], check["errorMessage"])).collect();
        // Every scenario has `wire-schema-valid`, even one that skips all of its own checks.
        if checks.iter().all(|check| check["status"] != "SUCCESS" || check["id"] == "wire-schema-valid") {
            problems.push("no check passed".to_owned());
        }
        // A client that fails after its last request has passed every check.
        problems
            .extend(std::fs::read_to_string(report.join("stderr.txt")).ok().filter(|said| !said.is_empty()));
        // The folder is named `SCENARIO-TIME`, after `server-` if a server was tested.
        let name = report.file_name().unwrap().to_str().unwrap();
        scenarios.insert(name.strip_prefix("server-").unwrap_or(name).to_owned(), problems);
    }
    assert!(!scenarios.is_empty(), "{output:?}");
    scenarios
}

#[tokio::test]
#[ignore = "needs the conformance suite and Node 22"]
async fn the_conformance_suite_passes() {
    let (_server, url) = spawn_http(OVER_HTTP).await;
    let [oldest, older, newest] = crate::client::VERSIONS.map(|version| vec!["--spec-version", version]);
    for options in [vec![], oldest, older, newest] {
        let mut scenarios = run(&[&["server", "--url", &url, "--suite", "all"], &options[..]].concat());
        let total = scenarios.len();
        scenarios.retain(|_, problems| !problems.is_empty());
        println!("{options:?}: {} of {total} pass, and not {:#?}", total - scenarios.len(), scenarios.keys());
        scenarios.retain(|name, _| !FAILING.iter().any(|known| name.starts_with(known)));
        assert!(scenarios.is_empty(), "{scenarios:#?}");
        assert!(!options.is_empty() || total == 65, "{total} scenarios ran");
    }
}
