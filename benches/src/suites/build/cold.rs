//! Builds of a one-tool program with all its dependencies, against the same on rmcp.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::package::{Cost, Package};
use crate::measure::{Bench, Times, order};
use crate::process::{ROOT, Running, await_line, output, target_dir};
use crate::table::{Table, bytes, time, times};

const QUICKSTART: &str = include_str!("../../../../examples/quickstart/main.rs");
const RMCP_TOOL: &str = include_str!("programs/rmcp_tool.rs");

/// A session in which a client makes the quickstart's good call.
const SESSION: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"split_bill","arguments":{"cents":9000,"people":4}}}
"#;
/// The result of that call.
const SHARE: &str = "2475";

#[derive(Clone, Copy, PartialEq)]
enum Profile {
    Debug,
    Release,
}

#[derive(Clone, Copy, PartialEq)]
enum Program {
    Quickstart,
    Server,
}

#[derive(Clone, Copy, PartialEq)]
enum Library {
    /// tool-core without its default features.
    Lean,
    Default,
    /// With its default features, which are those that its macros need.
    Rmcp,
}

pub fn debug(bench: &Bench) -> Result<()> {
    let note =
        "The CPU time of a debug build of the quickstart and all its dependencies. Nothing is downloaded.";
    let mut table = table("Cold build", note);
    compare(bench, &mut table, Program::Quickstart, Profile::Debug)
}

pub fn release(bench: &Bench) -> Result<()> {
    let note =
        "The CPU time of one release build of a program and all its dependencies, and its stripped size.";
    let mut table = table("Release build", note);
    compare(bench, &mut table, Program::Quickstart, Profile::Release)?;
    compare(bench, &mut table, Program::Server, Profile::Release)
}

fn table(title: &str, note: &str) -> Table {
    Table::new(title, note, &["Build", "tool-core", "rmcp", "Ratio"])
}

/// Adds the rows of one program. One build of rmcp's serves them all.
fn compare(bench: &Bench, table: &mut Table, program: Program, profile: Profile) -> Result<()> {
    let row = |library: Library| format!("{}, {}", program.name(), library.name());
    let mut libraries = vec![Library::Lean, Library::Default];
    libraries.retain(|library| bench.wants(&row(*library)));
    if libraries.is_empty() {
        return Ok(());
    }
    libraries.push(Library::Rmcp);

    let mut cpu = Times { names: libraries.iter().copied().map(row).collect(), rounds: Vec::new() };
    let mut sizes = vec![0; libraries.len()];
    let rounds = if bench.quick || profile == Profile::Release { 1 } else { 3 };
    for round in 0..rounds {
        let mut seconds = vec![0.0; libraries.len()];
        for at in order(round, libraries.len()) {
            eprintln!("Building: {}.", cpu.names[at]);
            let built = build(program, libraries[at], profile)?;
            (seconds[at], sizes[at]) = (built.cpu, built.size);
        }
        cpu.rounds.push(seconds);
    }

    let (rmcp, rmcp_size) = (row(Library::Rmcp), sizes[libraries.len() - 1]);
    for (ours, size) in cpu.names.iter().zip(sizes).filter(|(name, _)| **name != rmcp) {
        let cells = [time(cpu.seconds(ours)), time(cpu.seconds(&rmcp)), times(cpu.ratio(ours, &rmcp))];
        table.row(&format!("{ours}, CPU"), cells);
        if profile == Profile::Release {
            let cells = [bytes(size), bytes(rmcp_size), times(size as f64 / rmcp_size as f64)];
            table.row(&format!("{ours}, size"), cells);
        }
    }
    Ok(())
}

struct Built {
    cpu: f64,
    size: usize,
}

/// Builds in an empty target directory, and checks that the program works.
fn build(program: Program, library: Library, profile: Profile) -> Result<Built> {
    let name = format!("{} {}", program.name(), library.name()).to_lowercase().replace(' ', "_");
    let source = program.source(library);
    let package = Package::generate(name, &program.dependencies(library), &[("main.rs", &source)])?;
    let target = tempfile::tempdir_in(target_dir()?)?;
    let mut command = package.build(target.path());
    command.args((profile == Profile::Release).then_some("--release"));
    let cpu = Cost::of(&mut command)?.cpu;

    let folder = if profile == Profile::Release { "release" } else { "debug" };
    let binary = target.path().join(folder).join(&package.name);
    program.check(&binary)?;
    Ok(Built { cpu, size: fs::metadata(binary)?.len() as usize })
}

impl Library {
    fn name(self) -> &'static str {
        match self {
            Self::Lean => "no default features",
            Self::Default => "with default features",
            Self::Rmcp => "rmcp",
        }
    }
}

impl Program {
    fn name(self) -> &'static str {
        match self {
            Self::Quickstart => "quickstart",
            Self::Server => "MCP server",
        }
    }

    fn source(self, library: Library) -> String {
        match (self, library) {
            (Self::Quickstart, Library::Rmcp) => {
                [RMCP_TOOL, include_str!("programs/rmcp_quickstart.rs")].join("\n")
            }
            (Self::Server, Library::Rmcp) => [RMCP_TOOL, include_str!("programs/rmcp_server.rs")].join("\n"),
            (Self::Quickstart, _) => QUICKSTART.to_owned(),
            (Self::Server, _) => include_str!("programs/server.rs").to_owned(),
        }
    }

    fn dependencies(self, library: Library) -> String {
        let features =
            |for_server: &'static str| Vec::from_iter((self == Self::Server).then_some(for_server));
        let own = if library == Library::Rmcp {
            format!(
                "rmcp = {{ version = \"=3.17.1\", features = {:?} }}\n\
                schemars = \"1\"\nserde = {{ version = \"1\", features = [\"derive\"] }}\nserde_json = \"1\"",
                features("transport-io")
            )
        } else {
            let (path, has_defaults) = (format!("{ROOT}/../tool-core"), library == Library::Default);
            format!(
                "tool-core = {{ path = {path:?}, default-features = {has_defaults}, features = {:?} }}",
                features("mcp")
            )
        };
        own + "\ntokio = { version = \"1\", features = [\"macros\", \"rt-multi-thread\"] }"
    }

    fn check(self, binary: &Path) -> Result<()> {
        if self == Self::Quickstart {
            let printed = output(&mut Command::new(binary))?;
            ensure!(printed.contains(SHARE), "{} printed no result:\n{printed}", binary.display());
            return Ok(());
        }
        let mut server = Running::start(Command::new(binary).stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        server.0.stdin.as_mut().context("it has no stdin")?.write_all(SESSION.as_bytes())?;
        let answer = await_line(server.0.stdout.take().context("it has no stdout")?, r#""id":2"#)?;
        ensure!(answer.contains(SHARE), "{} answered {answer}", binary.display());
        Ok(())
    }
}
