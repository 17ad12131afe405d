//! Whole MCP servers, each in its own process, behind the same client.

mod client;
mod cpu;

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use crate::libraries::{parse, unwrap_envelope};
use crate::measure::{Bench, Runner};
use crate::process::{ROOT, sibling};
use crate::table::{Table, bytes, time, times};
use crate::workloads::shop;
use client::{Client, NEWEST, OLDER, Request, Transport};

const TOOLS: usize = 20;

/// The fewest requests between two readings of a server's CPU time.
const CPU_SAMPLE: u64 = 8;

struct Setup {
    label: &'static str,
    transport: Transport,
    version: &'static str,
    /// What tool-core's tools are, as `BENCH_KIND` tells the shop. rmcp treats them all alike.
    kind: &'static str,
    /// As `BENCH_RUNTIME` tells both servers.
    runtime: &'static str,
}

const STDIO: Setup = Setup {
    label: "stdio",
    transport: Transport::Stdio,
    version: OLDER,
    kind: "read",
    runtime: "one thread",
};
const SESSION: Setup = Setup { label: "HTTP session", transport: Transport::Http, ..STDIO };
const STATELESS: Setup = Setup { label: "HTTP stateless", transport: Transport::StatelessHttp, ..STDIO };

const SETUPS: &[Setup] = &[
    STDIO,
    Setup { label: "stdio on threads", runtime: "threads", ..STDIO },
    Setup { label: "stdio 2026", version: NEWEST, ..STDIO },
    Setup { label: "stdio with context", kind: "context", ..STDIO },
    SESSION,
    Setup { label: "HTTP session of writes", kind: "write", ..SESSION },
    STATELESS,
    Setup { label: "HTTP stateless on threads", runtime: "threads", ..STATELESS },
    Setup { label: "HTTP stateless with context", kind: "context", ..STATELESS },
    Setup { label: "HTTP 2026", version: NEWEST, ..SESSION },
];

pub fn run(bench: &Bench) -> Result<()> {
    let note = format!(
        "Time for one request to a server with {TOOLS} tools. Each result comes as text and as structured content. \
        rmcp checks no constraint."
    );
    let header = [
        "Request",
        "tool-core",
        "rmcp",
        "FastMCP",
        "Speed-up on rmcp",
        "On FastMCP",
        "Reply",
        "rmcp's reply",
    ];
    let mut table = Table::new("MCP", &note, &header);
    let mut cpu_table = Table::new(
        "MCP, the server's CPU time",
        "For the same requests, in user space and in the kernel. It is measured on Linux only.",
        &["Request", "tool-core", "rmcp", "Speed-up on rmcp"],
    );
    let call = |name: &str, arguments: Value| json!({"name": name, "arguments": arguments});
    let requests = [
        ("call, 100 B", "tools/call", call("search_products", shop::search()), 1),
        ("call, 2 KB", "tools/call", call("quote_order", shop::order(shop::MEDIUM)), 1),
        ("call, 90 KB", "tools/call", call("quote_order", shop::order(shop::LARGE)), 1),
        ("call, 32 in flight", "tools/call", call("search_products", shop::search()), 32),
        ("list", "tools/list", json!({}), 1),
    ];
    for setup in SETUPS {
        let mut clients = Vec::new();
        for (label, method, params, in_flight) in &requests {
            let row = &format!("{}, {label}", setup.label);
            // A list is the same for every kind of tool.
            let is_repeat = *method == "tools/list" && setup.kind != "read";
            if (*in_flight > 1 && setup.transport != Transport::Stdio) || is_repeat || !bench.wants(row) {
                continue;
            }
            if clients.is_empty() {
                clients = start(setup)?;
            }
            let request = &Request::new(setup.version, method, params.clone());
            if cpu::is_available() && bench.repeat.is_none() {
                let runners =
                    clients.iter_mut().filter(|(name, _)| *name != "fastmcp").map(|(name, client)| {
                        let run = move |count| {
                            let work = |client: &mut Client| {
                                (0..count).try_for_each(|_| client.exchange(request, *in_flight))
                            };
                            client.server_time(work).unwrap()
                        };
                        Runner::self_timed(*name, run).per(*in_flight).at_least(CPU_SAMPLE)
                    });
                if let Some(race) = bench.race(row, runners.collect()) {
                    let [ours, theirs] = ["tool-core", "rmcp"].map(|name| time(race.seconds(name)));
                    cpu_table.row(row, [ours, theirs, times(race.ratio("rmcp", "tool-core"))]);
                }
            }
            let (mut answers, mut sizes, mut runners) = (Vec::new(), Vec::new(), Vec::new());
            for (name, client) in &mut clients {
                let (result, size) = client.result(request)?;
                answers.push(essence(name, result));
                assert!(answers.last() == answers.first(), "`{row}`: {name} disagrees with tool-core");
                sizes.push(bytes(size));
                let work = async move || client.exchange(request, *in_flight).unwrap();
                runners.push(Runner::new(*name, work).per(*in_flight));
            }
            let Some(race) = bench.race(row, runners) else { continue };
            let or_dash = |name, cell: &dyn Fn() -> String| if race.has(name) { cell() } else { "-".into() };
            let seconds =
                ["tool-core", "rmcp", "fastmcp"].map(|name| or_dash(name, &|| time(race.seconds(name))));
            let leads =
                ["rmcp", "fastmcp"].map(|name| or_dash(name, &|| times(race.ratio(name, "tool-core"))));
            table.row(row, seconds.into_iter().chain(leads).chain(sizes.into_iter().take(2)));
        }
    }
    Ok(())
}

fn start(setup: &Setup) -> Result<Vec<(&'static str, Client)>> {
    let mut servers =
        vec![("tool-core", Command::new(sibling("shop")?)), ("rmcp", Command::new(sibling("shop-rmcp")?))];
    if let Some(python) = std::env::var_os("BENCH_PYTHON")
        .filter(|_| setup.version == OLDER && setup.kind == "read" && setup.runtime != "threads")
    {
        let mut server = Command::new(python);
        server.arg(Path::new(ROOT).join("shop_fastmcp.py")).env("FASTMCP_CHECK_FOR_UPDATES", "off");
        servers.push(("fastmcp", server));
    }
    let start = |(name, mut server): (&'static str, Command)| {
        server.arg("serve").env("BENCH_TOOLS", TOOLS.to_string()).env("BENCH_KIND", setup.kind);
        server.env("BENCH_RUNTIME", setup.runtime);
        Ok((name, Client::start(server, setup.transport, setup.version)?))
    };
    servers.into_iter().map(start).collect()
}

/// What every server must agree on: a call's result, or the names of the tools.
fn essence(server: &str, mut result: Value) -> Value {
    if let Some(tools) = result["tools"].as_array() {
        let mut names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str()).collect();
        names.sort_unstable();
        return json!(names);
    }
    let structured = result["structuredContent"].take();
    assert!(parse(result["content"][0]["text"].as_str().unwrap()) == structured, "{server} gave {result}");
    if server == "tool-core" { unwrap_envelope(structured) } else { structured }
}
