//! The model behind the chat: a real one, or the script.

use serde_json::{Value, json};
use tool_core::agent::Conversation;
use tool_core::provider::{Client, Provider};

#[derive(clap::Args)]
pub(crate) struct ModelOptions {
    /// A real model's API: anthropic, openai-chat, openai-responses, gemini or bedrock
    #[arg(long, requires = "settings", value_parser = |name: &str| serde_json::from_value::<Provider>(json!(name)))]
    provider: Option<Provider>,
    /// The provider's request body as JSON, with the model's name and any system prompt
    #[arg(long, requires = "provider", value_parser = |text: &str| text.parse::<Value>())]
    settings: Option<Value>,
    /// Another server than the provider's own, such as http://localhost:11434. It is sent no key
    #[arg(long, requires = "provider")]
    url: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Model {
    /// What each chat starts from.
    pub(crate) blank: Conversation,
    /// `None` for the script.
    pub(crate) client: Option<Client>,
}

impl Model {
    pub(crate) fn new(options: ModelOptions) -> anyhow::Result<Self> {
        let (Some(provider), Some(settings)) = (options.provider, options.settings) else {
            return Ok(Self { blank: Conversation::new(Provider::OpenAiChat, json!({}))?, client: None });
        };
        let client = match options.url {
            Some(url) => Client::builder(provider).url(url).build()?,
            None => Client::new(provider)?,
        };
        Ok(Self { blank: Conversation::new(provider, settings)?, client: Some(client) })
    }
}
