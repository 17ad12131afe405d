//! The client scenarios of the official conformance suite, on an import.

use crate::conformance::{run, suite};
use crate::servers::FIXTURE;

/// How the names of the scenarios that are not for a tools client begin. `docs/mcp-import.md` says why.
const NOT_APPLICABLE: &[&str] = &["auth/", "sep-2640-"];

#[test]
#[ignore = "needs the conformance suite and Node 22"]
fn the_client_scenarios_pass() {
    let listed = String::from_utf8(suite().args(["list", "--client"]).output().unwrap().stdout).unwrap();
    // A line reads `  - NAME [VERSION,VERSION]`.
    let mut scenarios: Vec<_> = listed
        .lines()
        .filter_map(|line| line.strip_prefix("  - ")?.strip_suffix(']')?.split_once(" ["))
        .collect();
    assert_eq!(scenarios.len(), 48, "{listed}");
    scenarios.retain(|(name, _)| !NOT_APPLICABLE.iter().any(|start| name.starts_with(start)));
    assert_eq!(scenarios.len(), 11, "{listed}");

    // One at a time, since `--suite` starts them all at once and stalls its own servers.
    let client = format!("{FIXTURE} client");
    for (name, versions) in scenarios {
        for version in versions.split(',') {
            let problems =
                run(&["client", "--command", &client, "--scenario", name, "--spec-version", version]);
            assert!(problems.values().all(Vec::is_empty), "{version}: {problems:#?}");
        }
    }
}
