//! async-openai sends the agent's requests. Its feature `byot` lets it send and return plain JSON.

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use serde_json::Value;
use tool_core::agent::{Agent, AgentError, Conversation, Stop};

/// Runs `agent` on a conversation of `Provider::OpenAiChat`.
pub async fn run(
    agent: &Agent,
    conversation: &mut Conversation,
    client: &Client<OpenAIConfig>,
) -> Result<Stop, AgentError<OpenAIError>> {
    agent.run(conversation, async |request: Value| client.chat().create_byot(request).await).await
}
