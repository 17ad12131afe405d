//! What a provider would answer, and what it would read in our requests.

use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{Export, Turn};
use tool_core::{Context, Outcome, Tool, View};

use crate::support::{call_now, registry};

pub fn view(tools: impl IntoIterator<Item = Tool>) -> View {
    registry(tools).view(&Context::new())
}

/// The plain and the strict export for every provider, and whether each is strict.
pub fn exports(view: &View) -> impl Iterator<Item = (Provider, bool, Export)> {
    Provider::ALL.iter().flat_map(|&provider| {
        [(provider, false, view.export(provider)), (provider, true, view.export_strict(provider))]
    })
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// One tool of an export.
pub struct Declared {
    pub name: String,
    pub schema: Value,
    pub strict: Option<bool>,
}

pub fn declared(provider: Provider, export: &Export) -> Vec<Declared> {
    let tools = json!(export.tools());
    let (tools, inside, schema) = match provider {
        OpenAiChat => (&tools, "/function", "/parameters"),
        OpenAiResponses => (&tools, "", "/parameters"),
        Anthropic => (&tools, "", "/input_schema"),
        Gemini => (&tools[0]["functionDeclarations"], "", "/parametersJsonSchema"),
        _ => (&tools, "/toolSpec", "/inputSchema/json"),
    };
    let read = |tool: &Value| Declared {
        name: tool["name"].as_str().unwrap().to_owned(),
        schema: tool.pointer(schema).unwrap().clone(),
        strict: tool["strict"].as_bool(),
    };
    items(tools).iter().map(|tool| read(tool.pointer(inside).unwrap())).collect()
}

/// A whole response with reasoning, the text "Done.", and `calls`, whose ids are `{turn}_0` and so on.
pub fn response(provider: Provider, turn: &str, calls: &[(&str, Value)]) -> Value {
    let blocks = |first: Value, write: fn(String, &str, &Value) -> Value| -> Value {
        let calls =
            calls.iter().enumerate().map(|(at, (name, input))| write(format!("{turn}_{at}"), name, input));
        items(&first).iter().cloned().chain(calls).collect()
    };
    let reason = |with_calls, without| if calls.is_empty() { without } else { with_calls };
    match provider {
        OpenAiChat => {
            let mut message = json!({"role": "assistant", "content": "Done.", "refusal": null});
            if !calls.is_empty() {
                message["tool_calls"] = blocks(
                    json!([]),
                    |id, name, input| json!({"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}}),
                );
            }
            json!({"id": turn, "object": "chat.completion", "created": 1, "model": "m",
                "choices": [{"index": 0, "finish_reason": reason("tool_calls", "stop"), "message": message}]})
        }
        OpenAiResponses => {
            let first = json!([
                {"type": "reasoning", "id": format!("rs_{turn}"), "summary": [], "encrypted_content": "c2lnbmVk"},
                {"type": "message", "id": format!("msg_{turn}"), "role": "assistant", "status": "completed",
                    "content": [{"type": "output_text", "text": "Done.", "annotations": []}]},
            ]);
            let output = blocks(first, |id, name, input| {
                json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name,
                    "arguments": input.to_string(), "status": "completed"})
            });
            json!({"id": turn, "object": "response", "created_at": 1, "model": "m", "status": "completed",
                "error": null, "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "output": output})
        }
        Anthropic => {
            let first = json!([
                {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"},
                {"type": "redacted_thinking", "data": "c2VjcmV0"},
                {"type": "text", "text": "Done."},
            ]);
            let content = blocks(
                first,
                |id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input}),
            );
            json!({"id": turn, "type": "message", "role": "assistant", "model": "m", "content": content,
                "stop_reason": reason("tool_use", "end_turn"), "usage": {"input_tokens": 1, "output_tokens": 1}})
        }
        Gemini => {
            let parts = blocks(
                json!([{"text": "Hm.", "thought": true}, {"text": "Done."}]),
                |id, name, input| json!({"functionCall": {"id": id, "name": name, "args": input}, "thoughtSignature": "c2lnbmVk"}),
            );
            json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})
        }
        _ => {
            let first = json!([
                {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2lnbmVk"}}},
                {"text": "Done."},
            ]);
            let content = blocks(
                first,
                |id, name, input| json!({"toolUse": {"toolUseId": id, "name": name, "input": input}}),
            );
            json!({"output": {"message": {"role": "assistant", "content": content}},
                "stopReason": reason("tool_use", "end_turn"),
                "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}, "metrics": {"latencyMs": 1}})
        }
    }
}

/// `response`, ended for `reason`.
pub fn ended(provider: Provider, mut response: Value, reason: Value) -> Value {
    match provider {
        OpenAiChat => response["choices"][0]["finish_reason"] = reason,
        OpenAiResponses => {
            response["status"] = json!("incomplete");
            response["incomplete_details"] = json!({"reason": reason});
        }
        Anthropic => response["stop_reason"] = reason,
        Gemini => response["candidates"][0]["finishReason"] = reason,
        _ => response["stopReason"] = reason,
    }
    response
}

/// Reads `response`, runs its calls, and gives the messages that answer them.
pub async fn answer(provider: Provider, view: &View, response: &Value) -> (Turn, Value) {
    let turn = view.export(provider).read(response).unwrap();
    let batch = view.call_batch(turn.calls.clone()).await;
    (turn, provider.results(&batch).into())
}

/// What the only tool of `registry` gives when a model sends it `arguments` under `export`.
pub fn send(
    registry: &tool_core::Registry,
    provider: Provider,
    export: &Export,
    arguments: &Value,
) -> Outcome {
    let name = registry.definitions()[0].name().to_owned();
    let turn = export.read(&response(provider, "t", &[(&name, arguments.clone())])).unwrap();
    call_now(registry, &name, &turn.calls[0].arguments)
}

/// The id and the body of each result in `messages`.
pub fn results(provider: Provider, messages: &Value) -> Vec<(Value, Value)> {
    let (list, id, body) = match provider {
        OpenAiChat => (messages, "/tool_call_id", "/content"),
        OpenAiResponses => (messages, "/call_id", "/output"),
        Anthropic => (&messages[0]["content"], "/tool_use_id", "/content"),
        Gemini => (&messages[0]["parts"], "/functionResponse/id", "/functionResponse/response"),
        _ => (&messages[0]["content"], "/toolResult/toolUseId", "/toolResult/content"),
    };
    items(list)
        .iter()
        .filter_map(|result| Some((result.pointer(id)?.clone(), result.pointer(body)?.clone())))
        .collect()
}
