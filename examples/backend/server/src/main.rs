//! A support chat. It prints a link for each tenant.

mod chat;
mod feed;
mod model;
mod routes;
mod script;

use std::collections::HashMap;
use std::fs::File;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context as _;
use backend_orders::Tenant;
use clap::Parser;
use tokio::net::TcpListener;
use tool_core::store::SqlStore;
use tool_core::store::sqlx::{self, SqlitePool};
use tool_core::{Context, Decision, Registry};

use chat::Chat;
use model::{Model, ModelOptions};

/// Serves a support chat, on a scripted model unless --provider names a real one
#[derive(Parser)]
struct Options {
    /// The address to serve on
    #[arg(long, default_value = "127.0.0.1:3000")]
    listen: SocketAddr,
    /// The SQLite file with the chats, the approvals and the orders
    #[arg(long, default_value = "backend.db")]
    database: PathBuf,
    /// The customers, each of whom gets a link
    #[arg(long, value_delimiter = ',', default_value = "ann,bob")]
    tenants: Vec<String>,
    #[command(flatten)]
    model: ModelOptions,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let model = Model::new(options.model)?;
    let listener = TcpListener::bind(options.listen).await.context("cannot listen")?;

    // A chat's lock is in this process, so a second server would overwrite its saves.
    let lock = File::create(options.database.with_added_extension("lock")).context("cannot make the lock")?;
    lock.try_lock().context("another server is using this database")?;
    let url = format!("sqlite://{}", options.database.display());
    let store = SqlStore::connect(&url).await?;
    let database = SqlitePool::connect(&url).await?;
    sqlx::raw_sql(include_str!("tables.sql")).execute(&database).await?;

    let registry = Registry::builder()
        .tools(backend_orders::tools())
        .state(database.clone())
        .store(store)
        .approver(|_| async { Decision::Defer })
        .build()?;

    let mut chats_by_token = HashMap::new();
    for name in options.tenants {
        let token = token_of(&name, &database).await?;
        if chats_by_token.contains_key(&token) {
            anyhow::bail!("the tenant {name:?} is named twice");
        }
        let tenant = Tenant(name.clone());
        backend_orders::set_up(&database, &tenant).await?;
        // Approvals, keys and rate limits belong to the principal, so it must be unique across tenants.
        let view = registry.view(&Context::new().principal(&name).with(tenant.clone()));
        let chat = Chat::open(tenant, view, model.clone(), database.clone()).await?;
        println!("{name}: http://{}/#{token}", listener.local_addr()?);
        chats_by_token.insert(token, chat);
    }
    Ok(axum::serve(listener, routes::router(chats_by_token)).await?)
}

/// A random token that lasts across restarts. It stands in for your own sign-in.
async fn token_of(tenant: &str, database: &SqlitePool) -> sqlx::Result<String> {
    let insert = "INSERT OR IGNORE INTO tokens VALUES (?, hex(randomblob(16)))";
    sqlx::query(insert).bind(tenant).execute(database).await?;
    sqlx::query_scalar("SELECT token FROM tokens WHERE tenant = ?").bind(tenant).fetch_one(database).await
}
