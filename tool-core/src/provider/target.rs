//! Which server, and what kind of model, is behind an API.

use serde::{Deserialize, Serialize};

/// What receives the requests. Servers that share an API differ in the schemas and media that they take.
///
/// The default is the provider's own API, with a model that can see.
///
/// ```
/// use tool_core::provider::{Provider, Server, Target};
/// # use tool_core::{Context, Registry};
/// # let view = Registry::builder().build().unwrap().view(&Context::new());
///
/// let export = view.export(Provider::OpenAiChat).target(Target::new(Server::Ollama).text_only());
/// assert!(export.get_target().is_text_only);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Target {
    /// The program that serves the API.
    pub server: Server,
    /// Whether the model takes no images, audio or documents.
    #[serde(rename = "text_only")]
    pub is_text_only: bool,
}

/// The program that serves a model API.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Server {
    /// The provider's own API.
    #[default]
    Official,
    /// Ollama, which keeps only a few keywords of a schema and has no tool choice.
    Ollama,
    /// llama.cpp's server, which turns the schemas into a grammar.
    LlamaCpp,
    /// Another server with the same API, such as vLLM or a gateway.
    Compatible,
}

impl Target {
    /// `server`, with a model that can see.
    pub const fn new(server: Server) -> Self {
        Self { server, is_text_only: false }
    }

    /// Says that the model takes only text.
    #[must_use]
    pub const fn text_only(self) -> Self {
        Self { is_text_only: true, ..self }
    }
}

impl From<Server> for Target {
    fn from(server: Server) -> Self {
        Self::new(server)
    }
}
