//! The MCP server that the tests start.
//!
//! It has tool-core's command line, and these commands besides: `mixed` and `mixed-http` serve the tools as part of
//! an rmcp handler, `slow` hosts slow tools and takes one request at a time, `foreign` plays somebody else's server,
//! `plain-calls` serves a few tools with no hosted handler, and `client URL` imports a server and calls its tools.

mod client;
mod conformance;
mod hosted;
mod mixed;

use std::process::ExitCode;

use tool_core::mcp::{Limits, Server};
use tool_core::{Context, Progress, agent_tool, tools};
use tool_core_tests::{foreign, plain_calls, repricing, served, slow};

/// Ends the server in the middle of this call.
#[agent_tool]
async fn die() {
    std::process::exit(1)
}

/// As `die`, with the hint that it is safe to repeat.
#[agent_tool(idempotent)]
async fn die_idempotently() {
    std::process::exit(1)
}

/// Reports that it has begun, and never returns.
#[agent_tool(timeout = "none")]
fn stuck(#[context] context: &Context) {
    context.report(Progress::new(0));
    loop {
        std::thread::park();
    }
}

/// Gives back a number that a float cannot hold.
#[agent_tool(read_only)]
async fn wide(number: u128) -> u128 {
    number
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut builder =
        served::builder().tools(conformance::tools()).tools(tools![die, die_idempotently, stuck, wide]);
    if let Ok(bytes) = std::env::var("MAX_INPUT") {
        builder = builder.max_input(bytes.parse()?);
    }
    if let Ok(price) = std::env::var("HIGHEST_PRICE") {
        builder = builder.tool(repricing::charge(price.parse()?));
    }
    if let Ok(limit) = std::env::var("REVIEW_WITH_RATE_LIMIT") {
        return Ok(tool_core::cli::review([repricing::charge(1).rate_limit(limit.as_str()).definition()]));
    }
    let server = Server::new(builder.build()?);
    conformance::SERVER.get_or_init(|| server.clone());
    match std::env::args().nth(1).as_deref() {
        Some("mixed") => server.serve_stdio_with(mixed::Mixed(server.clone())).await?,
        Some("mixed-http") => {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
            eprintln!("Serving MCP at http://{}/mcp", listener.local_addr()?);
            server
                .http_with(mixed::Mixed(server.clone()))
                .serve_until(listener, std::future::pending())
                .await?;
        }
        Some("slow") => {
            server.with(slow::Slow).limits(Limits { requests: 1, ..Limits::default() }).serve_stdio().await?
        }
        Some("plain-calls") => Server::new(plain_calls::builder().build()?).serve_stdio().await?,
        Some("client") => client::run(&std::env::args().nth(2).ok_or("the URL is missing")?).await?,
        Some("foreign") => {
            for line in std::io::stdin().lines() {
                foreign::answer(&serde_json::from_str(&line?)?).inspect(|response| println!("{response}"));
            }
        }
        _ => return Ok(tool_core::cli::run_server(server.with(hosted::Hosted)).await),
    }
    Ok(ExitCode::SUCCESS)
}
