//! GiftGenius on the command line.

mod chat;

use std::process::ExitCode;

use clap::Parser;
use giftgenius::Database;
use tool_core::Decision;
use tool_core::store::SqlStore;
use tool_core::store::sqlx::sqlite::{SqliteConnectOptions, SqlitePool};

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
    let mut builder = giftgenius::builder(Database::open(&path)?);
    if path != ":memory:" {
        // Keys and approvals then last as long as the orders that they guard.
        let shop = SqlitePool::connect_lazy_with(SqliteConnectOptions::new().filename(&path));
        builder = builder.store(SqlStore::from_sqlite_pool(&shop).await?);
    }
    Ok(match command {
        Command::Chat(chat) => {
            let registry = builder.approver(|_| async { Decision::Defer }).build()?;
            chat.run(registry, Database::open(&path)?).await
        }
        Command::Tools(command) => command.run(builder.build()?).await,
    })
}
