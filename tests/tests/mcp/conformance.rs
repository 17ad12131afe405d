//! The official conformance suite. `docs/mcp.md` says why the other scenarios are left out.

use std::process::Command;

use serde_json::Value;

use crate::client::{NEWEST, OLDER, OLDEST, VERSIONS};
use crate::outside::{interop, node};
use crate::servers::{OVER_HTTP, spawn_http};

const SCENARIOS: &[(&str, &[&str])] = &[
    ("server-initialize", &[OLDEST, OLDER]),
    ("server-session-lifecycle", &[OLDEST, OLDER]),
    ("server-stateless", &[NEWEST]),
    ("ping", &[OLDEST, OLDER]),
    ("tools-list", &VERSIONS),
    ("tools-call-simple-text", &VERSIONS),
    ("tools-call-image", &VERSIONS),
    ("tools-call-audio", &VERSIONS),
    ("tools-call-embedded-resource", &VERSIONS),
    ("tools-call-mixed-content", &VERSIONS),
    ("tools-call-error", &VERSIONS),
    ("tools-call-with-progress", &VERSIONS),
    ("json-schema-2020-12", &[OLDER, NEWEST]),
    ("server-sse-multiple-streams", &[OLDER, NEWEST]),
    ("dns-rebinding-protection", &[OLDER, NEWEST]),
    ("caching", &[NEWEST]),
    ("http-header-validation", &[NEWEST]),
    ("http-custom-header-server-validation", &[NEWEST]),
    ("input-required-result-request-state", &[NEWEST]),
    ("input-required-result-missing-input-response", &[NEWEST]),
    ("input-required-result-result-type", &[NEWEST]),
    ("input-required-result-unsupported-methods", &[NEWEST]),
    ("input-required-result-tampered-state", &[NEWEST]),
    ("input-required-result-validate-input", &[NEWEST]),
];

/// The only checks that may be skipped: they need resources, or a list that changes.
const INAPPLICABLE: &[&str] = &[
    "sep-2549-resources-read-caching-hints",
    "sep-2575-server-honors-notification-filter",
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
    "sep-2575-server-sends-subscription-ack",
    "sep-2575-server-sends-tools-list-changed-on-subscription",
    "sep-2575-server-tags-subscription-id",
];

/// These also need what only a handler of one's own has: prompts, resources, or a tool that demands sampling.
const ON_MIXED_SERVER: &[&str] = &["caching", "server-stateless"];

/// The checks of one scenario.
fn run(url: &str, scenario: &str, version: &str) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(node());
    command.arg(interop("node_modules/@modelcontextprotocol/conformance/dist/index.js"));
    command.args(["server", "--url", url, "--scenario", scenario, "--spec-version", version, "--output-dir"]);
    let output = command.arg(folder.path()).output().expect("Node is installed");
    let report = std::fs::read_dir(folder.path()).unwrap().next();
    let report = report.unwrap_or_else(|| panic!("{scenario} did not run on {version}: {output:?}")).unwrap();
    serde_json::from_slice(&std::fs::read(report.path().join("checks.json")).unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "needs the conformance suite and Node 22"]
async fn the_conformance_suite_passes() {
    let ((_plain, plain), (_mixed, mixed)) = (spawn_http(OVER_HTTP).await, spawn_http(&["mixed-http"]).await);
    let (mut passed, mut problems) = (0, Vec::new());
    for (scenario, versions) in SCENARIOS {
        for version in *versions {
            let checks =
                run(if ON_MIXED_SERVER.contains(scenario) { &mixed } else { &plain }, scenario, version);
            let passed_before = passed;
            for check in checks {
                match (check["status"].as_str().unwrap(), check["id"].as_str().unwrap()) {
                    ("SUCCESS", _) => passed += 1,
                    ("INFO", _) => {}
                    ("SKIPPED", id) if INAPPLICABLE.contains(&id) => {}
                    (status, id) => problems
                        .push(format!("{scenario} {version} {id}: {status} {}", check["errorMessage"])),
                }
            }
            assert!(passed > passed_before, "{scenario} passed no check on {version}: {problems:#?}");
        }
    }
    println!("{passed} checks passed");
    assert!(problems.is_empty(), "{problems:#?}");
}
