//! Without the feature `validator`, a tool is checked in full or does not build.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::num::NonZeroI8;

use tool_core::serde_json::json;
use tool_core::{Context, Registry, Tool, agent_tool, tools};

/// Counts what it is given.
#[agent_tool]
async fn count(
    unsigned: Option<BTreeMap<u8, bool>>,
    signed: Option<BTreeMap<i8, bool>>,
    pairs: Option<BTreeSet<(u8, char)>>,
    units: Option<Vec<()>>,
    results: Option<Vec<Result<u8, String>>>,
) -> usize {
    unsigned.iter().flatten().count()
        + signed.iter().flatten().count()
        + pairs.iter().flatten().count()
        + units.iter().flatten().count()
        + results.iter().flatten().count()
}

/// Has a pattern.
#[agent_tool]
async fn patterned(#[arg(pattern = "^a+$")] _text: String) {}

/// Has a format.
#[agent_tool]
async fn formatted(_address: Ipv4Addr) {}

/// Has a step.
#[agent_tool]
async fn stepped(#[arg(multiple_of = 5)] _number: u8) {}

/// Has a `not`.
#[agent_tool]
async fn negated(_number: NonZeroI8) {}

#[tokio::test]
async fn plain_rust_types_are_checked() {
    let registry = Registry::builder().tools(tools![count]).build().unwrap();
    let call = async |arguments: &str| registry.call("count", arguments, &Context::new()).await;
    let good = r#"{"unsigned": {"7": true}, "signed": {"-7": true}, "pairs": [[1, "a"], [1, "b"]],
        "units": [null], "results": [{"Ok": 1}]}"#;
    assert_eq!(call(good).await.json(), r#"{"ok":true,"result":6}"#);
    for (bad, reason) in [
        (r#"{"unsigned": {"-7": true}}"#, "keys must match"),
        (r#"{"signed": {"-": true}}"#, "keys must match"),
        (r#"{"signed": {"٧": true}}"#, "keys must match"),
        (r#"{"pairs": [[1, "a"], [1.0, "\u0061"]]}"#, "must not repeat"),
        (r#"{"units": [1]}"#, "must be null"),
    ] {
        let outcome = call(bad).await;
        assert!(outcome.json().contains(reason), "{bad}: {outcome}");
    }
}

#[test]
fn a_tool_that_needs_a_validator_fails_the_build_with_the_name_of_the_feature() {
    let dynamic = Tool::dynamic("echo", "Echoes.", json!({}), |arguments, _| async { Ok(arguments) });
    for tool in tools![patterned, formatted, stepped, negated].into_iter().chain([dynamic]) {
        let error = Registry::builder().tool(tool).build().unwrap_err();
        assert_eq!(error.problems().len(), 1, "{error}");
        assert!(error.to_string().contains("feature `validator`"), "{error}");
    }
}

#[test]
fn a_format_is_published_as_it_is_with_a_validator() {
    /// Gives an address.
    #[agent_tool]
    async fn address() -> Ipv4Addr {
        Ipv4Addr::LOCALHOST
    }
    let registry = Registry::builder().tools(tools![address]).build().unwrap();
    let returns = registry.definition("address").unwrap().returns();
    assert_eq!(returns["oneOf"][0]["properties"]["result"], json!({"type": "string", "format": "ipv4"}));
}

#[test]
fn the_quickstart_runs() {
    let run =
        std::process::Command::new(env!("CARGO_BIN_EXE_quickstart-without-validator")).output().unwrap();
    let printed = String::from_utf8(run.stdout).unwrap();
    assert!(run.status.success() && printed.contains(r#""ok":true"#), "{printed}");
    assert!(printed.contains("VALIDATION_ERROR"), "{printed}");
}
