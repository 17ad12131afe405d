//! A server that refuses what each provider's documentation says that it refuses.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};

use crate::script::items;

pub type Verdict = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($problem:tt)*) => {
        if !$holds {
            return Err(format!($($problem)*));
        }
    };
}

/// One thing in a history, whatever its provider.
enum Entry<'a> {
    Call { id: &'a Value, name: &'a Value, arguments: Value },
    Result { id: &'a Value, name: &'a Value },
    ModelText(&'a Value),
    UserText(&'a Value),
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_made_of(value: &Value, punctuation: &str, longest: usize) -> bool {
    (1..=longest).contains(&text(value).len())
        && text(value).chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn entries(provider: Provider, message: &Value) -> Vec<Entry<'_>> {
    let is_model = message["role"] == "assistant" || message["role"] == "model";
    let said = |text| if is_model { Entry::ModelText(text) } else { Entry::UserText(text) };
    let parsed = |arguments: &Value| serde_json::from_str(text(arguments)).unwrap_or(Value::Null);
    let none = &Value::Null;
    match (provider, text(&message["type"])) {
        (OpenAiChat, _) if message["role"] == "tool" => {
            return vec![Entry::Result { id: &message["tool_call_id"], name: none }];
        }
        (OpenAiChat, _) if !message["tool_calls"].is_null() => {
            let calls = items(&message["tool_calls"]).iter().map(|call| Entry::Call {
                id: &call["id"],
                name: &call["function"]["name"],
                arguments: parsed(&call["function"]["arguments"]),
            });
            return calls.collect();
        }
        (OpenAiResponses, "function_call") => {
            return vec![Entry::Call {
                id: &message["call_id"],
                name: &message["name"],
                arguments: parsed(&message["arguments"]),
            }];
        }
        (OpenAiResponses, "function_call_output") => {
            return vec![Entry::Result { id: &message["call_id"], name: none }];
        }
        _ if message["content"].is_string() => return vec![said(&message["content"])],
        _ => {}
    }
    let blocks = items(&message["content"]).iter().chain(items(&message["parts"]));
    let entries = blocks.filter_map(|block| {
        Some(if block["type"] == "tool_use" {
            Entry::Call { id: &block["id"], name: &block["name"], arguments: block["input"].clone() }
        } else if block["type"] == "tool_result" {
            Entry::Result { id: &block["tool_use_id"], name: none }
        } else if let Some(call) = block.get("toolUse") {
            Entry::Call { id: &call["toolUseId"], name: &call["name"], arguments: call["input"].clone() }
        } else if let Some(result) = block.get("toolResult") {
            Entry::Result { id: &result["toolUseId"], name: none }
        } else if let Some(call) = block.get("functionCall") {
            Entry::Call {
                id: &call["id"],
                name: &call["name"],
                arguments: call.get("args").cloned().unwrap_or(json!({})),
            }
        } else if let Some(result) = block.get("functionResponse") {
            Entry::Result { id: &result["id"], name: &result["name"] }
        } else {
            said(block.get("text")?)
        })
    });
    entries.collect()
}

/// Ids, names, blank text, and each call with its result straight after its turn.
fn check_history(provider: Provider, history: &[Value]) -> Verdict {
    let (mut ids, mut open) = (HashSet::new(), Vec::<(&Value, &Value)>::new());
    let mut is_answering = false;
    for message in history {
        let entries = entries(provider, message);
        require!(
            provider == OpenAiResponses
                || !entries.is_empty()
                || message.to_string().contains("server_tool_use"),
            "nothing in {message}"
        );
        let is_results = matches!(entries.first(), Some(Entry::Result { .. }));
        let is_same_turn = provider == OpenAiResponses && !is_answering && message["role"] != "user";
        require!(open.is_empty() || is_results || is_same_turn, "{open:?} have no result before {message}");
        is_answering = is_results;
        if matches!(provider, OpenAiChat | Gemini) {
            ids.clear();
        }
        for entry in entries {
            match entry {
                Entry::Call { id, name, arguments } => {
                    let is_legal_id = match provider {
                        Anthropic => is_made_of(id, "_-", 1000),
                        Bedrock => is_made_of(id, "_-.:", 64),
                        _ => !text(id).is_empty(),
                    };
                    require!(
                        provider == Gemini && id.is_null() || is_legal_id && ids.insert(text(id)),
                        "the id {id}"
                    );
                    require!(
                        is_made_of(name, if provider == Gemini { "_-.:" } else { "_-" }, 64),
                        "the name {name}"
                    );
                    require!(arguments.is_object(), "the arguments of {name}");
                    open.push((id, name));
                }
                Entry::Result { id, name } => {
                    let position =
                        open.iter().position(|call| call.0 == id && (name.is_null() || call.1 == name));
                    open.remove(position.ok_or(format!("the result {id} has no call"))?);
                }
                Entry::UserText(_) if !open.is_empty() => {
                    return Err(format!("text before the results of {open:?}"));
                }
                // Reasoning needs the very item that followed it, even a blank one.
                Entry::ModelText(_) if provider == OpenAiResponses => {}
                Entry::UserText(said) | Entry::ModelText(said) => {
                    require!(!text(said).trim().is_empty(), "blank text")
                }
            }
        }
        require!(
            !is_results || open.is_empty() || matches!(provider, OpenAiChat | OpenAiResponses),
            "{open:?} have no result"
        );
    }
    require!(open.is_empty(), "{open:?} have no result");
    Ok(())
}

/// The listed tools, as objects with a `name`.
pub fn listed(request: &Value) -> Vec<&Value> {
    let tools = items(&request["tools"]).iter().chain(items(&request["toolConfig"]["tools"]));
    let tools =
        tools.flat_map(|tool| tool.get("functionDeclarations").map_or(std::slice::from_ref(tool), items));
    tools
        .map(|tool| tool.get("function").or(tool.get("toolSpec")).unwrap_or(tool))
        .filter(|tool| tool["name"].is_string())
        .collect()
}

fn blocks(request: &Value) -> impl Iterator<Item = &Value> {
    items(&request["messages"]).iter().flat_map(|message| items(&message["content"]))
}

fn references(request: &Value) -> impl Iterator<Item = &str> {
    blocks(request).flat_map(|block| items(&block["content"])).filter_map(|block| block["tool_name"].as_str())
}

fn additional(request: &Value) -> impl Iterator<Item = &str> {
    items(&request["input"]).iter().flat_map(|item| items(&item["tools"])).map(|tool| text(&tool["name"]))
}

/// The names that the request's choice limits the model to.
fn chosen(request: &Value) -> Option<Vec<&str>> {
    let (choice, config) = (&request["tool_choice"], &request["toolConfig"]);
    let gemini = &config["functionCallingConfig"];
    if choice == "none" || choice["type"] == "none" || gemini["mode"] == "NONE" {
        return Some(Vec::new());
    }
    let allowed = choice
        .get("allowed_tools")
        .unwrap_or(choice)
        .get("tools")
        .map_or(std::slice::from_ref(choice), items);
    let names = allowed.iter().map(|tool| &tool.get("function").unwrap_or(tool)["name"]);
    let names =
        names.chain(items(&gemini["allowedFunctionNames"])).chain([&config["toolChoice"]["tool"]["name"]]);
    Some(names.filter_map(Value::as_str).collect()).filter(|names: &Vec<_>| !names.is_empty())
}

/// The tools that the model sees and may call, sorted.
pub fn callable(request: &Value) -> Vec<&str> {
    let up_front = listed(request)
        .into_iter()
        .filter(|tool| tool["defer_loading"] != true)
        .map(|tool| text(&tool["name"]));
    let mut names = chosen(request)
        .unwrap_or_else(|| up_front.chain(references(request)).chain(additional(request)).collect());
    names.retain(|name| *name != "no_tools");
    names.sort_unstable();
    names.dedup();
    names
}

fn check_tools(provider: Provider, request: &Value) -> Verdict {
    let tools = listed(request);
    let mut names = HashSet::new();
    for name in tools.iter().map(|tool| text(&tool["name"])) {
        require!(names.insert(name), "{name} is listed twice");
    }
    for name in chosen(request).into_iter().flatten().chain(references(request)) {
        require!(names.contains(name), "{name} is not in `tools`");
    }
    for name in additional(request) {
        require!(names.insert(name), "{name} is declared twice");
    }
    require!(tools.len() <= 128 || !matches!(provider, OpenAiChat | OpenAiResponses), "too many tools");
    require!(
        tools.is_empty() || tools.iter().any(|tool| tool["defer_loading"] != true),
        "all tools are deferred"
    );
    require!(
        tools.iter().all(|tool| tool["defer_loading"] != true || tool["cache_control"].is_null()),
        "a deferred tool is cached"
    );
    require!(
        !tools.is_empty() || request["tool_choice"].is_null() && request["toolConfig"].is_null(),
        "a choice without tools"
    );
    require!(
        !tools.is_empty() || blocks(request).all(|block| block["toolUse"].is_null()),
        "calls without a toolConfig"
    );
    for content in blocks(request).map(|block| items(&block["content"])) {
        let references = content.iter().filter(|block| block["type"] == "tool_reference").count();
        require!(references == 0 || references == content.len(), "references beside other content");
    }
    Ok(())
}

/// What Claude signs thinking with that follows the first `length` messages of `request`.
pub fn signature(request: &Value, length: usize) -> String {
    let mut hasher = DefaultHasher::new();
    (
        &request["system"],
        &request["tools"],
        &request["toolConfig"]["tools"],
        &items(&request["messages"])[..length],
    )
        .hash(&mut hasher);
    hasher.finish().to_string()
}

pub fn signature_of(block: &Value) -> Option<&str> {
    block["signature"].as_str().or(block["reasoningContent"]["reasoningText"]["signature"].as_str())
}

fn check_claude(provider: Provider, request: &Value) -> Verdict {
    let messages = items(&request["messages"]);
    require!(messages[0]["role"] == "user", "the model speaks first");
    for (position, message) in messages.iter().enumerate() {
        require!(
            provider != Bedrock || position == 0 || messages[position - 1]["role"] != message["role"],
            "roles do not alternate"
        );
        let content = items(&message["content"]);
        require!(content.last().and_then(signature_of).is_none(), "a message ends in thinking");
        for signed in content.iter().filter_map(signature_of) {
            require!(
                signed == signature(request, position),
                "The block is bound to a different conversation"
            );
        }
        let is_only_results = |message: &Value| {
            message["role"] != "user"
                || message["content"]
                    .as_array()
                    .is_some_and(|blocks| blocks.iter().all(|block| block["type"] == "tool_result"))
        };
        let has_server_call = content.iter().any(|block| block["type"] == "server_tool_use");
        require!(
            !has_server_call || messages[position..].iter().all(is_only_results),
            "a server call has no result"
        );
    }
    let mut names = HashSet::new();
    for name in blocks(request)
        .flat_map(|block| items(&block["toolResult"]["content"]))
        .filter_map(|block| block["document"]["name"].as_str())
    {
        require!(names.insert(name), "two documents are called {name}");
    }
    Ok(())
}

fn check_responses(input: &[Value]) -> Verdict {
    let has =
        |kind: &str, id: &Value| input.iter().any(|item| item["type"] == kind && item["call_id"] == *id);
    for (position, item) in input.iter().enumerate() {
        let next = input.get(position + 1).unwrap_or(&Value::Null);
        match text(&item["type"]) {
            "reasoning" => require!(
                next["role"] == "assistant" || text(&next["type"]).ends_with("_call"),
                "reasoning that nothing follows"
            ),
            "custom_tool_call" => {
                require!(has("custom_tool_call_output", &item["call_id"]), "a custom call has no output")
            }
            "custom_tool_call_output" => {
                require!(has("custom_tool_call", &item["call_id"]), "an output has no custom call")
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn check(provider: Provider, request: &Value) -> Verdict {
    let history = items(&request[provider.history_field()]);
    check_history(provider, history)?;
    check_tools(provider, request)?;
    match provider {
        Anthropic | Bedrock => check_claude(provider, request)?,
        OpenAiResponses => check_responses(history)?,
        Gemini => require!(history[0]["role"] == "user", "the model speaks first"),
        _ => {}
    }
    Ok(())
}

/// A response to `request` whose thinking is bound to it.
pub fn signed_response(provider: Provider, request: &Value, turn: &str, calls: &[(&str, Value)]) -> Value {
    let mut response = crate::script::response(provider, turn, calls);
    let signed = json!(signature(request, items(&request["messages"]).len()));
    match provider {
        Anthropic => response["content"][0]["signature"] = signed,
        Bedrock => {
            response["output"]["message"]["content"][0]["reasoningContent"]["reasoningText"]["signature"] =
                signed
        }
        _ => {}
    }
    response
}
