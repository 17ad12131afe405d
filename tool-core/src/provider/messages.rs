//! A history read back: who wrote each message, and which result answers which call.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};

use super::wire::ATTACHMENTS;
use super::{Provider, Thread};
use crate::ToolCall;
use crate::json::items;

/// One item of a history, in the same terms for every provider.
pub(crate) struct Message {
    pub(crate) author: Author,
    /// What a person would read. Beside results, it is the user's.
    pub(crate) text: String,
    /// Whether one of its blocks is reasoning.
    pub(crate) has_reasoning: bool,
    pub(crate) calls: Vec<Call>,
}

impl Message {
    /// Whether the user says something in it, perhaps beside results.
    pub(crate) fn is_from_user(&self) -> bool {
        self.author == Author::User || (self.author == Author::Tool && !self.text.is_empty())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    /// A system or developer message.
    System,
    User,
    /// The library, under the user's role, as when it reminds the model of something.
    Library,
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

/// The calls of one message that share a key, and have no result yet.
#[derive(Default)]
struct Unanswered {
    position: usize,
    indexes: VecDeque<usize>,
}

impl Thread {
    /// As [`Provider::read_history`], which cannot tell the library's prompts from the user's words.
    pub(crate) fn read_history(&self) -> Vec<Message> {
        let mut messages = self.provider().read_history(self.history());
        for (message, item) in messages.iter_mut().zip(self.history()) {
            if message.author == Author::User && self.prompts.contains(item) {
                message.author = Author::Library;
            }
        }
        messages
    }
}

impl Provider {
    /// One [`Message`] for each item of `history`. What is not understood has no text and no calls.
    pub(crate) fn read_history(self, history: &[Value]) -> Vec<Message> {
        let layout = self.wire().layout();
        let mut messages: Vec<Message> = Vec::new();
        let mut open: HashMap<&str, Unanswered> = HashMap::new();
        for (position, item) in history.iter().enumerate() {
            for result in layout.results.all(item) {
                if let Some(unanswered) = open.get_mut(layout.results.key(result))
                    && let Some(index) = unanswered.indexes.pop_front()
                {
                    messages[unanswered.position].calls[index].output = Some(self.output(result, position));
                }
            }
            let mut calls = Vec::new();
            for call in layout.calls.all(item) {
                let unanswered = open.entry(layout.calls.key(call)).or_default();
                // Some models number each turn's calls anew.
                if unanswered.position != position {
                    *unanswered = Unanswered { position, indexes: VecDeque::new() };
                }
                unanswered.indexes.push_back(calls.len());
                calls.push(Call { call: layout.read_call(call).call, output: None });
            }
            let author = self.author(item);
            let text = match author {
                // A model's blocks can end mid-sentence, as around a citation.
                Author::Model => texts(item).concat(),
                // The whole item is a result, or the media of some.
                Author::Tool if matches!(self, Self::OpenAiChat | Self::OpenAiResponses) => String::new(),
                _ => texts(item).join("\n"),
            };
            messages.push(Message { author, text, has_reasoning: blocks(item).any(is_reasoning), calls });
        }
        messages
    }

    fn author(self, item: &Value) -> Author {
        let layout = self.wire().layout();
        // Gemini also takes this spelling.
        let has_results =
            layout.results.any(item) || blocks(item).any(|part| part["function_response"].is_object());
        match item["role"].as_str() {
            Some("system" | "developer") => Author::System,
            _ if layout.is_from_model(item) => Author::Model,
            _ if has_results || item["content"][0]["text"] == ATTACHMENTS => Author::Tool,
            Some("user") => Author::User,
            None if self == Self::Gemini => Author::User,
            _ => Author::Tool,
        }
    }

    fn output(self, result: &Value, position: usize) -> Output {
        let (text, is_error) = match self {
            Self::OpenAiChat => (lines(&result["content"]), false),
            Self::OpenAiResponses => (lines(&result["output"]), false),
            Self::Anthropic => (lines(&result["content"]), result["is_error"] == true),
            Self::Bedrock => {
                (lines(&result["toolResult"]["content"]), result["toolResult"]["status"] == "error")
            }
            Self::Gemini => {
                let response = &result["functionResponse"]["response"];
                match &response["error"] {
                    Value::Null => (as_text(response.get("output").unwrap_or(response)), false),
                    Value::String(text) => (text.clone(), true),
                    error => (json!({"ok": false, "error": error}).to_string(), true),
                }
            }
        };
        Output { position, text, is_error }
    }
}

fn blocks(item: &Value) -> impl Iterator<Item = &Value> {
    items(&item["content"]).iter().chain(items(&item["parts"]))
}

fn is_reasoning(block: &Value) -> bool {
    matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking" | "reasoning_text"))
        || block["reasoningContent"].is_object()
        || block["thought"] == true
}

fn texts(item: &Value) -> Vec<&str> {
    if let Some(text) = item["content"].as_str() {
        return vec![text];
    }
    let said = blocks(item).filter(|block| !is_reasoning(block));
    said.filter_map(|block| block["text"].as_str().or(block["refusal"].as_str())).collect()
}

/// The text of a result's `content`. On Anthropic, a search's result only refers to the tools that it found.
fn lines(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::Array(blocks) => {
            let fields = ["text", "json", "tool_name"];
            let lines = blocks.iter().filter_map(|block| fields.iter().find_map(|field| block.get(field)));
            lines.map(as_text).collect::<Vec<_>>().join("\n")
        }
        other => as_text(other),
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
