//! Another server's tools, as our own.

mod error;
mod remote;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ClientRequest, CustomRequest, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use serde_json::{Value, json};

use crate::Tools;
use crate::json;
use crate::json::text::printable;
pub use error::ImportError;
use error::{Failure, RemoteError};

type Client = RunningService<RoleClient, ()>;

/// Connects to an MCP server, so that its tools can join a registry and get its validation, guards and exports.
///
/// The connection, and a child process, last as long as any of the tools does.
///
/// ```no_run
/// # async fn import() -> Result<(), Box<dyn std::error::Error>> {
/// use tool_core::{Registry, mcp::Import};
///
/// let mut command = std::process::Command::new("python");
/// command.arg("files_server.py");
/// let imported = Import::command("files", command).connect().await?;
/// let registry = Registry::builder()
///     .tools(imported.tools)
///     .configure("files_delete", |tool| tool.confirm("Delete {path}?"))
///     .build()?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Import {
    prefix: String,
    target: Target,
    headers: Vec<(String, String)>,
    trusts_hints: bool,
    timeout: Duration,
}

enum Target {
    Command(Box<std::process::Command>),
    Url(String),
}

/// What an [`Import`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The usable tools, each named with the prefix and an underscore first.
    pub tools: Tools,
    /// The others.
    pub skipped: Vec<Skipped>,
}

/// A tool that could not be imported.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// Its name on the other server.
    pub name: String,
    /// Why.
    pub reason: String,
}

impl Import {
    /// A server that `command` starts and that speaks over stdio. It inherits the environment unless
    /// `command` clears it.
    pub fn command(prefix: impl Into<String>, command: impl Into<Box<std::process::Command>>) -> Self {
        Self::new(prefix.into(), Target::Command(command.into()))
    }

    /// A server at a Streamable HTTP URL.
    pub fn url(prefix: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(prefix.into(), Target::Url(url.into()))
    }

    fn new(prefix: String, target: Target) -> Self {
        Self { prefix, target, headers: Vec::new(), trusts_hints: false, timeout: Duration::from_secs(60) }
    }

    /// Sends a header, such as `Authorization`, with every HTTP request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Believes the server's read-only, idempotent and closed-world hints. Otherwise each tool counts as mutating.
    pub fn trust_hints(self) -> Self {
        Self { trusts_hints: true, ..self }
    }

    /// Sets how long connecting and listing may take. The default is 60 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Connects, and lists every page of tools.
    pub async fn connect(self) -> Result<Imported, ImportError> {
        let Self { prefix, target, headers, trusts_hints, timeout } = self;
        let listing = async {
            let client = Arc::new(target.connect(&headers).await?);
            Ok((list(&client).await?, client))
        };
        let listing = tokio::time::timeout(timeout, listing).await.unwrap_or(Err(Failure::Timeout));
        let (listed, client) = listing.map_err(|failure| ImportError { prefix: prefix.clone(), failure })?;

        let (mut tools, mut skipped, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        for listed in &listed {
            match remote::tool(listed, &prefix, trusts_hints, Arc::clone(&client)) {
                Ok(tool) if names.insert(tool.definition().name().to_owned()) => tools.push(tool),
                unusable => {
                    let reason =
                        printable(&unusable.err().unwrap_or_else(|| "another tool has this name".to_owned()));
                    let name = listed["name"].as_str().unwrap_or_default().to_owned();
                    tracing::warn!(prefix, name, reason, "a tool was not imported");
                    skipped.push(Skipped { name, reason });
                }
            }
        }
        Ok(Imported { tools: tools.into_iter().collect(), skipped })
    }
}

impl Target {
    async fn connect(self, headers: &[(String, String)]) -> Result<Client, Failure> {
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: None,
        };
        let connected = match self {
            Self::Command(command) => {
                let mut command = tokio::process::Command::from(*command);
                command.kill_on_drop(true);
                ().serve_with_lifecycle(TokioChildProcess::new(command).map_err(Failure::Spawn)?, lifecycle)
                    .await
            }
            Self::Url(url) => {
                let headers = secret_headers(headers).map_err(Failure::Header)?;
                let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
                ().serve_with_lifecycle(StreamableHttpClientTransport::from_config(config), lifecycle).await
            }
        };
        connected.map_err(|error| Failure::Connect(RemoteError::new(&error)))
    }
}

fn secret_headers(
    headers: &[(String, String)],
) -> Result<HashMap<http::HeaderName, http::HeaderValue>, http::Error> {
    let mut all = HashMap::new();
    for (name, value) in headers {
        let mut value = http::HeaderValue::from_str(value)?;
        value.set_sensitive(true);
        all.insert(name.parse()?, value);
    }
    Ok(all)
}

/// Every tool, as JSON: read as rmcp's types, one malformed tool would fail its whole page.
async fn list(client: &Client) -> Result<Vec<Value>, Failure> {
    let (mut tools, mut cursors, mut parameters) = (Vec::new(), HashSet::new(), json!({}));
    loop {
        let request = ClientRequest::CustomRequest(CustomRequest::new("tools/list", Some(parameters)));
        let page =
            client.send_request(request).await.map_err(|error| Failure::List(RemoteError::new(&error)))?;
        let mut page = json!(page);
        if !page["tools"].is_array() {
            return Err(Failure::NoTools);
        }
        tools.extend(json::take_list(&mut page, "tools"));
        let Some(cursor) = page["nextCursor"].as_str() else { return Ok(tools) };
        if !cursors.insert(cursor.to_owned()) || tools.len() > 100_000 {
            return Err(Failure::EndlessPages);
        }
        parameters = json!({"cursor": cursor});
    }
}

// The URL and the headers may hold secrets.
impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}
