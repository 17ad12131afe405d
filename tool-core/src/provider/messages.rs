//! A history read back: who wrote each message, and which result answers which call.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};

use super::Provider;
use crate::ToolCall;
use crate::json::items;

/// Opens the user message in which Chat Completions gets the media of tool results.
pub(super) const ATTACHMENTS: &str = "These attachments are from the tool results above, not from the user.";

/// One item of a history, in the same terms for every provider.
pub(crate) struct Message {
    pub(crate) author: Author,
    /// What a person would read. Beside results, it is the user's.
    pub(crate) text: String,
    pub(crate) has_reasoning: bool,
    pub(crate) calls: Vec<Call>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    /// A system or developer message.
    System,
    User,
    Model,
    /// It holds results, whatever its role is called.
    Tool,
}

pub(crate) struct Call {
    pub(crate) call: ToolCall,
    pub(crate) output: Option<Output>,
}

/// A call's result, without its media.
pub(crate) struct Output {
    /// The position of the message that holds it.
    pub(crate) position: usize,
    pub(crate) text: String,
    /// Whether the provider's own field says so. OpenAI has none.
    pub(crate) is_error: bool,
}

/// A block of a message, or a whole item of Responses.
enum Piece<'a> {
    Text(&'a str),
    Reasoning,
    Call(ToolCall),
    Output { key: &'a str, text: String, is_error: bool },
}

impl Provider {
    /// One [`Message`] for each item of `history`. What is not understood has no text and no calls.
    pub(crate) fn read_history<'a>(self, history: impl IntoIterator<Item = &'a Value>) -> Vec<Message> {
        let mut messages: Vec<Message> = Vec::new();
        // By key, the position of the latest message with such calls, and those of them that have no result yet.
        let mut open: HashMap<String, (usize, VecDeque<usize>)> = HashMap::new();
        for (position, item) in history.into_iter().enumerate() {
            let mut message = Message {
                author: author(item),
                text: String::new(),
                has_reasoning: false,
                calls: Vec::new(),
            };
            if self == Self::OpenAiChat && item["content"][0]["text"] == ATTACHMENTS {
                messages.push(Message { author: Author::Tool, ..message });
                continue;
            }
            for piece in self.pieces(item) {
                match piece {
                    Piece::Text(text) => {
                        // A model's blocks can end mid-sentence, as around a citation.
                        if message.author != Author::Model && !message.text.is_empty() {
                            message.text.push('\n');
                        }
                        message.text.push_str(text);
                    }
                    Piece::Reasoning => message.has_reasoning = true,
                    Piece::Call(call) => {
                        let name = (self == Self::Gemini).then_some(&call.name);
                        let key = call.id.as_ref().or(name).cloned().unwrap_or_default();
                        let (latest, unanswered) = open.entry(key).or_default();
                        if std::mem::replace(latest, position) != position {
                            unanswered.clear();
                        }
                        unanswered.push_back(message.calls.len());
                        message.calls.push(Call { call, output: None });
                    }
                    Piece::Output { key, text, is_error } => {
                        message.author = Author::Tool;
                        if let Some((latest, unanswered)) = open.get_mut(key)
                            && let Some(index) = unanswered.pop_front()
                            && let Some(asked) = messages.get_mut(*latest)
                        {
                            asked.calls[index].output = Some(Output { position, text, is_error });
                        }
                    }
                }
            }
            messages.push(message);
        }
        messages
    }

    fn pieces(self, item: &Value) -> Vec<Piece<'_>> {
        match self {
            Self::OpenAiChat if matches!(item["role"].as_str(), Some("tool" | "function")) => {
                vec![output(&item["tool_call_id"], &item["content"], false)]
            }
            Self::OpenAiChat => {
                let mut pieces = blocks(&item["content"], text_block);
                pieces.extend(items(&item["tool_calls"]).iter().map(|asked| match &asked["custom"] {
                    Value::Null => call(&asked["id"], &asked["function"], "arguments"),
                    custom => call(&asked["id"], custom, "input"),
                }));
                pieces
            }
            Self::OpenAiResponses => match item["type"].as_str() {
                None | Some("message") => blocks(&item["content"], text_block),
                Some("reasoning") => vec![Piece::Reasoning],
                Some("function_call") => vec![call(&item["call_id"], item, "arguments")],
                Some("custom_tool_call") => vec![call(&item["call_id"], item, "input")],
                Some(kind) if kind.ends_with("_output") || kind == "mcp_approval_response" => {
                    vec![output(&item["call_id"], &item["output"], false)]
                }
                Some(_) => Vec::new(),
            },
            Self::Anthropic => blocks(&item["content"], anthropic_block),
            Self::Gemini => blocks(&item["parts"], gemini_part),
            Self::Bedrock => blocks(&item["content"], bedrock_block),
        }
    }
}

