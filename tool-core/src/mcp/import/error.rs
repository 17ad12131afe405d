//! Why an import failed.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use super::http::HttpError;
use crate::json::text::{chain, clip, code, printable};

/// A server that could not be started, reached or listed. Its [`source`](Error::source) has the details.
#[derive(Debug)]
pub struct ImportError {
    pub(super) prefix: String,
    pub(super) failure: Failure,
}

#[derive(Debug)]
pub(super) enum Failure {
    Spawn(std::io::Error),
    Header(::http::Error),
    Client(reqwest::Error),
    Http(HttpError),
    Connect(RemoteError),
    List(RemoteError),
    NoTools,
    Timeout,
    Closed,
    /// The last attempt to connect failed, and the next is this far off.
    Backoff(Duration),
    Config(serde_json::Error),
    NoTarget,
    Variable(String),
}

/// An error that may quote the other server, as text that is short and safe to print.
#[derive(Clone, Debug)]
pub(super) struct RemoteError(String);

impl RemoteError {
    pub(super) fn new(error: &dyn Error) -> Self {
        Self(printable(&clip(&chain(error), 1000)))
    }
}

impl fmt::Display for RemoteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for RemoteError {}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Spawn(_) => "its command could not be started",
            Self::Header(_) => "a header is not valid",
            Self::Client(_) => "no HTTP client could be made",
            Self::Http(_) | Self::Connect(_) => "connecting to the server failed",
            Self::List(_) => "`tools/list` failed",
            Self::NoTools => "its answer to `tools/list` has no tools",
            Self::Timeout => "the server did not answer in time",
            Self::Closed => "the connection was closed",
            Self::Backoff(_) => "the server failed a moment ago, and is not tried again yet",
            Self::Config(_) => "the configuration is not valid",
            Self::NoTarget => "it needs either a `command` or the `url` of a Streamable HTTP server",
            Self::Variable(name) => return write!(f, "the environment variable {} is not set", code(name)),
        })
    }
}

impl Error for Failure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Spawn(error) => Some(error),
            Self::Header(error) => Some(error),
            Self::Client(error) => Some(error),
            Self::Http(error) => Some(error),
            Self::Config(error) => Some(error),
            Self::Connect(error) | Self::List(error) => Some(error),
            Self::NoTools
            | Self::Timeout
            | Self::Closed
            | Self::Backoff(_)
            | Self::NoTarget
            | Self::Variable(_) => None,
        }
    }
}

impl fmt::Display for ImportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.prefix.is_empty() {
            return write!(f, "cannot import the server's tools: {}", self.failure);
        }
        write!(f, "cannot import the tools of `{}`: {}", printable(&self.prefix), self.failure)
    }
}

impl Error for ImportError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.failure.source()
    }
}
