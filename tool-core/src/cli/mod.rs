//! Commands for your own binary.
//!
//! Data goes to stdout and all else to stderr. The exit code is 0 if all is well, 1 for a failed call, a
//! breaking change or a lint error, and 2 for wrong use or an unreadable file.
//!
//! ```no_run
//! # use tool_core::{Registry, tools};
//! #[tokio::main]
//! async fn main() -> std::process::ExitCode {
//!     let registry = Registry::builder().tools(tools![]).build().expect("the tools are sound");
//!     tool_core::cli::run(registry).await
//! }
//! ```

mod call;
mod list;
#[cfg(feature = "mcp-client")]
mod live;
mod output;
mod review;
mod search;
#[cfg(feature = "mcp")]
mod serve;

use std::borrow::Borrow;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{Definition, Registry};
use output::exit;

/// Every command of [`run`], to flatten into a clap parser that has commands of its own.
#[derive(Debug, Subcommand)]
#[non_exhaustive]
pub enum Command {
    #[command(flatten)]
    #[doc(hidden)]
    Review(review::Command),
    /// Call a tool and print its result
    #[doc(hidden)]
    Call(call::Call),
    /// Serve the tools over MCP
    #[cfg(feature = "mcp")]
    #[doc(hidden)]
    Serve(serve::Serve),
}

#[derive(Parser)]
#[command(about = "Lists, calls and reviews this program's agent tools", long_about = None)]
struct ReviewProgram {
    #[command(subcommand)]
    command: review::Command,
}

#[derive(Parser)]
#[command(about = "Lists, calls and reviews this program's agent tools", long_about = None)]
struct FullProgram {
    #[command(subcommand)]
    command: Command,
    #[cfg(feature = "mcp-client")]
    #[command(flatten)]
    live: live::Live,
}

#[cfg(feature = "mcp-client")]
#[derive(Parser)]
#[command(name = "tool-core", version, long_about = None)]
#[command(about = "Lists, calls and reviews the tools of an MCP server, or those in a file")]
struct StandaloneProgram {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    live: live::Live,
}

impl FullProgram {
    /// Gives the command to `on_own_tools`, unless the command line names a live server.
    async fn run<F: Future<Output = ExitCode>>(self, on_own_tools: impl FnOnce(Command) -> F) -> ExitCode {
        #[cfg(feature = "mcp-client")]
        if self.live.is_wanted() {
            return exit(self.live.run(self.command).await);
        }
        on_own_tools(self.command).await
    }
}

/// Runs the command on this process's command line: `list`, `call`, `diff`, `lint`, `search` or `serve`.
pub async fn run(registry: Registry) -> ExitCode {
    FullProgram::parse().run(|command| command.run(registry)).await
}

/// As [`run`], with the server that `serve` starts: one that has a name, or [an rmcp handler](crate::mcp::Server::with).
///
/// The command line says who calls. `call` reaches only the registry's tools.
#[cfg(feature = "mcp")]
pub async fn run_server(server: crate::mcp::Server) -> ExitCode {
    let on_own_tools = |command| async move {
        match command {
            Command::Serve(serve) => exit(serve.run(server).await),
            Command::Review(command) => {
                let listed = server.definitions().await.map_err(std::io::Error::other);
                let listed = listed.map_err(output::CommandError::cannot("list the handler's tools"));
                exit(listed.and_then(|definitions| command.run(definitions)))
            }
            call @ Command::Call(_) => call.run(server.registry()).await,
        }
    };
    FullProgram::parse().run(on_own_tools).await
}

/// As [`run`], for a program with no tools of its own, such as `tool-core`. Each command needs `--server` or a file.
#[cfg(feature = "mcp-client")]
pub async fn run_standalone() -> ExitCode {
    let StandaloneProgram { command, live } = StandaloneProgram::parse();
    let usage = |message: &str| output::CommandError::Usage(message.to_owned());
    exit(match command {
        command if live.is_wanted() => live.run(command).await,
        Command::Review(command) => {
            command.run_on(|| Err(usage("the tools are missing: name a server with `--server`, or a file")))
        }
        _ => Err(usage("name a server with `--server`")),
    })
}

/// As [`run`], with only the commands that need no state: `list`, `diff`, `lint` and `search`.
pub fn review(definitions: impl IntoIterator<Item: Borrow<Definition>>) -> ExitCode {
    let definitions = definitions.into_iter().map(|tool| tool.borrow().clone()).collect();
    exit(ReviewProgram::parse().command.run(definitions))
}

impl Command {
    /// Runs the command.
    pub async fn run(self, registry: Registry) -> ExitCode {
        exit(match self {
            Self::Review(command) => command.run(registry.definitions()),
            Self::Call(call) => call.run(&registry).await,
            #[cfg(feature = "mcp")]
            Self::Serve(serve) => serve.run(crate::mcp::Server::new(registry)).await,
        })
    }
}
