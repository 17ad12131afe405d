//! Whole responses as each provider writes them, for a model that is only scripted.

use serde_json::{Value, json};

use crate::ToolCall;
use crate::provider::{Ending, Provider, Usage};

/// What a response is to say.
#[derive(Clone, Debug)]
pub(super) struct Response {
    pub(super) text: String,
    pub(super) calls: Vec<ToolCall>,
    pub(super) ending: Ending,
    pub(super) usage: Usage,
}

/// One provider's word for each way to stop.
struct StopReasons {
    answered: &'static str,
    called: &'static str,
    cut_off: &'static str,
    refused: &'static str,
}

const CLAUDE: StopReasons =
    StopReasons { answered: "end_turn", called: "tool_use", cut_off: "max_tokens", refused: "refusal" };

impl Response {
    pub(super) fn write(&self, provider: Provider) -> Value {
        match provider {
            Provider::OpenAiChat => self.chat(),
            Provider::OpenAiResponses => self.responses(),
            Provider::Anthropic => self.anthropic(),
            Provider::Gemini => self.gemini(),
            Provider::Bedrock => self.bedrock(),
        }
    }

    fn reason(&self, reasons: StopReasons) -> &'static str {
        match self.ending {
            Ending::CutOff => reasons.cut_off,
            Ending::Refused => reasons.refused,
            _ if self.calls.is_empty() => reasons.answered,
            _ => reasons.called,
        }
    }

    /// The block of the text, if there is any, and then one for each call.
    fn blocks(&self, text: Value, call: impl Fn(&ToolCall) -> Value) -> Value {
        (!self.text.is_empty()).then_some(text).into_iter().chain(self.calls.iter().map(call)).collect()
    }

    /// Claude counts the cache apart from the rest of the input.
    fn uncached_input(&self) -> u64 {
        self.usage.input.saturating_sub(self.usage.cached).saturating_sub(self.usage.cache_written)
    }

    fn chat(&self) -> Value {
        let call = |call: &ToolCall| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            json!({"id": call.id, "type": "function", "function": function})
        };
        let mut message =
            json!({"role": "assistant", "content": (!self.text.is_empty()).then_some(&self.text)});
        if !self.calls.is_empty() {
            message["tool_calls"] = self.calls.iter().map(call).collect();
        }
        let reasons = StopReasons {
            answered: "stop",
            called: "tool_calls",
            cut_off: "length",
            refused: "content_filter",
        };
        let Usage { input, output, cached, cache_written, reasoning } = self.usage;
        json!({
            "choices": [{"index": 0, "finish_reason": self.reason(reasons), "message": message}],
            "usage": {
                "prompt_tokens": input,
                "completion_tokens": output,
                "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": cache_written},
                "completion_tokens_details": {"reasoning_tokens": reasoning},
            },
        })
    }

    fn responses(&self) -> Value {
        let incomplete = match self.ending {
            Ending::CutOff => Some(json!({"reason": "max_output_tokens"})),
            Ending::Refused => Some(json!({"reason": "content_filter"})),
            _ => None,
        };
        let status = if incomplete.is_some() { "incomplete" } else { "completed" };
        let content = json!([{"type": "output_text", "text": self.text, "annotations": []}]);
        let items = self.blocks(
            json!({"type": "message", "role": "assistant", "status": status, "content": content}),
            |ToolCall { id, name, arguments, .. }| {
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments, "status": status})
            },
        );
        let Usage { input, output, cached, cache_written, reasoning } = self.usage;
        json!({
            "status": status,
            "incomplete_details": incomplete,
            "output": items,
            "usage": {
                "input_tokens": input,
                "output_tokens": output,
                "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": cache_written},
                "output_tokens_details": {"reasoning_tokens": reasoning},
            },
        })
    }

    fn anthropic(&self) -> Value {
        let content = self.blocks(
            json!({"type": "text", "text": self.text}),
            |call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input(call)}),
        );
        json!({
            "role": "assistant",
            "content": content,
            "stop_reason": self.reason(CLAUDE),
            "usage": {
                "input_tokens": self.uncached_input(),
                "cache_read_input_tokens": self.usage.cached,
                "cache_creation_input_tokens": self.usage.cache_written,
                "output_tokens": self.usage.output,
                "output_tokens_details": {"thinking_tokens": self.usage.reasoning},
            },
        })
    }

    fn gemini(&self) -> Value {
        let parts = self.blocks(
            json!({"text": self.text}),
            |call| json!({"functionCall": {"id": call.id, "name": call.name, "args": input(call)}}),
        );
        let reasons =
            StopReasons { answered: "STOP", called: "STOP", cut_off: "MAX_TOKENS", refused: "SAFETY" };
        json!({
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": self.reason(reasons)}],
            "usageMetadata": {
                "promptTokenCount": self.usage.input,
                "cachedContentTokenCount": self.usage.cached,
                "candidatesTokenCount": self.usage.output.saturating_sub(self.usage.reasoning),
                "thoughtsTokenCount": self.usage.reasoning,
            },
        })
    }

    fn bedrock(&self) -> Value {
        let content = self.blocks(
            json!({"text": self.text}),
            |call| json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": input(call)}}),
        );
        json!({
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": self.reason(StopReasons { refused: "content_filtered", ..CLAUDE }),
            "usage": {
                "inputTokens": self.uncached_input(),
                "cacheReadInputTokens": self.usage.cached,
                "cacheWriteInputTokens": self.usage.cache_written,
                "outputTokens": self.usage.output,
            },
        })
    }
}

/// The arguments, for a provider that sends a value. Text that is no JSON stays a string, which no tool takes.
fn input(call: &ToolCall) -> Value {
    serde_json::from_str(&call.arguments).unwrap_or_else(|_| call.arguments.as_str().into())
}
