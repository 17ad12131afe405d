//! Where each provider takes its requests.

use std::fmt;
use std::net::IpAddr;

use reqwest::Url;

use super::ClientError;
use crate::provider::{Provider, ProviderError};

/// A server's base URL. It is displayed as its origin alone, since the rest may hold a key.
pub(super) struct Address {
    provider: Provider,
    base: Url,
}

impl Address {
    /// The provider's own API. Only Bedrock needs `region`.
    pub(super) fn official(provider: Provider, region: Option<&str>) -> Result<Self, ClientError> {
        let host = match provider {
            Provider::OpenAiChat | Provider::OpenAiResponses => "api.openai.com".to_owned(),
            Provider::Anthropic => "api.anthropic.com".to_owned(),
            Provider::Gemini => "generativelanguage.googleapis.com".to_owned(),
            Provider::Bedrock => {
                // Any other character could turn the name into that of another host.
                let is_name = |region: &&str| region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
                let region = region.filter(|region| !region.is_empty()).filter(is_name);
                format!("bedrock-runtime.{}.amazonaws.com", region.ok_or(ClientError::Region)?)
            }
        };
        Self::parse(provider, &format!("https://{host}"))
    }

    /// Takes a bare origin, a base URL or, where that holds no model, the whole endpoint.
    pub(super) fn parse(provider: Provider, url: &str) -> Result<Self, ClientError> {
        let is_http = |url: &Url| matches!(url.scheme(), "http" | "https");
        let mut base = Url::parse(url).ok().filter(is_http).ok_or(ClientError::Url)?;
        let given = base.path().trim_end_matches('/');
        let endpoint = fixed_path(provider).and_then(|path| given.strip_suffix(path));
        let path = match (provider, endpoint) {
            (_, Some(prefix)) => prefix.to_owned(),
            // Servers document the base URL that Anthropic's SDKs take, which has no version.
            (Provider::Anthropic, _) if !given.ends_with("/v1") => format!("{given}/v1"),
            (Provider::OpenAiChat | Provider::OpenAiResponses, _) if given.is_empty() => "/v1".to_owned(),
            (Provider::Gemini, _) if given.is_empty() => "/v1beta".to_owned(),
            _ => given.to_owned(),
        };
        base.set_path(&path);
        Ok(Self { provider, base })
    }

    pub(super) fn provider(&self) -> Provider {
        self.provider
    }

    pub(super) fn base(&self) -> &Url {
        &self.base
    }

    /// Removes the URL's user and password, and gives them as `user:password`.
    pub(super) fn take_login(&mut self) -> Option<String> {
        let login = format!("{}:{}", self.base.username(), self.base.password().unwrap_or_default());
        self.base.set_username("").and(self.base.set_password(None)).expect("an HTTP URL has a host");
        (login != ":").then(|| percent_encoding::percent_decode_str(&login).decode_utf8_lossy().into_owned())
    }

    pub(super) fn is_local(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    /// The URL of one request.
    pub(super) fn endpoint(&self, model: Option<&str>, is_streamed: bool) -> Result<Url, ProviderError> {
        let mut url = self.base.clone();
        let mut segments = url.path_segments_mut().expect("an HTTP URL has a path");
        segments.pop_if_empty();
        match (fixed_path(self.provider), model) {
            (Some(path), _) => segments.extend(path.split('/').skip(1)),
            (None, None) => return Err(ProviderError::new("the request must name its model in `model`")),
            (None, Some(model)) if self.provider == Provider::Gemini => {
                let (collection, name) = match model.split_once('/') {
                    Some((collection @ ("models" | "tunedModels"), name)) => (collection, name),
                    _ => ("models", model),
                };
                let method = if is_streamed { "streamGenerateContent" } else { "generateContent" };
                segments.extend([collection, &format!("{name}:{method}")])
            }
            (None, Some(model)) => {
                segments.extend(["model", model, if is_streamed { "converse-stream" } else { "converse" }])
            }
        };
        drop(segments);
        if self.provider == Provider::Gemini && is_streamed {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        Ok(url)
    }
}

/// What follows the base URL, for an API whose address does not hold the model.
pub(super) fn fixed_path(provider: Provider) -> Option<&'static str> {
    match provider {
        Provider::OpenAiChat => Some("/chat/completions"),
        Provider::OpenAiResponses => Some("/responses"),
        Provider::Anthropic => Some("/messages"),
        Provider::Gemini | Provider::Bedrock => None,
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base.origin().ascii_serialization())
    }
}
