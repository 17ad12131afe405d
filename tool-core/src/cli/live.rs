//! `--server`: the commands, on the tools of a live MCP server.

use std::pin::pin;
use std::process;

use clap::Args;
use futures_util::future::{Either, select};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::Command;
use super::output::{CommandError, CommandResult};
use crate::Registry;
use crate::json::text::{chain, code, printable};
use crate::mcp::signal::signal;
use crate::mcp::{Import, Imported};
use crate::review::load::load_listed;

/// The exit code that shells give a program that Ctrl-C ends.
const INTERRUPTED: u8 = 130;
/// The exit code of a Rust program that panics.
const PANICKED: u8 = 101;
const MAIN_STACK_BYTES: usize = 8 << 20;

#[derive(Debug, Args)]
pub(super) struct Live {
    /// Use this MCP server's tools: a URL, or a command that is split at spaces
    #[arg(long, global = true, value_name = "URL|COMMAND")]
    server: Option<String>,
    /// One more argument for the server's command, which may hold spaces; can be repeated
    #[arg(
        long = "server-arg",
        global = true,
        requires = "server",
        allow_hyphen_values = true,
        value_name = "ARGUMENT"
    )]
    server_arguments: Vec<String>,
    /// A header for the server's URL; can be repeated
    #[arg(long = "server-header", global = true, requires = "server", value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// An environment variable to pass on to the server's command; can be repeated
    #[arg(long = "server-env", global = true, requires = "server", value_name = "NAME")]
    variables: Vec<String>,
}

impl Live {
    pub(super) fn is_wanted(&self) -> bool {
        self.server.is_some()
    }

    pub(super) async fn run(self, mut command: Command) -> CommandResult {
        let import = self.import()?.trust_hints();
        let mut called = None;
        if let Command::Call(call) = &mut command {
            let imported_name = import.tool_name(&call.name);
            called = Some(std::mem::replace(&mut call.name, imported_name));
        }
        // A child leads its own process group, so Ctrl-C does not reach it. It ends when its import does.
        let mut interrupted = pin!(signal());
        let imported = match select(&mut interrupted, pin!(import.connect())).await {
            Either::Left(_) => return Ok(INTERRUPTED.into()),
            Either::Right((imported, _)) => imported.map_err(|error| CommandError::Usage(chain(&error)))?,
        };
        let connection = imported.connection.clone();
        let ended = match command {
            // A server waits for the signal itself, and lets its calls end first.
            #[cfg(feature = "mcp")]
            Command::Serve(_) => run_on(imported, command, called).await,
            _ => match select(interrupted, pin!(run_on_thread(imported, command, called))).await {
                Either::Left(_) => Ok(INTERRUPTED.into()),
                Either::Right((ended, _)) => ended,
            },
        };
        connection.close().await;
        ended
    }

    fn import(self) -> Result<Import, CommandError> {
        let usage = |message: &str| CommandError::Usage(message.to_owned());
        let server = self.server.unwrap_or_default();
        if server.starts_with("http://") || server.starts_with("https://") {
            if !self.server_arguments.is_empty() || !self.variables.is_empty() {
                return Err(usage("`--server-arg` and `--server-env` are for a command, and this is a URL"));
            }
            let mut import = Import::url("", server);
            for header in &self.headers {
                let (name, value) =
                    header.split_once(':').ok_or_else(|| usage("write a header as `NAME: VALUE`"))?;
                import = import.header(name.trim(), value.trim());
            }
            return Ok(import);
        }
        if !self.headers.is_empty() {
            return Err(usage("`--server-header` is for a URL, and this is a command"));
        }
        let mut words = server.split_whitespace();
        let mut command = process::Command::new(words.next().ok_or_else(|| usage("`--server` is empty"))?);
        command.args(words).args(&self.server_arguments);
        for name in &self.variables {
            command.env(
                name,
                std::env::var_os(name).ok_or_else(|| usage(&format!("{} is not set", code(name))))?,
            );
        }
        Ok(Import::command("", command))
    }
}

/// A command that waits at a prompt blocks its thread, which must not be the one that hears Ctrl-C. A runtime would
/// wait for one of its own blocking threads before it ends.
async fn run_on_thread(imported: Imported, command: Command, called: Option<String>) -> CommandResult {
    let (runtime, (sender, ended)) = (Handle::current(), oneshot::channel());
    let thread = std::thread::Builder::new().stack_size(MAIN_STACK_BYTES).spawn(move || {
        // Nobody listens after Ctrl-C.
        let _ = sender.send(runtime.block_on(run_on(imported, command, called)));
    });
    thread.map_err(CommandError::cannot("start a thread"))?;
    ended.await.unwrap_or(Ok(PANICKED.into()))
}

/// `called` is the tool of a `call`, by the name that the command line gave.
async fn run_on(imported: Imported, command: Command, called: Option<String>) -> CommandResult {
    if let Some(reason) = &imported.incomplete {
        return Err(CommandError::Usage(format!("the list of tools is incomplete: {}", printable(reason))));
    }
    if let Command::Review(command) = command {
        // An import renames, repairs and skips tools, which would hide their faults and changes from a review.
        return command.run_on(|| Ok(load_listed(&imported.listed)?));
    }
    for tool in &imported.skipped {
        let left_out = format!("{} is left out: {}", code(&tool.name), tool.reason);
        match &called {
            Some(name) if *name == tool.name => return Err(CommandError::Usage(left_out)),
            Some(_) => {}
            None => eprintln!("warning: {left_out}"),
        }
    }
    let registry = Registry::builder().tools(imported.tools).build();
    Ok(command.run(registry.map_err(|error| CommandError::Usage(error.to_string()))?).await)
}
