//! `--server`: the commands, on the tools of a live MCP server.

use std::process;

use clap::Args;

use super::Command;
use super::output::{CommandError, CommandResult};
use crate::Registry;
use crate::json::text::{chain, code, printable};
use crate::mcp::Import;

#[derive(Debug, Args)]
pub(super) struct Live {
    /// Use this MCP server's tools in place of this program's: a URL, or a command that is split at spaces
    #[arg(long, global = true, value_name = "URL|COMMAND")]
    server: Option<String>,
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

    pub(super) async fn run(self, command: Command) -> CommandResult {
        // A review is of what the server says, hints included.
        let imported = self.import()?.trust_hints().connect().await;
        let imported = imported.map_err(|error| CommandError::Usage(chain(&error)))?;
        for tool in &imported.skipped {
            eprintln!("warning: {} is left out: {}", code(&tool.name), tool.reason);
        }
        let ended = match (imported.incomplete, Registry::builder().tools(imported.tools).build()) {
            (None, Ok(registry)) => Ok(command.run(registry).await),
            (Some(reason), _) => Err(format!("the list of tools is incomplete: {}", printable(&reason))),
            (_, Err(error)) => Err(error.to_string()),
        };
        imported.connection.close().await;
        ended.map_err(CommandError::Usage)
    }

    fn import(self) -> Result<Import, CommandError> {
        let usage = |message: &str| CommandError::Usage(message.to_owned());
        let server = self.server.unwrap_or_default();
        if server.starts_with("http://") || server.starts_with("https://") {
            let mut import = Import::url("", server);
            for header in &self.headers {
                let (name, value) =
                    header.split_once(':').ok_or_else(|| usage("write a header as `NAME: VALUE`"))?;
                import = import.header(name.trim(), value.trim());
            }
            return Ok(import);
        }
        let mut words = server.split_whitespace();
        let mut command = process::Command::new(words.next().ok_or_else(|| usage("`--server` is empty"))?);
        command.args(words);
        for name in &self.variables {
            command.env(
                name,
                std::env::var_os(name).ok_or_else(|| usage(&format!("{} is not set", code(name))))?,
            );
        }
        Ok(Import::command("", command))
    }
}
