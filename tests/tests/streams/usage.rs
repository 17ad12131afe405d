//! Token counts, the response's id and its stop reason.

use serde_json::json;
use tool_core::provider::Provider::*;
use tool_core::provider::Usage;
use tool_core_tests::streams;

use crate::script::response;
use crate::{export, read};

#[test]
fn the_same_work_gives_the_same_counts_on_every_provider() {
    let all = Usage { input: 100, output: 50, cached: 60, cache_written: 30, reasoning: 20 };
    let cache = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let thought = json!({"reasoning_tokens": 20});
    for (provider, counts, usage, reason) in [
        (
            OpenAiChat,
            json!({"prompt_tokens": 100, "completion_tokens": 50, "prompt_tokens_details": cache, "completion_tokens_details": thought}),
            all,
            "stop",
        ),
        (
            OpenAiChat,
            json!({"prompt_tokens": 100, "completion_tokens": 50, "prompt_cache_hit_tokens": 60}),
            Usage { cache_written: 0, reasoning: 0, ..all },
            "stop",
        ),
        (
            OpenAiResponses,
            json!({"input_tokens": 100, "output_tokens": 50, "input_tokens_details": cache, "output_tokens_details": thought}),
            all,
            "completed",
        ),
        (
            Anthropic,
            json!({"input_tokens": 10, "output_tokens": 50, "cache_read_input_tokens": 60,
                "cache_creation_input_tokens": 30, "output_tokens_details": {"thinking_tokens": 20}}),
            all,
            "end_turn",
        ),
        (
            Gemini,
            json!({"promptTokenCount": 95, "toolUsePromptTokenCount": 5, "candidatesTokenCount": 30,
                "cachedContentTokenCount": 60, "thoughtsTokenCount": 20}),
            Usage { cache_written: 0, ..all },
            "STOP",
        ),
        (
            Bedrock,
            json!({"inputTokens": 10, "outputTokens": 50, "cacheReadInputTokens": 60, "cacheWriteInputTokens": 30}),
            Usage { reasoning: 0, ..all },
            "end_turn",
        ),
    ] {
        let mut whole = response(provider, "t", &[]);
        if provider == Gemini {
            whole["responseId"] = json!("t");
            whole["usageMetadata"] = counts;
        } else {
            whole["usage"] = counts;
        }
        let turn = export(provider).read(&whole).unwrap();
        assert_eq!((turn.usage, turn.stop_reason.as_deref()), (usage, Some(reason)), "{provider:?}");
        assert_eq!(turn.id.as_deref(), (provider != Bedrock).then_some("t"));
        assert_eq!(read(provider, streams::write(provider, &whole)).unwrap().turn, turn);
    }
}
