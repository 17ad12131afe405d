//! tool-core's command line and MCP server, with `BENCH_TOOLS` of the shop's tools.

use std::process::ExitCode;

use tool_core_benches::measure::RUNTIME;
use tool_core_benches::workloads::catalog;

fn main() -> ExitCode {
    match std::env::var("BENCH_TOOLS").map_or(2, |count| count.parse().expect("BENCH_TOOLS is a number")) {
        // The floor for start-up.
        0 => ExitCode::SUCCESS,
        count => RUNTIME.block_on(tool_core::cli::run(catalog::registry(catalog::shop(count)))),
    }
}
