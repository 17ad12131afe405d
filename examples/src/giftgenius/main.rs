//! GiftGenius on the command line.

mod chat;

use std::process::ExitCode;

use clap::Parser;
use giftgenius::Database;
use tool_core::Decision;

#[derive(Parser)]
#[command(name = "giftgenius", about = "A gift shop's assistant and its tools", long_about = None)]
enum Command {
    /// Talk to a model that uses the shop's tools
    Chat(chat::Chat),
    #[command(flatten)]
    Tools(tool_core::cli::Command),
}

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let command = Command::parse();
    let path = std::env::var_os("GIFTGENIUS_DB").unwrap_or_else(|| ":memory:".into());
    let builder = giftgenius::builder(Database::open(path)?);
    Ok(match command {
        Command::Chat(chat) => chat.run(builder.approver(|_| async { Decision::Defer }).build()?).await,
        Command::Tools(command) => command.run(builder.build()?).await,
    })
}
