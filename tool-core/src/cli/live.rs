//! `--server`: the commands, on the tools of a live MCP server.

use std::collections::HashSet;
use std::process;

use clap::Args;
use serde_json::Value;

use super::Command;
use super::output::{CommandError, CommandResult};
use crate::json::text::{chain, code, printable};
use crate::mcp::{Import, Imported};
use crate::{Definition, Registry};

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
        let imported = import.connect().await.map_err(|error| CommandError::Usage(chain(&error)))?;
        let connection = imported.connection.clone();
        let ended = run_on(imported, command, called).await;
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

/// `called` is the tool of a `call`, by the name that the command line gave.
async fn run_on(imported: Imported, command: Command, called: Option<String>) -> CommandResult {
    if let Some(reason) = &imported.incomplete {
        return Err(CommandError::Usage(format!("the list of tools is incomplete: {}", printable(reason))));
    }
    if let Command::Review(command) = command {
        // An import renames, repairs and skips tools, which would hide their faults and changes from a review.
        return command.run_on(|| Ok(as_listed(&imported.listed)));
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

/// The tools as a file of the server's list would give them, but for those that a review cannot tell apart.
fn as_listed(entries: &[Value]) -> Vec<Definition> {
    let (mut tools, mut names) = (Vec::new(), HashSet::new());
    for tool in entries.iter().map(Definition::from_mcp) {
        if tool.name().is_empty() {
            eprintln!("warning: a tool without a name is left out");
        } else if !names.insert(tool.name().to_owned()) {
            eprintln!("warning: a second tool named {} is left out", code(tool.name()));
        } else {
            tools.push(tool);
        }
    }
    tools
}
