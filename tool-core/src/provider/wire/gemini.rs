//! Gemini `generateContent`.

use serde_json::{Value, json};

use super::{Part, Wire, add_tools, call, ending, exact_value, named, object_at, parts};
use crate::json::items;
use crate::provider::{Ending, ProviderError, ToolChoice, Turn};
use crate::{Definition, Outcome, ToolCall};

pub(super) struct Gemini;

const REFUSED: &[&str] = &[
    "SAFETY",
    "RECITATION",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "MODEL_ARMOR",
];

impl Wire for Gemini {
    fn tool(&self, tool: &Definition, parameters: Value, _: bool) -> Value {
        let mut tool = named(tool);
        tool["parametersJsonSchema"] = parameters;
        tool
    }

    fn list(&self, tools: Vec<Value>) -> Vec<Value> {
        Vec::from_iter((!tools.is_empty()).then(|| Value::from_iter([("functionDeclarations", tools)])))
    }

    fn apply(
        &self,
        request: &mut Value,
        tools: Vec<Value>,
        choice: &ToolChoice,
        is_strict: bool,
    ) -> Result<(), ProviderError> {
        if tools.is_empty() {
            return add_tools(request, tools).map(drop);
        }
        // Checked first, so that an error leaves the request as it was.
        if !request["toolConfig"].is_null() {
            object_at(request, "toolConfig")?;
        }
        add_tools(request, tools)?;
        request["toolConfig"]["functionCallingConfig"] = match choice {
            ToolChoice::Auto => json!({"mode": if is_strict { "VALIDATED" } else { "AUTO" }}),
            ToolChoice::Required => json!({"mode": "ANY"}),
            ToolChoice::None => json!({"mode": "NONE"}),
            ToolChoice::Tool(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        };
        Ok(())
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let is_blocked = response["promptFeedback"]["blockReason"].is_string();
        let candidate =
            Some(&response["candidates"][0]).filter(|candidate| candidate.is_object() || is_blocked)?;
        let parts = items(&candidate["content"]["parts"]);
        let calls = parts.iter().map(|part| &part["functionCall"]).filter(|function| function.is_object());
        Some(Turn {
            messages: Vec::from_iter((!parts.is_empty()).then(|| candidate["content"].clone())),
            text: parts
                .iter()
                .filter(|part| part["thought"] != true)
                .filter_map(|part| part["text"].as_str())
                .collect(),
            calls: calls
                .map(|function| call(&function["id"], &function["name"], &function["args"]))
                .collect(),
            ending: if is_blocked {
                Ending::Refused
            } else {
                ending(&candidate["finishReason"], &["STOP"], REFUSED)
            },
            ..Turn::empty()
        })
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)]) -> Vec<Value> {
        let results = answered.iter().map(|(call, outcome)| {
            let mut attached = Vec::new();
            let lines = parts(outcome, |part| {
                let (mime_type, media) = match part {
                    Part::Text(text) => return Some(text.into()),
                    Part::Image(_, "gif") | Part::Audio(..) => return None,
                    Part::Image(media, format) => (format!("image/{format}"), media),
                    Part::Pdf(media) => ("application/pdf".to_owned(), media),
                };
                attached.push(json!({"inlineData": {"mimeType": mime_type, "data": media.base64}}));
                Some(format!("[attachment {}]", attached.len()).into())
            });
            // Gemini takes a `$ref` key for a reference to media, so such a result goes as text.
            let value = exact_value(outcome).filter(|_| lines.is_none() && !outcome.json().contains(r#""$ref""#));
            // Without `output` or `error` around it, a result's own `error` field would read as a failure.
            let response = match (lines, value) {
                (Some(lines), _) => json!({"output": lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n")}),
                (_, value) if outcome.is_ok() => Value::from_iter([("output", value.unwrap_or_else(|| outcome.json().into()))]),
                (_, value) => json!({"error": value.map_or_else(|| outcome.json().into(), |mut value| value["error"].take())}),
            };
            let mut result = Value::from_iter([("name", json!(call.name)), ("response", response)]);
            if let Some(id) = &call.id {
                result["id"] = json!(id);
            }
            if !attached.is_empty() {
                result["parts"] = attached.into();
            }
            Value::from_iter([("functionResponse", result)])
        });
        vec![Value::from_iter([("role", json!("user")), ("parts", results.collect())])]
    }

    fn user_message(&self, text: &str) -> Value {
        json!({"role": "user", "parts": [{"text": text}]})
    }
}
