//! Runs the quickstart.

#[test]
fn the_quickstart_prints_a_definition_a_good_call_and_a_bad_call() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_quickstart")).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    for part in [r#""maximum": 50"#, r#"{"ok":true,"result":2475}"#, "must be at least 1, got 0"] {
        assert!(printed.contains(part), "{printed}");
    }
}
