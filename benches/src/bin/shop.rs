//! tool-core's command line and MCP server, with `BENCH_TOOLS` of the shop's tools.

use std::process::ExitCode;

use tool_core::{Context, Tool};
use tool_core_benches::process::run_server;
use tool_core_benches::workloads::catalog;

fn main() -> ExitCode {
    match std::env::var("BENCH_TOOLS").map_or(2, |count| count.parse().expect("BENCH_TOOLS is a number")) {
        // The floor for start-up.
        0 => ExitCode::SUCCESS,
        count => run_server(tool_core::cli::run(catalog::registry(catalog::shop(count).map(of_kind)))),
    }
}

/// The shop's tools only read, and do without their context, unless `BENCH_KIND` says otherwise.
fn of_kind(tool: Tool) -> Tool {
    match std::env::var("BENCH_KIND").as_deref() {
        Ok("write") => tool.edit_options(|options| options.read_only = false),
        Ok("context") => tool.requires::<Context>(),
        _ => tool,
    }
}
