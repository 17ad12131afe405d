//! An HTTP client for the model APIs.

mod address;
mod attempt;
mod body;
mod builder;
mod error;
mod retry;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use reqwest::Method;
use reqwest::header::HeaderMap;
use serde::Serialize;
use tokio::time::{Instant, sleep, timeout};

use address::Address;
use body::Body;
pub use builder::ClientBuilder;
pub use error::ClientError;
pub use retry::Retry;

use super::{BoxedTransport, Delta, Export, Provider, ProviderError, SendError, Target, Transport, Turn};

/// Sends requests to one model API, streamed by default. `&Client` is a [`Transport`].
///
/// It follows no redirect, and shows no key in an error, a log or `Debug`. Clones share their connections.
///
/// ```no_run
/// use serde_json::json;
/// use tool_core::provider::{Client, Delta, Provider, ToolChoice};
/// # use tool_core::{Context, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let view = Registry::builder().build()?.view(&Context::new());
/// let client = Client::new(Provider::OpenAiResponses)?;
/// let export = view.export(client.provider()).target(client.target());
/// let mut request = json!({"model": "my-model", "input": "Hello"});
/// export.apply(&mut request, &ToolChoice::Auto)?;
/// let show = |delta| {
///     if let Delta::Text { text } = delta {
///         print!("{text}");
///     }
/// };
/// let turn = client.send(&export, &request, show).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    http: reqwest::Client,
    address: Address,
    headers: HeaderMap,
    /// What must not appear in an error. Some servers quote a key that they refuse.
    secrets: Vec<String>,
    target: Target,
    settings: Settings,
    on_retry: Option<Arc<retry::Hook>>,
}

#[derive(Clone, Copy, Debug)]
struct Settings {
    is_streamed: bool,
    connect_timeout: Duration,
    silence_timeout: Duration,
    timeout: Duration,
    retries: u32,
}

impl Client {
    /// A client for the provider's own API, with the key from its usual environment variable.
    pub fn new(provider: Provider) -> Result<Self, ClientError> {
        Self::builder(provider).build()
    }

    /// Starts a client with another server, key or limits.
    pub fn builder(provider: Provider) -> ClientBuilder {
        ClientBuilder::new(provider)
    }

    /// The API that it speaks.
    pub fn provider(&self) -> Provider {
        self.0.address.provider()
    }

    /// What receives its requests.
    pub fn target(&self) -> Target {
        self.0.target
    }

    /// Sends `request`, which has the tools of `export`, and shows `on_delta` each piece of the turn as it arrives.
    ///
    /// The request names its model in `model`, for every provider. A passing failure is tried again, unless a
    /// delta has been shown. A timeout is an [`io::Error`] of the kind `TimedOut`.
    pub async fn send(
        &self,
        export: &Export,
        request: &impl Serialize,
        on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<io::Error>> {
        let Shared { address, headers, settings, .. } = &*self.0;
        if export.provider() != self.provider() {
            let (ours, theirs) = (self.provider(), export.provider());
            let problem = format!("the client speaks {ours:?}, but the request is for {theirs:?}");
            return Err(ProviderError::new(problem).into());
        }
        let body = Body::write(self.provider(), request, settings.is_streamed)?;
        let url = address.endpoint(body.model.as_deref(), settings.is_streamed)?;
        let mut post = reqwest::Request::new(Method::POST, url);
        *post.headers_mut() = headers.clone();
        *post.body_mut() = Some(body.text.into());

        match timeout(settings.timeout, self.send_with_retries(export, &post, on_delta)).await {
            Ok(result) => result,
            Err(_) => Err(SendError::Transport(error::timed_out(address, "finish", settings.timeout))),
        }
    }

    async fn send_with_retries(
        &self,
        export: &Export,
        post: &reqwest::Request,
        mut on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<io::Error>> {
        let settings = self.0.settings;
        let started = Instant::now();
        let mut retries = 0;
        loop {
            let mut has_shown = false;
            let show = |delta| {
                has_shown = true;
                on_delta(delta);
            };
            let post = post.try_clone().expect("a body of bytes can be cloned");
            let mut error = match self.attempt(export, post, show).await {
                Ok(turn) => return Ok(turn),
                Err(error) => error,
            };
            if let SendError::Provider(reported) = &mut error {
                self.0.secrets.iter().for_each(|secret| reported.hide(secret));
            }
            // A second answer would repeat, or contradict, what the user has already seen.
            if has_shown || retries == settings.retries {
                return Err(error);
            }
            let time_left = settings.timeout.saturating_sub(started.elapsed());
            let Some(wait) = retry::wait_after(&error, retries).filter(|wait| *wait < time_left) else {
                return Err(error);
            };
            retries += 1;
            tracing::info!(server = %self.0.address, retries, ?wait, %error, "trying a model request again");
            if let Some(hook) = &self.0.on_retry {
                hook(&Retry { number: retries, wait, error: &error });
            }
            sleep(wait).await;
        }
    }
}

impl Transport for &Client {
    type Error = io::Error;

    async fn send(
        &mut self,
        export: &Export,
        request: &impl Serialize,
        on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<io::Error>> {
        Client::send(self, export, request, on_delta).await
    }

    fn target(&self) -> Target {
        self.0.target
    }
}

impl From<Client> for BoxedTransport {
    fn from(client: Client) -> Self {
        Self::new(client.target(), move |export, request, on_delta| {
            let client = client.clone();
            async move { client.send(&export, &request, on_delta).await }
        })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("provider", &self.provider())
            .field("server", &format_args!("{}", self.0.address))
            .field("target", &self.0.target)
            .field("settings", &self.0.settings)
            .finish_non_exhaustive()
    }
}
