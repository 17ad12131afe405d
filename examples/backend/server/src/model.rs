//! The model behind the chat: a real one, or the script.

use tool_core::provider::{BoxedTransport, Client, Provider};

use crate::script;

#[derive(clap::Args)]
pub(crate) struct ModelOptions {
    /// A real model's API: anthropic, openai-chat, openai-responses, gemini or bedrock
    #[arg(long, requires = "model")]
    provider: Option<Provider>,
    /// The real model's name
    #[arg(long, requires = "provider")]
    model: Option<String>,
    /// Another server than the provider's own, such as http://localhost:11434. It is sent no key
    #[arg(long, requires = "provider")]
    url: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) provider: Provider,
    pub(crate) name: String,
    pub(crate) transport: BoxedTransport,
}

impl Model {
    pub(crate) fn new(ModelOptions { provider, model, url }: ModelOptions) -> anyhow::Result<Self> {
        let transport = match (provider, url) {
            (None, _) => script::model().into(),
            (Some(provider), None) => Client::new(provider)?.into(),
            (Some(provider), Some(url)) => Client::builder(provider).url(url).build()?.into(),
        };
        Ok(Self {
            provider: provider.unwrap_or(Provider::OpenAiChat),
            name: model.unwrap_or_default(),
            transport,
        })
    }
}
