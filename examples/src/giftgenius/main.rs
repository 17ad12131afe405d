//! GiftGenius on the command line.

use std::process::ExitCode;

use giftgenius::Database;

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let path = std::env::var_os("GIFTGENIUS_DB").unwrap_or_else(|| ":memory:".into());
    let registry = giftgenius::builder(Database::open(path)?).build()?;
    Ok(tool_core::cli::run(registry).await)
}
