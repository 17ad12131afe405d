//! Times tool-core against its peers, and prints Markdown tables.

use clap::{Parser, ValueEnum};
use tool_core_benches::measure::Bench;
use tool_core_benches::suites;

/// Times tool-core against its peers, and prints Markdown tables.
#[derive(Parser)]
struct Program {
    /// The suites to run
    #[arg(default_values = ["dispatch"])]
    suites: Vec<Suite>,
    #[command(flatten)]
    bench: Bench,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// One call at three sizes, on every library
    Dispatch,
}

fn main() -> anyhow::Result<()> {
    let Program { suites, bench } = Program::parse();
    anyhow::ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing; add --release");
    for suite in suites {
        match suite {
            Suite::Dispatch => suites::dispatch::run(&bench),
        }
    }
    anyhow::ensure!(bench.matched.get(), "no row's name contains the filter");
    Ok(())
}
