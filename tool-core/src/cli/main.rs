//! The `tool-core` program, which lists, calls and reviews the tools of any MCP server.

fn main() -> std::io::Result<std::process::ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(tool_core::cli::run_standalone()))
}
