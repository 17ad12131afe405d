//! The `tool-core` program, run as a CI job would run it.
#![cfg(unix)]

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

/// An MCP server that lists the tools in the file $1. A call fails if it has the word `Nobody`.
const SERVER: &str = r#"
while read -r line; do
    id=${line#*\"id\":}
    case $line in
    *'"server/discover"'*) exit 1 ;;
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) result=$(cat "$1") ;;
    *Nobody*) result='{"content":[{"type":"text","text":"No such person."}],"isError":true}' ;;
    *'"tools/call"'*) result='{"content":[{"type":"text","text":"Hello from '"$GREETER"'"}]}' ;;
    *) continue ;;
    esac
    printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$result"
done
"#;
const LIST: &str = "the tools.json";

/// A folder with the server and its list.
struct Job(TempDir);

#[derive(Debug)]
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Job {
    fn new(tools: Value) -> Self {
        let job = Self(tempfile::tempdir().unwrap());
        job.write("server.sh", SERVER);
        job.serve(tools);
        job
    }

    fn write(&self, file: &str, text: &str) {
        std::fs::write(self.0.path().join(file), text).unwrap();
    }

    fn serve(&self, tools: Value) {
        self.write(LIST, &json!({"tools": tools}).to_string());
    }

    fn run(&self, arguments: &[&str]) -> Run {
        let mut program = Command::new(env!("CARGO_BIN_EXE_tool-core"));
        let output = program.args(arguments).current_dir(&self.0).env("GREETER", "Bo").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn live(&self, arguments: &[&str]) -> Run {
        self.run(&[arguments, &["--server", "sh server.sh", "--server-arg", LIST]].concat())
    }
}

fn greet(name: &str) -> Value {
    let person = json!({"type": "string", "description": "The first name of whom to greet."});
    json!({
        "name": name,
        "description": "Greets one person by name, and gives the greeting.",
        "inputSchema": {"type": "object", "properties": {"person": person}},
    })
}

#[test]
fn a_saved_list_is_the_baseline_for_a_live_server() {
    let job = Job::new(json!([greet("people.greet")]));
    let saved = job.live(&["list", "--format", "json"]);
    assert_eq!((saved.code, &*saved.stderr), (0, ""));
    job.write("baseline.json", &saved.stdout);
    for baseline in ["baseline.json", LIST] {
        let same = job.live(&["diff", baseline]);
        assert!(same.code == 0 && same.stdout.contains("no changes"), "{same:?}");
    }

    job.serve(json!([greet("people.greet"), greet("pets.greet")]));
    let added = job.live(&["diff", "baseline.json"]);
    assert!(added.code == 0 && added.stdout.contains("pets.greet"), "{added:?}");

    // An import would give this tool the same name as before.
    job.serve(json!([greet("people_greet")]));
    let renamed = job.live(&["diff", "baseline.json"]);
    assert!(renamed.code == 1 && renamed.stdout.contains("people.greet"), "{renamed:?}");
    assert_eq!(job.run(&["diff", "baseline.json", LIST]).stdout, renamed.stdout);
}

#[test]
fn a_server_and_a_file_of_its_list_read_alike() {
    let job = Job::new(json!([greet("greet")]));
    assert_eq!(job.live(&["lint"]).code, 0);
    let broken =
        json!({"name": "count", "inputSchema": {"type": "object", "properties": {"n": {"type": "whole"}}}});
    job.serve(json!([greet("greet"), broken, {"name": "odd", "inputSchema": 7}]));
    let formats = ["json", "markdown", "mcp", "openai-chat", "anthropic", "gemini"];
    let lists = formats.map(|format| (vec!["list", "--format", format], 0));
    for (command, code) in lists.into_iter().chain([(vec!["list"], 0), (vec!["lint"], 1)]) {
        let (live, file) = (job.live(&command), job.run(&[&command[..], &[LIST]].concat()));
        assert!(live.code == code && live.stdout.contains("count"), "{command:?}: {live:?}");
        assert_eq!((live.code, live.stdout), (file.code, file.stdout));
    }
}

#[test]
fn a_call_prints_its_result_and_exits_1_if_it_failed() {
    let job = Job::new(json!([greet("people.greet"), greet("people_greet")]));
    let greeted = job.live(&["call", "people.greet", r#"{"person": "Ann"}"#, "--server-env", "GREETER"]);
    assert!(greeted.code == 0 && greeted.stdout.contains("Hello from Bo"), "{greeted:?}");
    assert!(job.live(&["call", "people.greet"]).stdout.contains("Hello from \""));
    for (arguments, said) in
        [(r#"{"person": "Nobody"}"#, "No such person."), (r#"{"persn": "Ann"}"#, "VALIDATION_ERROR")]
    {
        let failed = job.live(&["call", "people.greet", arguments]);
        assert!(failed.code == 1 && failed.stdout.contains(said), "{failed:?}");
    }
    // The first tool has this name in the import, and must not run in place of the second.
    let taken = job.live(&["call", "people_greet"]);
    assert!(taken.code == 2 && taken.stderr.contains("another tool has this name"), "{taken:?}");
}

#[test]
fn a_missing_or_repeated_name_exits_2_from_a_server_and_from_a_file() {
    let other = |name: &str| json!({"name": name, "inputSchema": {}});
    for (second, said) in [(other(""), "tool 2: it has no name"), (other("greet"), "two tools named `greet`")]
    {
        let job = Job::new(json!([greet("greet"), second]));
        for run in [job.live(&["lint"]), job.run(&["lint", LIST])] {
            assert!(run.code == 2 && run.stderr.contains(said), "{run:?}");
        }
    }
}

#[test]
fn a_tool_that_comes_to_need_a_task_is_a_breaking_change() {
    let with_tasks = |support: &str| {
        let mut tool = greet("greet");
        tool["execution"] = json!({"taskSupport": support});
        json!([tool])
    };
    let job = Job::new(with_tasks("optional"));
    job.write("plain.json", &json!([greet("greet")]).to_string());
    assert!(job.live(&["diff", "plain.json"]).stdout.contains("no changes"));
    job.serve(with_tasks("required"));
    let broken = job.live(&["diff", "plain.json"]);
    assert!(broken.code == 1 && broken.stdout.contains("only be called as a task"), "{broken:?}");
    for format in ["json", "mcp"] {
        job.write("saved.json", &job.live(&["list", "--format", format]).stdout);
        assert_eq!(job.live(&["diff", "saved.json"]).code, 0, "{format}");
        assert_eq!(job.run(&["diff", "saved.json", "plain.json"]).code, 0, "{format}");
    }
}

#[test]
fn json_output_has_no_character_that_steers_a_terminal() {
    let description = "Grüßt \u{9b}2J \u{202e}\u{e0041}\t\\";
    let job = Job::new(json!([{"name": "greet", "description": description, "inputSchema": {}}]));
    let listed = job.live(&["list", "--format", "json"]).stdout;
    assert!(listed.contains("Grüßt") && !listed.contains(['\u{9b}', '\u{202e}', '\u{e0041}']), "{listed:?}");
    assert_eq!(serde_json::from_str::<Value>(&listed).unwrap()[0]["description"], description);
}

/// Fails unless `is_done` within a minute.
fn wait_until(mut is_done: impl FnMut() -> bool) {
    let beginning = Instant::now();
    while !is_done() {
        assert!(beginning.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn ctrl_c_ends_the_program_and_its_child() {
    let succeeds = |line: &str| Command::new("sh").args(["-c", line]).output().unwrap().status.success();
    // The first server never answers. The second outlives its input, while the program waits for its own.
    let noting_pid = SERVER.replace("result=$(cat", "echo $$ >pid; result=$(cat");
    for server in ["echo $$ >pid".to_owned(), noting_pid] {
        let job = Job::new(json!([greet("greet")]));
        job.write("server.sh", &format!("{server}\nexec sleep 100"));
        let mut program = Command::new(env!("CARGO_BIN_EXE_tool-core"));
        program.args(["call", "greet", "-", "--server", "sh server.sh", "--server-arg", LIST]);
        let mut program = program.current_dir(&job.0).stdin(Stdio::piped()).spawn().unwrap();
        let _open_input = program.stdin.take();
        let pid = || std::fs::read_to_string(job.0.path().join("pid")).unwrap_or_default().trim().to_owned();
        wait_until(|| !pid().is_empty());
        std::thread::sleep(Duration::from_millis(300));
        assert!(succeeds(&format!("kill -INT {}", program.id())));
        wait_until(|| program.try_wait().unwrap().is_some());
        assert_eq!(program.wait().unwrap().code(), Some(130));
        // A process that has ended stays a zombie where nothing reaps orphans.
        wait_until(|| !succeeds(&format!("kill -0 {0} && ! grep -q zombie /proc/{0}/status", pid())));
    }
}

#[test]
fn wrong_use_exits_2_and_prints_no_data() {
    let job = Job::new(json!([greet("greet")]));
    for (arguments, said) in [
        (&["list"][..], "--server"),
        (&["lint"], "--server"),
        (&["diff", LIST], "--server"),
        (&["call", "greet"], "--server"),
        (&["lint", "missing.json"], "missing.json"),
        (&["list", "--server", "./no-such-server"], "could not be started"),
        (&["list", "--server", "sh server.sh", "--server-header", "A: b"], "is for a URL"),
        (&[], "Usage"),
    ] {
        let run = job.run(arguments);
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.contains(said),
            "{arguments:?}: {run:?}"
        );
    }
    assert_eq!(job.run(&["--version"]).stdout.trim(), concat!("tool-core ", env!("CARGO_PKG_VERSION")));
}
