//! Times tool-core against its peers, and prints Markdown tables.

use clap::{Parser, ValueEnum};
use tool_core_benches::measure::Bench;
use tool_core_benches::suites::{
    build, dispatch, guards, import, mcp, scaling, shapes, startup, stores, turns,
};

/// Times tool-core against its peers, and prints Markdown tables.
#[derive(Parser)]
struct Program {
    /// The suites to run
    #[arg(default_values = ["dispatch", "shapes", "scaling", "guards", "mcp", "import"])]
    suites: Vec<Suite>,
    #[command(flatten)]
    bench: Bench,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// One call at three sizes, on every library
    Dispatch,
    /// The same for arguments and tools of many shapes
    Shapes,
    /// Many tools, two threads, many faults, and memory
    Scaling,
    /// Each guard on each store, batches, providers and the command line
    Guards,
    /// A keyed call on each store; it starts PostgreSQL and Redis
    Stores,
    /// Servers over stdio and HTTP; BENCH_PYTHON names an interpreter that has FastMCP
    Mcp,
    /// A call through an import, against rmcp's own client
    Import,
    /// The debug rebuild of a crate with 200 tools (minutes)
    Build,
    /// A debug build of the quickstart with all dependencies, against rmcp's (minutes)
    BuildCold,
    /// The same in release, with its size, and for an MCP server too (many minutes)
    BuildRelease,
}

fn main() -> anyhow::Result<()> {
    let Program { suites, bench } = Program::parse();
    anyhow::ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing; add --release");
    for suite in suites {
        match suite {
            Suite::Dispatch => dispatch::run(&bench),
            Suite::Shapes => shapes::run(&bench),
            Suite::Scaling => scaling::run(&bench)?,
            Suite::Guards => {
                guards::run(&bench)?;
                turns::run(&bench);
                startup::run(&bench)?;
            }
            Suite::Stores => stores::run(&bench),
            Suite::Mcp => mcp::run(&bench)?,
            Suite::Import => import::run(&bench)?,
            Suite::Build => build::rebuild::run(&bench)?,
            Suite::BuildCold => build::cold::debug(&bench)?,
            Suite::BuildRelease => build::cold::release(&bench)?,
        }
    }
    anyhow::ensure!(bench.matched.get(), "no row's name contains the filter");
    Ok(())
}
