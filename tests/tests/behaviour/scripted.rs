//! A model that follows a script, and tools that note when they run.

use std::collections::VecDeque;
use std::future::{Ready, ready};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::agent::{CallStatus, Conversation, Entry, Reply};
use tool_core::provider::Provider;
use tool_core::{Tool, ToolCall};

/// For tests of what is on the wire. Gives its responses in order, and fails once they run out.
pub struct Model {
    responses: VecDeque<Value>,
    pub requests: Vec<Value>,
}

impl Model {
    pub fn new(responses: impl IntoIterator<Item = Value>) -> Self {
        Self { responses: responses.into_iter().collect(), requests: Vec::new() }
    }

    pub fn send(&mut self) -> impl FnMut(Value) -> Ready<Result<Value, &'static str>> {
        |request| {
            self.requests.push(request);
            ready(self.responses.pop_front().ok_or("offline"))
        }
    }

    /// The tools that one request listed.
    pub fn offered(&self, request: usize) -> Vec<&str> {
        let tools = self.requests[request]["tools"].as_array().into_iter().flatten();
        tools.map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
    }
}

pub fn conversation() -> Conversation {
    Conversation::new(Provider::OpenAiChat, json!({"model": "m", "messages": "Hello"})).unwrap()
}

pub fn answer(text: &str) -> Value {
    json!({"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": text}}]})
}

/// A turn of calls, each a name with any arguments after a space. The name is the call's id too.
pub fn calls(calls: &[&str]) -> Value {
    let call = |call: &&str| {
        let (name, arguments) = call.split_once(' ').unwrap_or((call, "{}"));
        json!({"id": name, "type": "function", "function": {"name": name, "arguments": arguments}})
    };
    let message = json!({"role": "assistant", "tool_calls": calls.iter().map(call).collect::<Value>()});
    json!({"choices": [{"finish_reason": "tool_calls", "message": message}]})
}

/// A reply of calls, each a name with any arguments after a space.
pub fn calling(calls: &[&str]) -> Reply {
    let calls = calls.iter().map(|call| call.split_once(' ').unwrap_or((call, "{}")));
    Reply::calls(calls.map(|(name, arguments)| ToolCall::new(name, arguments)))
}

/// Each message as its role, or, for a result, as its call's id and code.
pub fn outline(conversation: &Conversation) -> Vec<String> {
    let line = |message: &Value| match message["tool_call_id"].as_str() {
        Some(id) => {
            let result: Value = serde_json::from_str(message["content"].as_str().unwrap()).unwrap();
            format!("{id}: {}", result["error"]["code"].as_str().unwrap_or("ok"))
        }
        None => message["role"].as_str().unwrap().to_owned(),
    };
    conversation.history().iter().map(line).collect()
}

pub fn hello(provider: Provider) -> Conversation {
    Conversation::new(provider, json!({"model": "m", provider.history_field(): "Hello"})).unwrap()
}

/// Each entry of the transcript as its author, or, for a call, as its tool and its code or status.
pub fn steps(conversation: &Conversation) -> Vec<String> {
    let line = |entry: &Entry| match entry {
        Entry::Call { tool, status: CallStatus::Done { result }, .. } => {
            format!("{tool}: {}", result.code.as_deref().unwrap_or("ok"))
        }
        Entry::Call { tool, status, .. } => format!("{tool}: {}", json!(status)["type"].as_str().unwrap()),
        said => json!(said)["type"].as_str().unwrap().to_owned(),
    };
    conversation.transcript().iter().map(line).collect()
}

/// The tools that ran to their end, in order.
#[derive(Clone, Default)]
pub struct Ran(Arc<Mutex<Vec<String>>>);

impl Ran {
    /// A tool that takes a second.
    pub fn tool(&self, name: &str) -> Tool {
        let (ran, own_name) = (self.clone(), name.to_owned());
        Tool::dynamic(name, "Does its job.", json!({"type": "object", "properties": {}}), move |_, _| {
            let (ran, name) = (ran.clone(), own_name.clone());
            async move {
                tokio::time::sleep(Duration::from_secs(1)).await;
                ran.0.lock().unwrap().push(name);
                Ok(json!("done"))
            }
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}
