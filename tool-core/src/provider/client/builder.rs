//! A client's settings, and which key goes to which server.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::address::Address;
use super::{Client, ClientError, Retry, Settings, Shared, retry};
use crate::provider::{Provider, Server, Target};

/// A header or a query parameter with one of these in its name is taken to hold a secret.
const SECRET_NAMES: [&str; 6] = ["auth", "key", "password", "secret", "sig", "token"];

/// Builds a [`Client`].
///
/// ```
/// use tool_core::provider::{Client, Provider, Server};
///
/// let client = Client::builder(Provider::OpenAiChat).url("http://localhost:11434").target(Server::Ollama).build()?;
/// assert_eq!(client.target().server, Server::Ollama);
/// # Ok::<_, tool_core::provider::ClientError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    provider: Provider,
    url: Option<String>,
    region: Option<String>,
    key: Option<String>,
    headers: Vec<(String, String)>,
    target: Option<Target>,
    settings: Settings,
    on_retry: Option<Arc<retry::Hook>>,
}

impl ClientBuilder {
    pub(super) fn new(provider: Provider) -> Self {
        Self {
            provider,
            url: None,
            region: None,
            key: None,
            headers: Vec::new(),
            target: None,
            settings: Settings {
                is_streamed: true,
                connect_timeout: Duration::from_secs(10),
                silence_timeout: Duration::from_secs(5 * 60),
                timeout: Duration::from_secs(30 * 60),
                retries: 4,
            },
            on_retry: None,
        }
    }

    /// Sends to another server, given by its origin, its base URL or its whole endpoint. No key is then read
    /// from the environment.
    pub fn url(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }

    /// Sets Bedrock's region, in place of `AWS_REGION` or `AWS_DEFAULT_REGION`.
    pub fn region(self, region: impl Into<String>) -> Self {
        Self { region: Some(region.into()), ..self }
    }

    /// Sets the API key, which goes in the header that the provider's API uses.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Sends a header with every request, in place of any that has the same name.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Says what receives the requests. With a [URL](Self::url), the default is [`Server::Compatible`].
    pub fn target(self, target: impl Into<Target>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// Asks for whole responses, not streams.
    pub fn whole(mut self) -> Self {
        self.settings.is_streamed = false;
        self
    }

    /// Sets how long connecting may take. The default is 10 seconds.
    pub fn connect_timeout(mut self, limit: Duration) -> Self {
        self.settings.connect_timeout = limit;
        self
    }

    /// Sets how long the server may send nothing. The default is 5 minutes, as a model can think silently.
    /// It does not limit the wait for the start of a [whole](Self::whole) response.
    pub fn silence_timeout(mut self, limit: Duration) -> Self {
        self.settings.silence_timeout = limit;
        self
    }

    /// Sets how long one turn may take, with its retries. The default is 30 minutes.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.settings.timeout = limit;
        self
    }

    /// Sets how many more times a request is made after a failure that may pass. The default is 4.
    pub fn retries(mut self, retries: u32) -> Self {
        self.settings.retries = retries;
        self
    }

