//! Another server's tools, as our own.
//!
//! An [`Import`] makes a `link::Link`, which keeps one `session::Session` open, over the `pipes` of a `child` or over
//! `http`. Both read each `message` in the same way. `listing` reads the server's tools, `remote` makes each one a
//! `Tool` with a `schema` that is fit to check calls against, and `call` sends its calls and reads their `result`.

mod body;
mod call;
mod child;
mod config;
mod connection;
mod discovery;
mod error;
mod http;
mod link;
mod listing;
mod message;
mod pipes;
mod remote;
mod result;
mod schema;
mod session;
mod watch;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{ElicitRequestParams, ElicitResult};

use crate::{Context, Definition, Tools};
pub use connection::{Connection, Update};
pub use error::ImportError;
use link::Link;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type TokenSource = dyn Fn(Option<String>) -> BoxFuture<'static, Result<String, BoxError>> + Send + Sync;
type Answerer = dyn Fn(Question) -> BoxFuture<'static, ElicitResult> + Send + Sync;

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
    target: Target,
    settings: Settings,
}

enum Target {
    Command(Box<std::process::Command>),
    Url(String),
}

struct Settings {
    prefix: String,
    headers: Vec<(String, String)>,
    token_source: Option<Arc<TokenSource>>,
    answerer: Option<Arc<Answerer>>,
    pinned: Option<Vec<Definition>>,
    trusts_hints: bool,
    keeps_objects_open: bool,
    inherits_environment: bool,
    timeout: Duration,
}

impl Settings {
    fn name_start(&self) -> String {
        if self.prefix.is_empty() { String::new() } else { format!("{}_", self.prefix) }
    }
}

/// What an [`Import`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The usable tools, each named with the prefix and an underscore first, unless the prefix is empty.
    pub tools: Tools,
    /// The others.
    pub skipped: Vec<Skipped>,
    /// Every tool as the server lists it, usable or not. [`Definition::from_mcp`] reads one for a review.
    pub listed: Vec<serde_json::Value>,
    /// Why the list may be incomplete, if it may: a later page failed, or the pages did not end.
    pub incomplete: Option<String>,
    /// Follows the server's list, and closes the connection. The tools work without it.
    pub connection: Connection,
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

/// What a server asks of the person, as [`Import::on_question`] gets it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Question {
    /// The server's message and form.
    pub request: ElicitRequestParams,
    /// The context of the call that it is about. Before protocol version 2026-07-28, a server does not say which.
    pub context: Option<Context>,
}

impl Import {
    /// A server that `command` starts and that speaks over stdio. Its environment has what `command` sets, and
    /// of ours only a few harmless variables such as `PATH` and `HOME`.
    pub fn command(prefix: impl Into<String>, command: impl Into<Box<std::process::Command>>) -> Self {
        Self::new(prefix.into(), Target::Command(command.into()))
    }

    /// A server at a Streamable HTTP URL. The URL appears in no error.
    pub fn url(prefix: impl Into<String>, url: impl Into<String>) -> Self {
        Self::new(prefix.into(), Target::Url(url.into()))
    }

    fn new(prefix: String, target: Target) -> Self {
        let settings = Settings {
            prefix,
            headers: Vec::new(),
            token_source: None,
            answerer: None,
            pinned: None,
            trusts_hints: false,
            keeps_objects_open: false,
            inherits_environment: false,
            timeout: Duration::from_secs(60),
        };
        Self { target, settings }
    }

    /// What the names of the tools start with.
    pub fn prefix(&self) -> &str {
        &self.settings.prefix
    }

    /// The name that the server's tool `listed_name` gets here.
    ///
    /// ```
    /// let import = tool_core::mcp::Import::url("files", "https://files.example.com/mcp");
    /// assert_eq!(import.tool_name("fs.delete"), "files_fs_delete");
    /// ```
    pub fn tool_name(&self, listed_name: &str) -> String {
        self.settings.name_start() + &remote::portable(listed_name)
    }

    /// Sends a header, such as `Authorization`, with every HTTP request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.headers.push((name.into(), value.into()));
        self
    }

    /// Sends a bearer token with every HTTP request. `fetch` gives the first, and a new one after a 401, when it gets
    /// the response's `WWW-Authenticate` header. The refused request is then sent once more.
    pub fn token<F, Fut>(mut self, fetch: F) -> Self
    where
        F: Fn(Option<String>) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        self.settings.token_source = Some(Arc::new(move |challenge| fetch(challenge).boxed()));
        self
    }

    /// Tells the server that it may ask the person to fill in a form, and has `answer` put its questions to them.
    /// A field that an accepted answer leaves out gets the form's default. Without this, questions are declined.
    pub fn on_question<F, Fut>(mut self, answer: F) -> Self
    where
        F: Fn(Question) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = ElicitResult> + Send + 'static,
    {
        self.settings.answerer = Some(Arc::new(move |question| answer(question).boxed()));
        self
    }

    /// Imports only the tools that are in `reviewed`, with the same description, schemas and hints. `reviewed` is what
    /// `tools.definitions()` gave for an earlier import. A tool that the server changes later refuses its calls.
    pub fn pin(mut self, reviewed: impl IntoIterator<Item = Definition>) -> Self {
        self.settings.pinned = Some(reviewed.into_iter().collect());
        self
    }

    /// Believes the server's read-only, idempotent and closed-world hints. Otherwise each tool counts as mutating.
    pub fn trust_hints(mut self) -> Self {
        self.settings.trusts_hints = true;
        self
    }

    /// Passes on arguments that a tool's schema neither lists nor forbids. Otherwise they are refused, since most
    /// servers ignore a misspelt `dryRun` and go ahead.
    pub fn keep_objects_open(mut self) -> Self {
        self.settings.keeps_objects_open = true;
        self
    }

    /// Gives a child process our whole environment, with any secrets in it.
    pub fn inherit_environment(mut self) -> Self {
        self.settings.inherits_environment = true;
        self
    }

    /// Sets how long connecting and listing may each take, and how long a server may leave a ping unanswered before it is
    /// replaced. The default is 60 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Connects, and lists every page of tools.
    pub async fn connect(self) -> Result<Imported, ImportError> {
        let prefix = self.settings.prefix.clone();
        let connecting = async { Connection::import(Link::connect(self.target, self.settings).await?).await };
        connecting.await.map_err(|failure| ImportError { prefix, failure })
    }
}

// The URL and the headers may hold secrets.
impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Import").field("prefix", &self.settings.prefix).finish_non_exhaustive()
    }
}
