//! A response's token counts.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Provider;

/// Token counts, with one meaning on all providers. A count that the provider does not give is 0.
///
/// ```
/// use tool_core::provider::Usage;
///
/// let mut total = Usage::default();
/// total += Usage { input: 120, cached: 100, output: 8, ..Usage::default() };
/// assert_eq!(total.input - total.cached, 20);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All that the model read, including `cached` and `cache_written`.
    pub input: u64,
    /// All that it wrote, including `reasoning`.
    pub output: u64,
    /// The part of `input` that was read from the prompt cache.
    pub cached: u64,
    /// The part of `input` that was written to the prompt cache.
    pub cache_written: u64,
    /// The part of `output` that was reasoning.
    pub reasoning: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_written = self.cache_written.saturating_add(other.cache_written);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
    }
}

pub(super) fn usage(provider: Provider, response: &Value) -> Usage {
    let places = [&response["usage"], &response["usageMetadata"], &response["x_groq"]["usage"]];
    let Some(counts) = places.into_iter().find(|counts| counts.is_object()) else {
        return Usage::default();
    };
    let count = |pointer: &str| counts.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    let sum = |pointers: &[&str]| pointers.iter().map(|pointer| count(pointer)).fold(0, u64::saturating_add);
    match provider {
        Provider::OpenAiChat => Usage {
            input: count("/prompt_tokens"),
            output: count("/completion_tokens"),
            // The second is DeepSeek's name for the same count.
            cached: count("/prompt_tokens_details/cached_tokens").max(count("/prompt_cache_hit_tokens")),
            cache_written: count("/prompt_tokens_details/cache_write_tokens"),
            reasoning: count("/completion_tokens_details/reasoning_tokens"),
        },
        Provider::OpenAiResponses => Usage {
            input: count("/input_tokens"),
            output: count("/output_tokens"),
            cached: count("/input_tokens_details/cached_tokens"),
            cache_written: count("/input_tokens_details/cache_write_tokens"),
            reasoning: count("/output_tokens_details/reasoning_tokens"),
        },
        Provider::Anthropic => Usage {
            input: sum(&["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"]),
            output: count("/output_tokens"),
            cached: count("/cache_read_input_tokens"),
            cache_written: count("/cache_creation_input_tokens"),
            reasoning: count("/output_tokens_details/thinking_tokens"),
        },
        Provider::Gemini => Usage {
            input: sum(&["/promptTokenCount", "/toolUsePromptTokenCount"]),
            output: sum(&["/candidatesTokenCount", "/thoughtsTokenCount"]),
            cached: count("/cachedContentTokenCount"),
            cache_written: 0,
            reasoning: count("/thoughtsTokenCount"),
        },
        Provider::Bedrock => Usage {
            input: sum(&["/inputTokens", "/cacheReadInputTokens", "/cacheWriteInputTokens"]),
            output: count("/outputTokens"),
            cached: count("/cacheReadInputTokens"),
            cache_written: count("/cacheWriteInputTokens"),
            reasoning: 0,
        },
    }
}
