//! The quickstart's tool, as an MCP server on stdio.

use tool_core::mcp::Server;
use tool_core::{Registry, ToolError, agent_tool, tools};

/// Splits a bill evenly, and gives each person's share in cents.
#[agent_tool(read_only)]
async fn split_bill(
    /// The total, in cents.
    cents: u32,
    /// How many people share it.
    #[arg(min = 1, max = 50)]
    people: u32,
    /// The tip, in percent.
    #[arg(default = 10, max = 100)]
    tip: u32,
) -> Result<u64, ToolError> {
    Ok((u64::from(cents) * u64::from(100 + tip)).div_ceil(u64::from(100 * people)))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let registry = Registry::builder().tools(tools![split_bill]).build()?;
    Server::new(registry).serve_stdio().await?;
    Ok(())
}
