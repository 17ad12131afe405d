//! Why an import failed.

use std::error::Error;
use std::fmt;

use crate::json::text::{chain, clip, printable};

/// A server that could not be started, reached or listed. Its [`source`](Error::source) has the details.
#[derive(Debug)]
pub struct ImportError {
    pub(super) prefix: String,
    pub(super) failure: Failure,
}

#[derive(Debug)]
pub(super) enum Failure {
    Spawn(std::io::Error),
    Header(http::Error),
    Connect(RemoteError),
    List(RemoteError),
    NoTools,
    EndlessPages,
    Timeout,
}

/// An error that may quote the other server, as text that is short and safe to print.
#[derive(Debug)]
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

impl fmt::Display for ImportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = match self.failure {
            Failure::Spawn(_) => "its command could not be started",
            Failure::Header(_) => "a header is not valid",
            Failure::Connect(_) => "connecting to the server failed",
            Failure::List(_) => "`tools/list` failed",
            Failure::NoTools => "its answer to `tools/list` has no tools",
            Failure::EndlessPages => "its pages of tools do not end",
            Failure::Timeout => "the server did not answer in time",
        };
        write!(f, "cannot import the tools of `{}`: {problem}", self.prefix)
    }
}

impl Error for ImportError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.failure {
            Failure::Spawn(error) => Some(error),
            Failure::Header(error) => Some(error),
            Failure::Connect(error) | Failure::List(error) => Some(error),
            Failure::NoTools | Failure::EndlessPages | Failure::Timeout => None,
        }
    }
}
