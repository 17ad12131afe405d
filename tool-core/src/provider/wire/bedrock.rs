//! Bedrock Converse.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    Part, Wire, add_tools, call, ending_of_claude, exact_value, id, named, object_at, parts,
    without_empty_text,
};
use crate::json::{items, take};
use crate::provider::{ProviderError, ToolChoice, Turn};
use crate::{Definition, Media, Outcome, ToolCall};

pub(super) struct Bedrock;

/// What one message can still take of one kind of media.
struct Allowance {
    left: usize,
    max_bytes: usize,
}

impl Allowance {
    fn takes(&mut self, media: &Media) -> bool {
        let fits = self.left > 0 && media.size() <= self.max_bytes;
        if fits {
            self.left -= 1;
        }
        fits
    }
}

/// A name for one of a call's documents. Names must differ across the whole conversation, and cannot hold every
/// character that an id can.
fn document_name(call_id: &str, number: usize) -> String {
    let digest =
        Sha256::new().chain_update((call_id.len() as u64).to_le_bytes()).chain_update(call_id).finalize();
    format!("result-{}-{number}", data_encoding::HEXLOWER.encode(&digest[..6]))
}

impl Wire for Bedrock {
    fn tool(&self, tool: &Definition, parameters: Value, is_strict: bool) -> Value {
        let mut spec = named(tool);
        spec["inputSchema"] = json!({"json": parameters});
        if is_strict {
            spec["strict"] = true.into();
        }
        json!({"toolSpec": spec})
    }

    /// Bedrock has no choice of "none", so the tools are left out. But it needs one once the history has calls.
    fn apply(
        &self,
        request: &mut Value,
        mut tools: Vec<Value>,
        choice: &ToolChoice,
        _: bool,
    ) -> Result<(), ProviderError> {
        let has_calls = items(&request["messages"])
            .iter()
            .flat_map(|message| items(&message["content"]))
            .any(|block| block.get("toolUse").is_some());
        let config = object_at(request, "toolConfig")?;
        if *choice == ToolChoice::None {
            tools.clear();
            take(config, "tools");
        }
        if !add_tools(config, tools)? {
            if !has_calls {
                take(request, "toolConfig");
                return Ok(());
            }
            let schema = json!({"json": {"type": "object", "properties": {}}});
            config["tools"] = json!([{"toolSpec": {"name": "no_tools", "description": "No tool is available now. Do not call this.", "inputSchema": schema}}]);
        }
        match choice {
            // Auto is the default, and some models refuse any `toolChoice`.
            ToolChoice::Auto | ToolChoice::None => drop(take(config, "toolChoice")),
            ToolChoice::Required => config["toolChoice"] = json!({"any": {}}),
            ToolChoice::Tool(name) => config["toolChoice"] = json!({"tool": {"name": name}}),
        }
        Ok(())
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let content = without_empty_text(response["output"]["message"]["content"].as_array()?);
        let uses = content
            .iter()
            .map(|block| &block["toolUse"])
            .filter(|used| used.is_object() && used["type"] != "server_tool_use");
        let calls: Vec<_> =
            uses.map(|used| call(&used["toolUseId"], &used["name"], &used["input"])).collect();
        let refused = ["guardrail_intervened", "content_filtered"];
        Some(Turn {
            messages: Vec::from_iter(
                (!content.is_empty()).then(|| json!({"role": "assistant", "content": content})),
            ),
            text: content.iter().filter_map(|block| block["text"].as_str()).collect(),
            ending: ending_of_claude(&response["stopReason"], !calls.is_empty(), &refused),
            calls,
            ..Turn::empty()
        })
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)]) -> Vec<Value> {
        let mut images = Allowance { left: 20, max_bytes: 3_750_000 };
        let mut documents = Allowance { left: 5, max_bytes: 4_500_000 };
        let results = answered.iter().map(|(call, outcome)| {
            let blocks = parts(outcome, |part| match part {
                Part::Text(text) => Some(json!({"text": text})),
                Part::Image(media, format) if images.takes(media) => {
                    Some(json!({"image": {"format": format, "source": {"bytes": media.base64}}}))
                }
                Part::Pdf(media) if documents.takes(media) => {
                    let name = document_name(id(call), documents.left);
                    let source = json!({"bytes": media.base64});
                    Some(json!({"document": {"format": "pdf", "name": name, "source": source}}))
                }
                _ => None,
            });
            let mut blocks = blocks.unwrap_or_else(|| match exact_value(outcome) {
                Some(value) => vec![Value::from_iter([("json", value)])],
                None => vec![json!({"text": outcome.json()})],
            });
            let has = |kind| blocks.iter().any(|block| block.get(kind).is_some());
            // Bedrock wants text beside a document.
            if has("document") && !has("text") {
                blocks.insert(0, json!({"text": "The result is attached."}));
            }
            let mut result = Value::from_iter([("toolUseId", json!(id(call))), ("content", blocks.into())]);
            if !outcome.is_ok() {
                result["status"] = json!("error");
            }
            Value::from_iter([("toolResult", result)])
        });
        vec![Value::from_iter([("role", json!("user")), ("content", results.collect())])]
    }

    fn user_message(&self, text: &str) -> Value {
        json!({"role": "user", "content": [{"text": text}]})
    }
}
