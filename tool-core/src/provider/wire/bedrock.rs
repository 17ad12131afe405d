//! Bedrock Converse.

use serde_json::{Value, json};

use super::{Part, Wire, add_tools, call, ending, exact_value, id, named, object_at, parts};
use crate::provider::{ProviderError, ToolChoice, Turn};
use crate::schema::{items, take};
use crate::store::Id;
use crate::{Definition, Outcome, ToolCall};

pub(super) struct Bedrock;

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
        if *choice == ToolChoice::None {
            tools.clear();
        }
        let config = object_at(request, "toolConfig")?;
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
        let message = &response["output"]["message"];
        let content = message["content"].as_array()?;
        let uses = content
            .iter()
            .map(|block| &block["toolUse"])
            .filter(|used| used.is_object() && used["type"] != "server_tool_use");
        Some(Turn {
            messages: Vec::from_iter((!content.is_empty()).then(|| message.clone())),
            text: content.iter().filter_map(|block| block["text"].as_str()).collect(),
            calls: uses.map(|used| call(&used["toolUseId"], &used["name"], &used["input"])).collect(),
            ending: ending(
                &response["stopReason"],
                &["tool_use", "end_turn"],
                &["guardrail_intervened", "content_filtered"],
            ),
        })
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)]) -> Vec<Value> {
        let results = answered.iter().map(|(call, outcome)| {
            let mut documents = 0_u32;
            let blocks = parts(outcome, |part| match part {
                Part::Text(text) => Some(json!({"text": text})),
                Part::Image(media, format) => Some(json!({"image": {"format": format, "source": {"bytes": media.base64}}})),
                Part::Pdf(media) => {
                    // Document names must differ across the whole conversation.
                    documents += 1;
                    let name = format!("result-{:.12}-{documents}", Id::of([id(call)]).to_string());
                    Some(json!({"document": {"format": "pdf", "name": name, "source": {"bytes": media.base64}}}))
                }
                Part::Audio(..) => None,
            });
            let whole = || exact_value(outcome).map_or_else(|| json!({"text": outcome.json()}), |value| Value::from_iter([("json", value)]));
            let mut result = Value::from_iter([("toolUseId", json!(id(call))), ("content", blocks.unwrap_or_else(|| vec![whole()]).into())]);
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
