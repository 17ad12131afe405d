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
mod review;
mod search;
#[cfg(feature = "mcp")]
mod serve;

use std::borrow::Borrow;
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{Definition, Registry};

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
struct Program<C: Subcommand> {
    #[command(subcommand)]
    command: C,
}

/// Runs the command on this process's command line: `list`, `call`, `diff`, `lint`, `search` or `serve`.
pub async fn run(registry: Registry) -> ExitCode {
    Program::<Command>::parse().command.run(registry).await
}

/// As [`run`], with only the commands that need no state: `list`, `diff`, `lint` and `search`.
pub fn review(definitions: impl IntoIterator<Item: Borrow<Definition>>) -> ExitCode {
    let definitions = definitions.into_iter().map(|tool| tool.borrow().clone()).collect();
    exit(Program::<review::Command>::parse().command.run(definitions))
}

impl Command {
    /// Runs the command.
    pub async fn run(self, registry: Registry) -> ExitCode {
        exit(match self {
            Self::Review(command) => command.run(registry.definitions()),
            Self::Call(call) => call.run(&registry).await,
            #[cfg(feature = "mcp")]
            Self::Serve(serve) => serve.run(registry).await,
        })
    }
}

/// Whether all is well, or what kept the command from running.
type Verdict = Result<bool, Box<dyn std::error::Error + Send + Sync>>;

fn exit(verdict: Verdict) -> ExitCode {
    match verdict {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// Prints `data`, in colour at a terminal. A reader that stops early, such as `head`, is no error.
fn print(data: impl Display) -> std::io::Result<()> {
    let mut stdout = anstream::stdout();
    let text = match stdout.current_choice() {
        anstream::ColorChoice::Never => return write_all(&mut std::io::stdout(), &format!("{data}\n")),
        _ => format!("{data:#}\n"),
    };
    write_all(&mut stdout, &text)
}

fn write_all(out: &mut impl Write, text: &str) -> std::io::Result<()> {
    out.write_all(text.as_bytes())
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn print_json(data: &impl serde::Serialize) -> std::io::Result<()> {
    print(serde_json::to_string_pretty(data)?)
}
