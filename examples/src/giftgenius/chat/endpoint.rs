//! Where requests go, and which key goes with them.

use std::time::Duration;

use tool_core::json::text::chain;
use tool_core::provider::{Client, Provider, Retry, Server};

use super::terminal::printable;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Api {
    /// Anthropic Messages
    Anthropic,
    /// OpenAI Chat Completions, which Ollama, vLLM and llama.cpp serve too
    Openai,
    /// OpenAI Responses, which OpenAI's reasoning models need for tools
    OpenaiResponses,
    /// Gemini
    Gemini,
    /// Bedrock Converse, in the region of `AWS_REGION`
    Bedrock,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Program {
    Ollama,
    LlamaCpp,
}

#[derive(Debug, clap::Args)]
pub(super) struct Endpoint {
    /// The API to speak
    #[arg(long, default_value = "anthropic")]
    provider: Api,
    /// Another server's base URL, such as `http://localhost:11434/v1`. It gets no key without --key-env
    #[arg(long)]
    url: Option<String>,
    /// The program at --url, if it is one of these
    #[arg(long, requires = "url")]
    server: Option<Program>,
    /// The environment variable with the key [default without --url: the provider's usual one]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// How long one turn of the model may take
    #[arg(long, default_value = "10m", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

impl Endpoint {
    pub(super) fn client(self) -> Result<Client, String> {
        let provider = match self.provider {
            Api::Anthropic => Provider::Anthropic,
            Api::Openai => Provider::OpenAiChat,
            Api::OpenaiResponses => Provider::OpenAiResponses,
            Api::Gemini => Provider::Gemini,
            Api::Bedrock => Provider::Bedrock,
        };
        let mut builder = Client::builder(provider).timeout(self.timeout).on_retry(show_retry);
        if let Some(url) = self.url {
            builder = builder.url(url);
        }
        if let Some(program) = self.server {
            builder = builder.target(match program {
                Program::Ollama => Server::Ollama,
                Program::LlamaCpp => Server::LlamaCpp,
            });
        }
        if let Some(variable) = self.key_env {
            let key = std::env::var(&variable).ok().filter(|key| !key.trim().is_empty());
            builder = builder.key(key.ok_or(format!("no API key: set {variable}"))?);
        }
        builder.build().map_err(|error| chain(&error))
    }
}

fn show_retry(retry: &Retry<'_>) {
    eprintln!("[{}: trying again in {:.1} s]", printable(&chain(retry.error)), retry.wait.as_secs_f32());
}
