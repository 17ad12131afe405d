//! Where requests go, and which key goes with them.

use tool_core::provider::Provider;
use ureq::http::{HeaderValue, Uri};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Api {
    /// Anthropic Messages
    Anthropic,
    /// OpenAI Chat Completions, which Ollama, vLLM and llama.cpp serve too
    Openai,
}

#[derive(Debug, clap::Args)]
pub(super) struct Endpoint {
    /// The API to speak
    #[arg(long, default_value = "anthropic")]
    provider: Api,
    /// Another server's base URL, such as `http://localhost:11434/v1`. It gets no key without --key-env
    #[arg(long)]
    url: Option<String>,
    /// The environment variable with the key [default without --url: ANTHROPIC_API_KEY or OPENAI_API_KEY]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
}

pub(super) struct Target {
    pub(super) url: Uri,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) key: Option<String>,
}

impl Endpoint {
    pub(super) fn provider(&self) -> Provider {
        match self.provider {
            Api::Anthropic => Provider::Anthropic,
            Api::Openai => Provider::OpenAiChat,
        }
    }

    pub(super) fn resolve(&self) -> Result<Target, String> {
        let (own_url, path, own_variable) = match self.provider {
            Api::Anthropic => ("https://api.anthropic.com/v1", "/messages", "ANTHROPIC_API_KEY"),
            Api::Openai => ("https://api.openai.com/v1", "/chat/completions", "OPENAI_API_KEY"),
        };
        let url = joined(self.url.as_deref().unwrap_or(own_url), path)
            .ok_or("--url must be an http:// or https:// URL")?;
        // A key that merely happens to be in the environment goes to its own provider and nowhere else.
        let variable = self.key_env.as_deref().or(self.url.is_none().then_some(own_variable));
        let key = variable.map(read_key).transpose()?;

        let mut headers = vec![("content-type", "application/json".to_owned())];
        match self.provider {
            Api::Anthropic => {
                headers.push(("anthropic-version", "2023-06-01".to_owned()));
                headers.extend(key.clone().map(|key| ("x-api-key", key)));
            }
            Api::Openai => headers.extend(key.iter().map(|key| ("authorization", format!("Bearer {key}")))),
        }
        Ok(Target { url, headers, key })
    }
}

/// Takes a bare host, a base URL or the whole endpoint.
fn joined(base: &str, path: &str) -> Option<Uri> {
    let base: Uri = base.parse().ok()?;
    let scheme = base.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    let prefix = match base.path().trim_end_matches('/') {
        "" => "/v1",
        prefix => prefix.strip_suffix(path).unwrap_or(prefix),
    };
    let query = base.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{scheme}://{}{prefix}{path}{query}", base.authority()?).parse().ok()
}

fn read_key(variable: &str) -> Result<String, String> {
    match std::env::var(variable).unwrap_or_default().trim() {
        "" => Err(format!("no API key: set {variable}, or give --url a server that needs none")),
        key if HeaderValue::from_str(key).is_err() => Err(format!("{variable} holds a control character")),
        key => Ok(key.to_owned()),
    }
}
