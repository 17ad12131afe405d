//! One tool: its definition, a good call and a bad call.

use tool_core::{Context, Registry, ToolError, agent_tool, tools};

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
    for definition in registry.definitions() {
        println!("{}: {}\n{:#}", definition.name(), definition.description(), definition.parameters());
    }
    for arguments in [r#"{"cents": 9000, "people": 4}"#, r#"{"cents": 9000, "people": 0, "tipp": 5}"#] {
        let outcome = registry.call("split_bill", arguments, &Context::new()).await;
        println!("\n> {arguments}\n{}", outcome.json());
    }
    Ok(())
}