    /// Shows `hook` each retry before its wait, such as to tell the user.
    pub fn on_retry(self, hook: impl Fn(&Retry<'_>) + Send + Sync + 'static) -> Self {
        Self { on_retry: Some(Arc::new(hook)), ..self }
    }

    /// Checks the settings, and reads the environment. It makes no request.
    pub fn build(self) -> Result<Client, ClientError> {
        let usual_server = if self.url.is_some() { Server::Compatible } else { Server::Official };
        let target = self.target.unwrap_or(Target::new(usual_server));
        let mut key = self.key.as_deref().and_then(trimmed);
        let mut address = match &self.url {
            Some(url) => Address::parse(self.provider, url)?,
            // A conversation that is meant for a local model must not go to the provider.
            None if target.server != Server::Official => return Err(ClientError::NoUrl),
            None => {
                // A key that merely happens to be in the environment goes to its own provider and nowhere else.
                let variables = key_variables(self.provider);
                key = if self.key.is_some() { key } else { first_set(variables) };
                if key.is_none() {
                    return Err(ClientError::NoKey { variable: variables[0] });
                }
                let region = self.region.clone().or_else(|| first_set(&["AWS_REGION", "AWS_DEFAULT_REGION"]));
                Address::official(self.provider, region.as_deref())?
            }
        };

        let mut headers = usual_headers(self.provider, key.as_deref());
        let mut secrets = Vec::from_iter(key);
        if let Some(login) = address.take_login() {
            let encoded = data_encoding::BASE64.encode(login.as_bytes());
            headers.insert(0, ("authorization".to_owned(), format!("Basic {encoded}")));
            secrets.extend(login.split_once(':').map(|(_, password)| password.to_owned()));
        }
        headers.extend(self.headers);
        let query = address.base().query_pairs().into_owned();
        for (name, value) in headers.iter().cloned().chain(query) {
            if SECRET_NAMES.iter().any(|word| name.to_ascii_lowercase().contains(word)) {
                // The last word leaves out a scheme, such as `Bearer`.
                secrets.extend(value.split_whitespace().next_back().map(str::to_owned));
            }
        }
        // Hiding a placeholder such as `x` would only garble the message.
        secrets.retain(|secret| secret.len() >= 4);

        Ok(Client(Arc::new(Shared {
            headers: header_map(headers)?,
            http: http_client(&address, target, self.settings)?,
            address,
            secrets,
            target,
            settings: self.settings,
            on_retry: self.on_retry,
        })))
    }
}

/// The variables that the provider's own SDK reads, in its order.
fn key_variables(provider: Provider) -> &'static [&'static str] {
    match provider {
        Provider::OpenAiChat | Provider::OpenAiResponses => &["OPENAI_API_KEY"],
        Provider::Anthropic => &["ANTHROPIC_API_KEY"],
        Provider::Gemini => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        Provider::Bedrock => &["AWS_BEARER_TOKEN_BEDROCK"],
    }
}

fn first_set(variables: &[&str]) -> Option<String> {
    variables.iter().find_map(|variable| trimmed(&std::env::var(variable).ok()?))
}

/// A key that was read from a file often ends in a line break.
fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn usual_headers(provider: Provider, key: Option<&str>) -> Vec<(String, String)> {
    let mut headers = vec![("content-type", "application/json".to_owned())];
    if provider == Provider::Anthropic {
        headers.push(("anthropic-version", "2023-06-01".to_owned()));
    }
    headers.extend(key.map(|key| match provider {
        Provider::Anthropic => ("x-api-key", key.to_owned()),
        Provider::Gemini => ("x-goog-api-key", key.to_owned()),
        Provider::OpenAiChat | Provider::OpenAiResponses | Provider::Bedrock => {
            ("authorization", format!("Bearer {key}"))
        }
    }));
    headers.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn header_map(headers: Vec<(String, String)>) -> Result<HeaderMap, ClientError> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let (Ok(parsed_name), Ok(mut value)) = (HeaderName::try_from(&name), HeaderValue::try_from(value))
        else {
            return Err(ClientError::Header { name });
        };
        // This keeps it out of the HTTP library's own logs.
        value.set_sensitive(true);
        map.insert(parsed_name, value);
    }
    Ok(map)
}

fn http_client(
    address: &Address,
    target: Target,
    settings: Settings,
) -> Result<reqwest::Client, ClientError> {
    let mut builder = reqwest::Client::builder()
        // A redirect would take the key and the conversation to a server that the user did not name.
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("tool-core/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(settings.connect_timeout);
    if address.is_local() || target.server == Server::LlamaCpp {
        // llama.cpp hangs up after a stream without saying so, which would fail a request that follows at once.
        builder = builder.pool_max_idle_per_host(0);
    }
    if address.is_local() {
        // A proxy cannot reach a model on this machine.
        builder = builder.no_proxy();
        if address.base().scheme() == "http" {
            // A container may have no root certificates, and this needs none.
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(|error| ClientError::Tls(error.into()))
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("provider", &self.provider)
            .field("target", &self.target)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
