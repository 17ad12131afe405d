//! The commands, on the fixture's tools.

use crate::servers::{fixture, soon};

struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

async fn run(arguments: &[&str], environment: &[(&str, &str)]) -> Run {
    let output = soon(fixture(arguments).envs(environment.iter().copied()).output()).await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[tokio::test]
async fn call_shows_the_arguments_that_the_question_leaves_out() {
    let Run { code, stderr, .. } =
        run(&["call", "pay", r#"{"to": "Bob", "cents": 250, "note": "for Eve"}"#], &[]).await;
    assert_eq!(code, 1);
    assert!(stderr.starts_with("Pay 250 cents to Bob?\n") && stderr.contains("for Eve"), "{stderr}");
}

#[tokio::test]
async fn call_answers_a_changed_question_but_not_for_ever() {
    let settled = run(&["call", "charge", "--yes"], &[("HIGHEST_PRICE", "3")]).await;
    assert_eq!((settled.code, settled.stdout.trim()), (0, r#"{"ok":true,"result":"charged"}"#));
    let endless = run(&["call", "charge", "--yes"], &[("HIGHEST_PRICE", "1000")]).await;
    assert!(endless.code == 1 && endless.stdout.contains("CONFIRMATION_REQUIRED"), "{}", endless.stdout);
    assert!(endless.stderr.contains("The question changed"), "{}", endless.stderr);
}

#[tokio::test]
async fn the_review_commands_refuse_a_tool_with_a_bad_option() {
    let sound = run(&["list", "--format", "json"], &[("REVIEW_WITH_RATE_LIMIT", "1/day")]).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, sound.stdout).unwrap();
    let path = file.path().to_str().unwrap();
    let unsound = [("REVIEW_WITH_RATE_LIMIT", "1/fortnight")];
    for command in [&["list"][..], &["lint"], &["search", "price"], &["diff", path]] {
        let Run { code, stdout, stderr } = run(command, &unsound).await;
        assert_eq!((code, &*stdout), (2, ""), "{command:?}");
        assert!(stderr.contains("`charge`") && stderr.contains("fortnight"), "{stderr}");
    }
    // Two files are compared without the program's own tools.
    assert_eq!(run(&["diff", path, path], &unsound).await.code, 0);
}