fn author(item: &Value) -> Author {
    match item["role"].as_str() {
        Some("system" | "developer") => Author::System,
        Some("user") => Author::User,
        // Gemini takes a message without a role for the user's.
        None if item["parts"].is_array() => Author::User,
        _ => Author::Model,
    }
}

fn blocks(content: &Value, read: fn(&Value) -> Option<Piece<'_>>) -> Vec<Piece<'_>> {
    match content {
        Value::String(text) => vec![Piece::Text(text)],
        list => items(list).iter().filter_map(read).collect(),
    }
}

fn text_block(block: &Value) -> Option<Piece<'_>> {
    block["text"].as_str().or(block["refusal"].as_str()).map(Piece::Text)
}

fn anthropic_block(block: &Value) -> Option<Piece<'_>> {
    match block["type"].as_str()? {
        "thinking" | "redacted_thinking" => Some(Piece::Reasoning),
        "tool_use" => Some(call(&block["id"], block, "input")),
        "tool_result" => Some(output(&block["tool_use_id"], &block["content"], block["is_error"] == true)),
        _ => text_block(block),
    }
}

fn bedrock_block(block: &Value) -> Option<Piece<'_>> {
    if let Some(used) = block.get("toolUse") {
        (used["type"] != "server_tool_use").then(|| call(&used["toolUseId"], used, "input"))
    } else if let Some(result) = block.get("toolResult") {
        Some(output(&result["toolUseId"], &result["content"], result["status"] == "error"))
    } else if block.get("reasoningContent").is_some() {
        Some(Piece::Reasoning)
    } else {
        text_block(block)
    }
}

fn gemini_part(part: &Value) -> Option<Piece<'_>> {
    let field = |name: &str, other_spelling: &str| part.get(name).or(part.get(other_spelling));
    if let Some(function) = field("functionCall", "function_call") {
        Some(call(&function["id"], function, "args"))
    } else if let Some(result) = field("functionResponse", "function_response") {
        let response = &result["response"];
        let text = match &response["error"] {
            Value::Null => as_text(response.get("output").unwrap_or(response)),
            Value::String(text) => text.clone(),
            error => json!({"ok": false, "error": error}).to_string(),
        };
        let key = result["id"].as_str().or(result["name"].as_str()).unwrap_or_default();
        Some(Piece::Output { key, text, is_error: !response["error"].is_null() })
    } else if part["thought"] == true {
        Some(Piece::Reasoning)
    } else {
        text_block(part)
    }
}

/// `function` has the tool's `name`, and its arguments in the field `arguments`.
fn call<'a>(id: &Value, function: &Value, arguments: &str) -> Piece<'a> {
    let arguments =
        if function[arguments].is_null() { "{}".to_owned() } else { as_text(&function[arguments]) };
    let mut call = ToolCall::new(function["name"].as_str().unwrap_or_default(), arguments);
    call.id = id.as_str().map(str::to_owned);
    Piece::Call(call)
}

fn output<'a>(id: &'a Value, content: &Value, is_error: bool) -> Piece<'a> {
    let text = match content {
        Value::Null => String::new(),
        Value::Array(blocks) => {
            let lines = blocks.iter().filter_map(|block| block.get("text").or(block.get("json")));
            lines.map(as_text).collect::<Vec<_>>().join("\n")
        }
        other => as_text(other),
    };
    Piece::Output { key: id.as_str().unwrap_or_default(), text, is_error }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
