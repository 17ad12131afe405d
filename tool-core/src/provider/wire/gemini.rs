//! Gemini `generateContent`.

use serde_json::{Value, json};

use super::layout::{Arguments, Place, Spelling};
use super::media::{Part, TAKEN_OUT, parts};
use super::{
    Layout, Offer, Reasons, Wire, exact_value, is_blank, list_mut, malformed_call, named, object_at,
    set_tools, take_own_tools,
};
use crate::json::{items, take};
use crate::provider::{Ending, ProviderError, Target, ToolChoice, Turn};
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
    "ESCALATION",
    "PUP_LIMITED_DISABLED",
];

const LAYOUT: Layout = Layout {
    calls: Place {
        list: Some("parts"),
        is_one: |part| part["functionCall"].is_object(),
        holder: "/functionCall",
        id: "id",
    },
    results: Place {
        list: Some("parts"),
        is_one: |part| part["functionResponse"].is_object(),
        holder: "/functionResponse",
        id: "id",
    },
    function: "/functionCall",
    arguments: Arguments::Object("args"),
    schema: "/parametersJsonSchema",
    id: Spelling::ANY,
    name: Spelling { longest: 128, punctuation: Some("_-.:") },
    id_is_optional: true,
};

const DECLARATIONS: &str = "functionDeclarations";

impl Wire for Gemini {
    fn layout(&self) -> &'static Layout {
        &LAYOUT
    }

    fn tool(&self, tool: &Definition, parameters: Value, _: bool) -> Value {
        let mut tool = named(tool);
        tool["parametersJsonSchema"] = parameters;
        tool
    }

    fn list(&self, tools: Vec<Value>) -> Vec<Value> {
        Vec::from_iter((!tools.is_empty()).then(|| Value::from_iter([(DECLARATIONS, tools)])))
    }

    fn apply(&self, request: &mut Value, offer: Offer<'_>) -> Result<(), ProviderError> {
        // Checked first, so that an error leaves the request as it was.
        if !request["toolConfig"].is_null() {
            object_at(request, "toolConfig")?;
        }
        let mut own = take_own_tools(request, &offer)?;
        let mut had_ours = false;
        own.retain_mut(|group| {
            let Some(declarations) = list_mut(group, DECLARATIONS) else { return true };
            had_ours |= declarations.iter().any(offer.is_ours);
            declarations.retain(|tool| !(offer.is_ours)(tool));
            if declarations.is_empty() {
                take(group, DECLARATIONS);
            }
            *group != json!({})
        });
        let own_functions = own.iter().flat_map(|group| items(&group[DECLARATIONS]));
        let mut names: Vec<Value> = own_functions.map(|tool| tool["name"].clone()).collect();
        let has_ours = !offer.tools.is_empty();
        set_tools(request, own, offer.tools);
        if !has_ours {
            // Gemini refuses this setting without functions, or with the name of one that is gone.
            if had_ours && let Some(config) = request.get_mut("toolConfig") {
                take(config, "functionCallingConfig");
                if *config == json!({}) {
                    take(request, "toolConfig");
                }
            }
            return Ok(());
        }
        let mut config = match offer.choice {
            ToolChoice::Auto if offer.is_strict || offer.allowed.is_some() => json!({"mode": "VALIDATED"}),
            ToolChoice::Auto => json!({"mode": "AUTO"}),
            ToolChoice::Required => json!({"mode": "ANY"}),
            ToolChoice::None => json!({"mode": "NONE"}),
            ToolChoice::Tool(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        };
        if let (ToolChoice::Auto | ToolChoice::Required, Some(allowed)) = (offer.choice, offer.allowed) {
            names.extend(allowed.iter().map(|name| json!(name)));
            // An empty list would allow all.
            if names.is_empty() {
                config["mode"] = "NONE".into();
            } else {
                config["allowedFunctionNames"] = names.into();
            }
        }
        request["toolConfig"]["functionCallingConfig"] = config;
        Ok(())
    }

    fn failure(&self, response: &Value) -> Option<ProviderError> {
        let candidate = &response["candidates"][0];
        malformed_call(&candidate["finishReason"], &candidate["finishMessage"])
            .filter(|_| !LAYOUT.calls.any(&candidate["content"]))
    }

    fn read(&self, response: &Value) -> Option<Turn> {
        let is_blocked = response["promptFeedback"]["blockReason"].is_string();
        let candidate =
            Some(&response["candidates"][0]).filter(|candidate| candidate.is_object() || is_blocked)?;
        let parts = items(&candidate["content"]["parts"]);
        let message = json!({"role": "model", "parts": parts});
        let reasons = Reasons { complete: &["STOP"], refused: REFUSED };
        Some(Turn {
            text: parts
                .iter()
                .filter(|part| part["thought"] != true)
                .filter_map(|part| part["text"].as_str())
                .collect(),
            ending: if is_blocked {
                Ending::Refused
            } else {
                reasons.stated_ending(&candidate["finishReason"], LAYOUT.calls.any(&message))
            },
            messages: vec![message],
            ..Turn::empty()
        })
    }

    fn tidy(&self, messages: &mut Vec<Value>) {
        messages.retain_mut(|message| {
            let Some(parts) = list_mut(message, "parts") else { return true };
            // A signature can come on an empty text, and must go back on it.
            parts.retain(|part| !is_blank(&part["text"]) || !part["thoughtSignature"].is_null());
            !parts.iter().all(|part| is_blank(&part["text"]))
        });
    }

    /// Gemini demands its signatures back, and binds them to nothing else.
    fn drop_reasoning(&self, _: &mut Vec<Value>) -> bool {
        false
    }

    fn drop_media(&self, part: &mut Value) -> bool {
        if let Some(result) = part.get_mut("functionResponse") {
            let had_media = take(result, "parts").is_some();
            if had_media && let Some(Value::Object(response)) = result.get_mut("response") {
                let output = response.entry("output").or_insert(Value::Null);
                *output = match output.as_str() {
                    Some(text) => format!("{text}\n{TAKEN_OUT}").into(),
                    None => json!([output, TAKEN_OUT]),
                };
            }
            return had_media;
        }
        let is_media = part.get("inlineData").is_some() || part.get("fileData").is_some();
        if is_media {
            *part = json!({"text": TAKEN_OUT});
        }
        is_media
    }

    fn results(&self, answered: &[(&ToolCall, &Outcome)], target: Target) -> Vec<Value> {
        let results = answered.iter().map(|(call, outcome)| {
            let mut attached = Vec::new();
            let lines = parts(outcome, target, |part| {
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
            let mut result = Value::from_iter([("name", json!(LAYOUT.legal_name(&call.name))), ("response", response)]);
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
