//! insta reads its settings from the environment, so each run of the macro is a process of its own.

use std::path::PathBuf;

use serde_json::json;

use crate::support::echo;

#[test]
fn review_loop() {
    if let Ok(tools) = std::env::var("SNAPSHOT_TOOLS") {
        let tool = |spec: &str| {
            let (name, maximum) = spec.split_once('=').unwrap();
            echo(
                name,
                json!({"properties": {"n": {"type": "integer", "maximum": maximum.parse::<u8>().unwrap()}}}),
            )
            .description(name)
        };
        return tool_core::assert_tools_snapshot!(
            tools.split(' ').map(tool).collect::<tool_core::Tools>().definitions()
        );
    }

    let folder =
        PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/snapshots/behaviour__snapshots__review_loop");
    let _ = std::fs::remove_dir_all(&folder);
    let run = |tools: &str, variable: (&str, &str)| {
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "snapshots::review_loop"])
            .env_clear()
            .envs([
                ("SNAPSHOT_TOOLS", tools),
                ("INSTA_WORKSPACE_ROOT", concat!(env!("CARGO_MANIFEST_DIR"), "/..")),
                variable,
            ])
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    let files = || {
        let mut names: Vec<_> = folder
            .read_dir()
            .into_iter()
            .flatten()
            .map(|file| file.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    };
    // What `cargo insta accept` does.
    let accept = || {
        for pending in files().iter().filter_map(|name| name.strip_suffix(".new")) {
            std::fs::rename(folder.join(format!("{pending}.new")), folder.join(pending)).unwrap();
        }
    };
    let (ci, local) = (("CI", "true"), ("LOCAL", ""));

    assert!(!run("a=9 b=9 c=9", ci).0 && files().is_empty(), "a missing baseline must fail");
    assert!(!run("a=9 b=9 c=9", local).0);
    accept();
    assert!(run("c=9 b=9 a=9", ci).0);

    let (passed, report) = run("a=5 b=9 d=9", local);
    assert!(!passed);
    for part in [
        "3 tool snapshots to review: `a`, `d` and `c`",
        "a: `n`: maximum lowered from 9 to 5",
        "c: tool removed",
        "d: tool added",
    ] {
        assert!(report.contains(part), "{report}");
    }
    accept();
    assert_eq!(tool_core::review::load(&folder).unwrap().len(), 3);
    assert!(run("a=5 b=9 d=9", ci).0 && run("a=5 b=9 d=9", local).0);
    assert_eq!(files(), ["a.snap", "b.snap", "d.snap"]);
    assert!(!run("a=5 b=9", ci).0, "a removed tool must fail");
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
#[should_panic(expected = "fortnight")]
fn a_tool_with_a_bad_option_has_no_snapshot() {
    let tool = echo("a", json!({"type": "object"})).rate_limit("1/fortnight");
    tool_core::assert_tools_snapshot!([tool.definition()]);
}
