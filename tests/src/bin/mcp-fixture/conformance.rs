//! The tools that the official conformance suite calls by name.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tool_core::{Block, Content, Context, Progress, Tool, ToolError, Tools, agent_tool, tools};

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
    test_input_required_result_elicitation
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
