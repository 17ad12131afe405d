//! Runs the quickstart, and holds the README's graded diff to the real one.

use tool_core::{agent_tool, review, tools};

#[test]
fn the_quickstart_prints_a_definition_a_good_call_and_a_bad_call() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_quickstart")).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    for part in [r#""maximum": 50"#, r#"{"ok":true,"result":2475}"#, "must be at least 1, got 0"] {
        assert!(printed.contains(part), "{printed}");
    }
}

#[test]
fn the_readme_shows_the_real_diff() {
    /// Splits a bill evenly, and gives each person's share in cents.
    #[agent_tool(name = "split_bill", read_only)]
    async fn before(cents: u32, #[arg(min = 1, max = 50)] people: u32) -> u32 {
        cents.div_ceil(people)
    }

    /// Splits a bill evenly, and gives each person's share in cents.
    #[agent_tool(name = "split_bill", read_only, timeout = "5m")]
    async fn after(cents: u32, #[arg(min = 1, max = 20)] people: u32, tip: Option<u32>) -> u32 {
        (cents + tip.unwrap_or(0)).div_ceil(people)
    }

    let graded = review::diff(&tools![before].definitions(), &tools![after].definitions()).to_string();
    let (_, rest) = include_str!("../../../README.md").split_once("```text").unwrap();
    let shown = rest.lines().skip(1).take_while(|line| *line != "```");
    assert_eq!(Vec::from_iter(shown), Vec::from_iter(graded.lines()));
}
