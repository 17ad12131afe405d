//! The server's part in OAuth: saying where to get a token, and which scopes it needs.

use std::io;

use axum::response::{IntoResponse, Response};
use http::{StatusCode, Uri, header};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// What a client needs to know to get a token for this server (RFC 9728).
///
/// ```
/// use tool_core::mcp::ProtectedResource;
///
/// let resource = ProtectedResource::new("https://tools.example.com/mcp", "https://login.example.com")?;
/// assert_eq!(resource.metadata_path(), "/.well-known/oauth-protected-resource/mcp");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ProtectedResource {
    url: String,
    issuer: String,
    scopes: Vec<String>,
    metadata_path: String,
    metadata_url: String,
}

impl ProtectedResource {
    /// The server that clients reach at `url`, whose tokens come from the authorization server `issuer`.
    ///
    /// It fails unless both are HTTP or HTTPS URLs with no query or fragment.
    pub fn new(url: impl Into<String>, issuer: impl Into<String>) -> io::Result<Self> {
        let (url, issuer) = (url.into(), issuer.into());
        origin_and_path(&issuer)?;
        let (origin, path) = origin_and_path(&url)?;
        let metadata_path = format!("{WELL_KNOWN}{}", if path == "/" { "" } else { &path });
        let metadata_url = format!("{origin}{metadata_path}");
        Ok(Self { url, issuer, scopes: Vec::new(), metadata_path, metadata_url })
    }

    /// Adds scopes for a client to ask for when it first signs in.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Where clients look for the metadata. An application that mounts the service routes this path to it too.
    pub fn metadata_path(&self) -> &str {
        &self.metadata_path
    }

    pub(super) fn is_metadata(&self, path: &str) -> bool {
        path == self.metadata_path || path == WELL_KNOWN
    }

    pub(super) fn metadata(&self) -> Response {
        let mut document = serde_json::json!({
            "resource": self.url,
            "authorization_servers": [self.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.scopes.is_empty() {
            document["scopes_supported"] = self.scopes.clone().into();
        }
        let headers =
            [(header::CONTENT_TYPE, "application/json"), (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
        (headers, document.to_string()).into_response()
    }

    pub(super) fn unauthorized(&self, had_token: bool) -> Response {
        self.challenge(StatusCode::UNAUTHORIZED, had_token.then_some("invalid_token"), &self.scopes)
    }

    pub(super) fn insufficient_scope(&self, scopes: &[String]) -> Response {
        self.challenge(StatusCode::FORBIDDEN, Some("insufficient_scope"), scopes)
    }

    fn challenge(&self, status: StatusCode, error: Option<&str>, scopes: &[String]) -> Response {
        let mut parameters = Vec::from_iter(error.map(|error| format!("error=\"{error}\"")));
        // OAuth has no way to write any other scope.
        let scopes: Vec<&str> =
            scopes.iter().map(String::as_str).filter(|scope| is_quotable(scope)).collect();
        if !scopes.is_empty() {
            parameters.push(format!("scope=\"{}\"", scopes.join(" ")));
        }
        parameters.push(format!("resource_metadata=\"{}\"", self.metadata_url));
        let challenge = [(header::WWW_AUTHENTICATE, format!("Bearer {}", parameters.join(", ")))];
        (status, challenge, status.canonical_reason().unwrap_or_default()).into_response()
    }
}

fn origin_and_path(url: &str) -> io::Result<(String, String)> {
    if is_quotable(url)
        && !url.contains(['?', '#'])
        && let Ok(parsed) = url.parse::<Uri>()
        && let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (parsed.scheme_str(), parsed.authority())
    {
        return Ok((format!("{scheme}://{authority}"), parsed.path().to_owned()));
    }
    let why = format!("{url:?} is not an HTTP or HTTPS URL with no query or fragment");
    Err(io::Error::new(io::ErrorKind::InvalidInput, why))
}

/// Whether `text` can stand between quotes in a header, as one word.
fn is_quotable(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\'))
}
