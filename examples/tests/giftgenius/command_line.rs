use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub(crate) struct Run {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub(crate) fn giftgenius(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_giftgenius"));
    command.args(arguments).env_clear();
    command
}

pub(crate) fn run_with_input(mut command: Command, input: &str) -> Run {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A program that fails early does not read its input.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub(crate) fn run(arguments: &[&str]) -> Run {
    run_with_input(giftgenius(arguments), "")
}

#[test]
fn schemas() {
    tool_core::assert_tools_snapshot!(giftgenius::tools().definitions());
}

#[test]
fn list_shows_every_tool_in_each_format() {
    let table = run(&["list"]).stdout;
    assert!(
        table.starts_with("NAME ") && table.contains("\nsuggest_gifts ") && table.contains(" tokens\n"),
        "{table}"
    );
    assert_eq!(run(&["list", "--format", "json"]).json(), json!(giftgenius::tools().definitions()));
    assert_eq!(run(&["list", "--format", "mcp"]).json()[0]["annotations"]["readOnlyHint"], true);
    let markdown = run(&["list", "--format", "markdown"]).stdout;
    assert!(
        markdown.contains(
            r#"| `budget` | yes | `{"type":"number","minimum":1}` | The most to spend, in US dollars. |"#
        ),
        "{markdown}"
    );
}

#[test]
fn call_prints_the_result_and_exits_1_on_failure() {
    let found =
        run_with_input(giftgenius(&["call", "get_gift_details", "-"]), "\u{feff}{\"gift_id\": 2}\r\n");
    assert_eq!((found.code, &found.json()["name"]), (0, &json!("Pocket chess set")));
    let invalid = run(&["call", "get_gift_details"]);
    assert_eq!((invalid.code, &invalid.json()["error"]["code"]), (1, &json!("VALIDATION_ERROR")));
    assert_eq!(run(&["call"]).code, 2);
}

#[test]
fn diff_exits_1_on_a_breaking_change_and_2_on_a_bad_file() {
    let unchanged = run(&["diff", "tests/snapshots"]);
    assert_eq!((unchanged.code, &*unchanged.stdout), (0, "no changes\n"));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.json");
    let path = path.to_str().unwrap();
    let mut old = json!(giftgenius::tools().definitions());
    old[0]["parameters"]["properties"]["limit"]["maximum"] = json!(100);
    std::fs::write(path, old.to_string()).unwrap();
    let broken = run(&["diff", path, "--format", "json"]);
    let change = json!({
        "tool": "suggest_gifts", "path": "limit", "severity": "breaking",
        "message": "`limit`: maximum lowered from 100 to 10", "example": {"budget": 1, "limit": 11},
    });
    assert_eq!((broken.code, broken.json()), (1, json!({"changes": [change]})));
    assert!(!run(&["diff", path]).stdout.contains('\u{1b}'));
    assert_eq!(run(&["diff", "tests/snapshots", path, "--format", "markdown"]).code, 0);

    std::fs::write(path, &old.to_string()[..50]).unwrap();
    for command in ["diff", "lint"] {
        let unreadable = run(&[command, path]);
        assert!(
            unreadable.code == 2
                && unreadable.stdout.is_empty()
                && unreadable.stderr.contains("old.json: it is cut off")
        );
    }
}

#[test]
fn giftgenius_is_clean_and_a_finding_can_be_allowed() {
    let clean = run(&["lint", "--format", "json"]);
    assert_eq!((clean.code, clean.json()), (0, json!({"findings": []})));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools.json");
    let path = path.to_str().unwrap();
    let mut tools = json!(giftgenius::tools().definitions());
    tools[0]["name"] = json!("gifts.suggest");
    std::fs::write(path, tools.to_string()).unwrap();
    let found = run(&["lint", path, "--format", "json"]);
    assert_eq!(found.code, 1);
    let exemption = format!("gifts.suggest:{}", found.json()["findings"][0]["rule"].as_str().unwrap());
    assert_eq!(run(&["lint", path, "--allow", &exemption]).code, 0);
    assert_eq!(run(&["lint", path, "--allow", "gifts.suggest:no-such-rule"]).code, 2);
}
