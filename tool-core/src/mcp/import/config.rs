//! The `mcpServers` file that most MCP hosts read.

use std::collections::BTreeMap;
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use super::error::Failure;
use super::{Import, ImportError, Imported};

#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
}

impl Import {
    /// Connects to all the servers of an `mcpServers` file at once, given its text. Each one's name is its prefix, and
    /// `adjust` sets its options. A server that fails costs only its own place in the list, which is in order of name.
    ///
    /// The file names programs to run, so it must be one that you trust.
    ///
    /// ```no_run
    /// # async fn import() -> Result<(), Box<dyn std::error::Error>> {
    /// let file = std::fs::read_to_string(".mcp.json")?;
    /// let mut builder = tool_core::Registry::builder();
    /// for imported in tool_core::mcp::Import::connect_all(&file, |import| import).await? {
    ///     builder = builder.tools(imported?.tools);
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn connect_all(
        file: &str,
        adjust: impl Fn(Self) -> Self,
    ) -> Result<Vec<Result<Imported, ImportError>>, ImportError> {
        let file: File = serde_json::from_str(file.trim_start_matches('\u{feff}')).map_err(|error| {
            ImportError { prefix: "mcpServers".to_owned(), failure: Failure::Config(error) }
        })?;
        let enabled = file.servers.into_iter().filter(|(_, entry)| entry["disabled"] != true);
        let connecting = enabled.map(|(name, entry)| {
            let import =
                import(&name, entry).map(&adjust).map_err(|failure| ImportError { prefix: name, failure });
            async { import?.connect().await }
        });
        Ok(futures_util::future::join_all(connecting).await)
    }
}

fn import(name: &str, entry: Value) -> Result<Import, Failure> {
    // serde's own error quotes the value, which may hold a token.
    let expected =
        "`args` must be a list of strings, `env` and `headers` objects of strings, and the rest strings";
    let entry = Entry::deserialize(entry).map_err(|_| Failure::Config(serde::de::Error::custom(expected)))?;
    let prefix = super::remote::portable(name);
    match (entry.command, entry.url) {
        (Some(program), None) => {
            let mut command = Command::new(expand(&program)?);
            for argument in &entry.args {
                command.arg(expand(argument)?);
            }
            for (name, value) in &entry.env {
                command.env(name, expand(value)?);
            }
            if let Some(folder) = &entry.cwd {
                command.current_dir(expand(folder)?);
            }
            Ok(Import::command(prefix, command))
        }
        (None, Some(url)) if entry.transport.as_deref() != Some("sse") => {
            let mut import = Import::url(prefix, expand(&url)?);
            for (name, value) in &entry.headers {
                import = import.header(name, expand(value)?);
            }
            Ok(import)
        }
        _ => Err(Failure::NoTarget),
    }
}

/// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}` from our environment.
fn expand(mut text: &str) -> Result<String, Failure> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((variable, after)) = rest.split_once('}')
    {
        let (name, default) = match variable.split_once(":-") {
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (variable, None),
        };
        let name = name.strip_prefix("env:").unwrap_or(name);
        expanded += before;
        expanded +=
            &std::env::var(name).ok().or(default).ok_or_else(|| Failure::Variable(name.to_owned()))?;
        text = after;
    }
    Ok(expanded + text)
}
