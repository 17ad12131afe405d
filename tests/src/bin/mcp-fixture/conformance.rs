//! The tools that the official conformance suite calls by name.

#![allow(deprecated, reason = "the suite tests logging and sampling on the older versions")]

use std::sync::OnceLock;
use std::time::Duration;

use rmcp::model::{ElicitRequest, ServerRequest};
use rmcp::{Peer, RoleServer};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tool_core::mcp::Server;
use tool_core::{Block, Content, Context, OrInternal, Progress, Tool, ToolError, Tools, agent_tool, tools};

/// The server whose list of tools the suite asks to change.
pub static SERVER: OnceLock<Server> = OnceLock::new();

pub fn from_json<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).expect("the fixture's JSON follows the protocol")
}

pub fn tools() -> Tools {
    let typed = tools![
        test_simple_text,
        test_image_content,
        test_audio_content,
        test_embedded_resource,
        test_multiple_content_types,
        test_error_handling,
        test_tool_with_progress,
        test_logging_tool,
        test_tool_with_logging,
        test_sampling,
        test_elicitation,
        test_elicitation_sep1034_defaults,
        test_elicitation_sep1330_enums,
        test_trigger_tool_change,
        test_header_argument,
        test_streaming_elicitation,
        test_input_required_result_elicitation,
        test_input_required_result_request_state,
        test_input_required_result_tampered_state,
    ];
    typed.and([literal_schema()])
}

fn image() -> Block {
    Block::image("image/png", b"\x89PNG\r\n\x1a\n")
}

/// Gives text.
#[agent_tool(read_only)]
async fn test_simple_text() -> Content {
    Content::text("This is a simple text response for testing.")
}

/// Gives a picture.
#[agent_tool(read_only)]
async fn test_image_content() -> Content {
    image().into()
}

/// Gives a sound.
#[agent_tool(read_only)]
async fn test_audio_content() -> Content {
    Block::audio("audio/wav", b"RIFF\x04\0\0\0WAVE").into()
}

/// Gives a document.
#[agent_tool(read_only)]
async fn test_embedded_resource() -> Content {
    Block::text_resource("test://embedded-resource", "text/plain", "This is an embedded resource content.")
        .into()
}

/// Gives text, a picture and a document.
#[agent_tool(read_only)]
async fn test_multiple_content_types() -> Content {
    let document = Block::text_resource(
        "test://mixed-content-resource",
        "application/json",
        r#"{"test":"data","value":123}"#,
    );
    Content::text("Multiple content types test:").and(image()).and(document)
}

/// Fails.
#[agent_tool(read_only)]
async fn test_error_handling() -> Result<(), ToolError> {
    Err(ToolError::new("INTENDED", "This tool intentionally returns an error for testing"))
}

/// Reports progress.
#[agent_tool(read_only)]
async fn test_tool_with_progress(#[context] context: &Context) {
    for done in [0, 50, 100] {
        context.report(Progress::new(done).of(100));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Sends the client no log messages.
#[agent_tool(read_only)]
async fn test_logging_tool() {}

/// Sends the client three log messages.
#[agent_tool(read_only)]
async fn test_tool_with_logging(#[context] peer: &Peer<RoleServer>) -> Result<(), ToolError> {
    for text in ["Tool execution started", "Tool processing data", "Tool execution completed"] {
        peer.notify_logging_message(from_json(json!({"level": "info", "data": text}))).await.or_internal()?;
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// Asks the client's model.
#[agent_tool(read_only)]
async fn test_sampling(prompt: String, #[context] peer: &Peer<RoleServer>) -> Result<Content, ToolError> {
    let message = json!({"role": "user", "content": {"type": "text", "text": prompt}});
    let answer = peer.create_message(from_json(json!({"messages": [message], "maxTokens": 100}))).await;
    Ok(Content::text(format!("LLM response: {}", json!(answer.or_internal()?))))
}

async fn elicit(peer: &Peer<RoleServer>, message: &str, mut form: Value) -> Result<Content, ToolError> {
    form["type"] = "object".into();
    let question = ElicitRequest::new(from_json(json!({"message": message, "requestedSchema": form})));
    let answer = peer.send_request(ServerRequest::ElicitRequest(question)).await.or_internal()?;
    Ok(Content::text(format!("Elicitation completed: {}", json!(answer))))
}

/// Shows a form with the model's message.
#[agent_tool(read_only)]
async fn test_elicitation(message: String, #[context] peer: &Peer<RoleServer>) -> Result<Content, ToolError> {
    let fields = json!({"username": {"type": "string"}, "email": {"type": "string"}});
    elicit(peer, &message, json!({"properties": fields, "required": ["username", "email"]})).await
}

/// Shows a form with a default of each type.
#[agent_tool(read_only)]
async fn test_elicitation_sep1034_defaults(#[context] peer: &Peer<RoleServer>) -> Result<Content, ToolError> {
    let fields = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    elicit(peer, "Check these.", json!({"properties": fields})).await
}

/// Shows a form with each kind of choice.
#[agent_tool(read_only)]
async fn test_elicitation_sep1330_enums(#[context] peer: &Peer<RoleServer>) -> Result<Content, ToolError> {
    let untitled = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = json!([{"const": "value1", "title": "First"}, {"const": "value2", "title": "Second"}]);
    let fields = json!({
        "untitledSingle": untitled,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": untitled},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    elicit(peer, "Choose.", json!({"properties": fields})).await
}

/// Replaces the registry.
#[agent_tool]
async fn test_trigger_tool_change() {
    let server = SERVER.get().expect("`main` sets it");
    server.replace(server.registry());
}

#[derive(Deserialize, JsonSchema)]
struct Routed {
    #[schemars(extend("x-mcp-header" = "Region"))]
    region: String,
}

/// Has an argument that clients repeat in a header.
#[agent_tool(read_only)]
async fn test_header_argument(#[arg(flatten)] routed: Routed) -> String {
    routed.region
}

#[derive(Deserialize, JsonSchema)]
struct Person {
    name: String,
}

/// Greets the user by the name that they give.
#[agent_tool(read_only)]
async fn test_input_required_result_elicitation(#[ask("What is your name?")] user_name: Person) -> Content {
    Content::text(format!("Hello, {}!", user_name.name))
}

macro_rules! approved {
    ($($name:ident)*) => {$(
        /// Needs approval.
        #[agent_tool(confirm = "Please confirm")]
        async fn $name() -> Content {
            Content::text("state-ok")
        }
    )*};
}

approved! {
    test_streaming_elicitation
    test_input_required_result_request_state
    test_input_required_result_tampered_state
}

/// The suite looks for these very keywords.
fn literal_schema() -> Tool {
    let text = json!({"type": "string"});
    let parameters = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text}}},
        "properties": {
            "name": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": text,
            "email": text,
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    });
    let description = "Tool with JSON Schema 2020-12 features";
    Tool::dynamic("json_schema_2020_12_tool", description, parameters, |arguments, _| async { Ok(arguments) })
}
