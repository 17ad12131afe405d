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

#[tokio::test]
async fn diff_reads_shared_tools_once_and_reports_stale_folders() {
    let environment = [("REVIEW_WITH_RATE_LIMIT", "1/day")];
    let listed = run(&["list", "--format", "json"], &environment).await.stdout;
    let package = tempfile::tempdir().unwrap();
    let write = |file: &str, text: &str| {
        let file = package.path().join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    };
    let lock = |folder: &str, tools: &str| {
        for tool in serde_json::from_str::<Vec<serde_json::Value>>(tools).unwrap() {
            let file = format!("tests/snapshots/{folder}/{}.snap", tool["name"].as_str().unwrap());
            write(&file, &format!("---\nexpression: tool definition\n---\n{tool:#}\n"));
        }
    };
    let snapshots = package.path().join("tests/snapshots");
    let diff =
        async || run(&["diff", snapshots.to_str().unwrap(), "--format", "markdown"], &environment).await;
    write("Cargo.toml", "[package]\nname = \"my-shop\"");
    write("src/lib.rs", "mod tests { fn all__tools() {} }");
    write("tests/tools.rs", "// Once fn renamed.\nfn schemas() {}");
    for folder in
        ["tools__schemas", "tools__schemas@admin", "tools__schemas__case_1", "my_shop__tests__all__tools"]
    {
        lock(folder, &listed);
    }
    let shared = diff().await;
    assert_eq!((shared.code, &*shared.stdout, &*shared.stderr), (0, "**Tool changes:** no changes\n", ""));

    let earlier = run(&["list", "--format", "json"], &[("REVIEW_WITH_RATE_LIMIT", "9/day")]).await.stdout;
    lock("tools__renamed", &earlier);
    lock("moved__schemas", r#"[{"name": "long_gone", "parameters": {"type": "object"}}]"#);
    let stale = diff().await;
    assert!(stale.code == 0 && stale.stdout.contains("no changes"), "{}", stale.stdout);
    for report in [stale.stdout, stale.stderr] {
        assert!(report.contains("`tools__renamed` is stale") && report.contains("`moved__schemas` is stale"));
    }
    assert!(tool_core::review::load(&snapshots).unwrap().iter().all(|tool| tool.name() != "long_gone"));

    // Without the source, no folder is known to be stale.
    std::fs::remove_file(package.path().join("Cargo.toml")).unwrap();
    let unsure = diff().await;
    assert!(unsure.code == 1 && unsure.stdout.contains("1 breaking, 0 to review"), "{}", unsure.stdout);
    assert!(unsure.stderr.contains("differs in `tools__renamed`"), "{}", unsure.stderr);
}

#[tokio::test]
async fn the_commands_take_a_live_server() {
    let foreign = format!("{} foreign", crate::servers::FIXTURE);
    let listed = run(&["list", "--format", "json", "--server", &foreign], &[]).await;
    assert!(listed.stdout.contains(r#""math.double""#) && listed.stdout.contains("bad_schema"));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, listed.stdout).unwrap();
    let saved = file.path().to_str().unwrap();
    assert_eq!(run(&["diff", saved, "--server", &foreign], &[]).await.code, 0);
    assert!(run(&["lint", "--server", &foreign], &[]).await.stdout.contains("math.double"));

    let url =
        crate::servers::start(crate::servers::server().http().authenticate(crate::servers::bearer)).await;
    let as_ann = ["--server", &url, "--server-header", "Authorization: Bearer ann"];
    assert!(run(&[&["call", "whoami"], &as_ann[..]].concat(), &[]).await.stdout.contains("ann"));
    assert_eq!(run(&[&["diff", saved], &as_ann[..]].concat(), &[]).await.code, 1);
    let refused = run(&["list", "--server", &url], &[]).await;
    assert!(refused.code == 2 && refused.stderr.contains("401"), "{}", refused.stderr);
}
