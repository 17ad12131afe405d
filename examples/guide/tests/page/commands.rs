//! Runs the commands whose output the page shows.

#[expect(dead_code, reason = "other tests use the rest")]
#[path = "../../../../tests/interop/llama/server.rs"]
mod llama;
#[expect(dead_code, reason = "other tests use the rest")]
#[path = "../../../tests/giftgenius/model_server.rs"]
mod model_server;

use std::io::{Seek, Write};
use std::process::Command;

use model_server::Reply;
use serde_json::json;

/// A command on the page, and the lines below it.
struct Shown {
    /// What follows `cargo run -q --bin`.
    command: &'static str,
    output: Vec<&'static str>,
}

fn shown(binary: &str) -> Vec<Shown> {
    let mut all: Vec<Shown> = Vec::new();
    for line in crate::blocks().filter(|block| block.language == "console").flat_map(|block| block.lines) {
        match line.strip_prefix("$ cargo run -q --bin ") {
            Some(command) => all.push(Shown { command, output: Vec::new() }),
            None => all.last_mut().unwrap().output.push(line),
        }
    }
    all.retain(|shown| shown.command.starts_with(binary));
    assert!(!all.is_empty(), "the page does not run {binary}");
    all
}

/// Runs `command` with `typed` as its input, and gives the lines that it prints.
fn run(command: &str, typed: &str) -> Vec<String> {
    let (binary, arguments) = command.split_once(" -- ").unwrap();
    let path = match binary {
        "tools" => env!("CARGO_BIN_EXE_tools"),
        "client" => env!("CARGO_BIN_EXE_client"),
        "chat" => env!("CARGO_BIN_EXE_chat"),
        other => panic!("there is no binary {other}"),
    };
    let words = words(arguments).into_iter().map(|word| match word {
        "target/debug/tools" => env!("CARGO_BIN_EXE_tools"),
        word => word,
    });
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(typed.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let output = Command::new(path).args(words).stdin(input).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

/// Splits at spaces, except between single quotes.
fn words(arguments: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for (position, part) in arguments.split('\'').enumerate() {
        let is_quoted = position % 2 == 1;
        if is_quoted { words.push(part) } else { words.extend(part.split_whitespace()) }
    }
    words
}

/// Runs the page's agent on the model at `url`.
fn chat(url: &str, typed: &str) -> Vec<String> {
    let command = shown("chat")[0].command;
    let (before, after) = command.split_once("http://localhost:8080").unwrap();
    run(&format!("{before}{url}{after}"), typed)
}

fn scripted_model() -> (String, std::sync::mpsc::Receiver<model_server::Request>) {
    model_server::serve(vec![
        Reply::Calls("find_gifts", json!({"budget": 30})),
        Reply::Calls("order_gift", json!({"name": "teapot"})),
        Reply::Says("I have ordered the teapot, for $24."),
    ])
}

#[test]
fn the_command_line_prints_what_is_shown() {
    for shown in shown("tools") {
        assert_eq!(run(shown.command, ""), shown.output, "{}", shown.command);
    }
}

#[test]
fn the_mcp_client_prints_what_is_shown() {
    for shown in shown("client") {
        assert_eq!(run(shown.command, ""), shown.output);
    }
}

#[test]
fn the_agent_prints_what_is_shown() {
    let (url, requests) = scripted_model();
    assert_eq!(chat(&url, "y\n"), shown("chat")[0].output);
    assert_eq!(requests.try_iter().last().unwrap().result()["result"], "Ordered a teapot for $24.");
}

#[test]
fn the_agent_orders_nothing_without_a_yes() {
    for typed in ["n\n", ""] {
        let (url, requests) = scripted_model();
        chat(&url, typed);
        assert_eq!(requests.try_iter().last().unwrap().result()["error"]["code"], "DECLINED");
    }
}

#[test]
#[ignore = "needs llama.cpp"]
fn the_agent_runs_a_call_from_llama() {
    let llama = llama::Llama::start();
    let printed = chat(&llama.url(), "y\n");
    // The tests' model is too small to choose well, so any call that gets an outcome will do.
    assert!(printed.iter().any(|line| line.starts_with(r#"<- {"ok":"#)), "{printed:#?}");
    assert_eq!(llama.complaints(), [""; 0]);
}
