//! Why a client cannot be built, and how a connection fails.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use super::address::Address;
use crate::json::text::code;

/// Why a [`Client`](super::Client) cannot be built. It never holds a key or a URL.
#[derive(Debug)]
#[non_exhaustive]
pub enum ClientError {
    /// The provider's own API needs a key, and none was given or found.
    NoKey {
        /// The environment variable that usually holds it.
        variable: &'static str,
    },
    /// The URL is not an HTTP or HTTPS one.
    Url,
    /// The target is not the provider's own API, and has no URL.
    NoUrl,
    /// Bedrock's region is missing, or is not a region's name.
    Region,
    /// A header's name or value has a character that HTTP does not allow. For a key, the header is the key's.
    Header {
        /// The header's name.
        name: String,
    },
    /// TLS could not be set up, as on a system without root certificates.
    Tls(Box<dyn Error + Send + Sync>),
}

impl fmt::Display for ClientError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoKey { variable } => write!(f, "no API key: set {variable}"),
            Self::Url => f.write_str("the server's URL must start with http:// or https:// and name a host"),
            Self::NoUrl => f.write_str("a server other than the provider's own needs a URL"),
            Self::Region => f.write_str("Bedrock needs a region, such as us-east-1: set AWS_REGION"),
            Self::Header { name } => write!(f, "the header {} has a character that HTTP forbids", code(name)),
            Self::Tls(_) => f.write_str("TLS could not be set up"),
        }
    }
}

impl Error for ClientError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Tls(error) => Some(error.as_ref()),
            _ => None,
        }
    }
}

#[derive(Debug)]
struct ConnectionError {
    server: String,
    source: reqwest::Error,
}

impl fmt::Display for ConnectionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the connection to {} failed", self.server)
    }
}

impl Error for ConnectionError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.source)
    }
}

pub(super) fn broken(server: &Address, error: reqwest::Error) -> io::Error {
    let kind = if error.is_timeout() {
        io::ErrorKind::TimedOut
    } else if error.is_connect() {
        io::ErrorKind::NotConnected
    } else {
        io::ErrorKind::ConnectionAborted
    };
    // The URL's query may hold a key.
    io::Error::new(kind, ConnectionError { server: server.to_string(), source: error.without_url() })
}

pub(super) fn timed_out(server: &Address, awaited: &str, limit: Duration) -> io::Error {
    let limit = humantime::format_duration(limit);
    io::Error::new(
        io::ErrorKind::TimedOut,
        format!("{server} did not {awaited} within the timeout of {limit}"),
    )
}
