//! The rmcp handler beside the registry: what the conformance suite wants that is not a tool, and the tools whose
//! `input_required` results it prescribes.

#![allow(deprecated, reason = "the suite tests logging, sampling and roots on the older versions")]

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

use crate::conformance::from_json;

type Request = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

const PNG: &str = "iVBORw0KGgo=";

const TOOLS: [&str; 6] = [
    "test_missing_capability",
    "test_input_required_result_sampling",
    "test_input_required_result_list_roots",
    "test_input_required_result_multiple_inputs",
    "test_input_required_result_multi_round",
    "test_input_required_result_capabilities",
];

const PROMPTS: [&str; 5] = [
    "test_simple_prompt",
    "test_prompt_with_arguments",
    "test_prompt_with_embedded_resource",
    "test_prompt_with_image",
    "test_input_required_result_prompt",
];

pub struct Hosted;

fn elicitation(field: &str) -> Value {
    let form = json!({"type": "object", "properties": {field: {"type": "string"}}, "required": [field]});
    json!({"method": "elicitation/create", "params": {"message": format!("Your {field}?"), "requestedSchema": form}})
}

fn sampling() -> Value {
    let message =
        json!({"role": "user", "content": {"type": "text", "text": "What is the capital of France?"}});
    json!({"method": "sampling/createMessage", "params": {"messages": [message], "maxTokens": 100}})
}

fn roots() -> Value {
    json!({"method": "roots/list", "params": {}})
}

/// The request for `questions`, unless `answers` has one for each.
fn unanswered(
    questions: Value,
    answers: Option<&InputResponses>,
    state: &str,
) -> Option<InputRequiredResult> {
    let is_answered = |key: &String| answers.is_some_and(|answers| answers.contains_key(key));
    let is_complete = questions.as_object()?.keys().all(is_answered);
    (!is_complete).then(|| InputRequiredResult::new(Some(from_json(questions)), Some(state.to_owned())))
}

impl ServerHandler for Hosted {
    fn get_info(&self) -> ServerConfig {
        let offered =
            json!({"prompts": {}, "resources": {"subscribe": true}, "completions": {}, "logging": {}});
        ServerConfig::new(from_json(offered))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        let tool =
            json!({"name": name, "description": "Needs the client.", "inputSchema": {"type": "object"}});
        TOOLS.contains(&name).then(|| from_json(tool))
    }

    async fn list_tools(&self, page: Page, _: Request) -> Result<ListToolsResult, ErrorData> {
        rmcp::handler::server::common::reject_cursor(page.as_ref())?;
        Ok(ListToolsResult::with_all_items(TOOLS.iter().filter_map(|name| self.get_tool(name)).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        let can_sample = request.client_capabilities().is_some_and(|can| can.sampling.is_some());
        let answers = call.input_responses.as_ref();
        let is_second_step = call.request_state.as_deref() == Some("second")
            || answers.is_some_and(|answers| answers.contains_key("step1"));
        let questions = match call.name.trim_start_matches("test_input_required_result_") {
            "sampling" => json!({"capital_question": sampling()}),
            "list_roots" => json!({"client_roots": roots()}),
            "multiple_inputs" => {
                json!({"user_name": elicitation("name"), "greeting": sampling(), "client_roots": roots()})
            }
            "multi_round" if is_second_step => json!({"step2": elicitation("color")}),
            "multi_round" => json!({"step1": elicitation("name")}),
            _ if can_sample => json!({"capital_question": sampling()}),
            _ => {
                return Err(ErrorData::missing_required_client_capability(from_json(
                    json!({"sampling": {}}),
                )));
            }
        };
        Ok(match unanswered(questions, answers, if is_second_step { "second" } else { "first" }) {
            Some(asked) => asked.into(),
            None => CallToolResult::success(vec![ContentBlock::text(json!(answers).to_string())]).into(),
        })
    }

    async fn list_prompts(&self, _: Page, _: Request) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(
            PROMPTS.map(|name| Prompt::new(name, Some("A test."), None)).into(),
        ))
    }

    async fn get_prompt(
        &self,
        prompt: GetPromptRequestParams,
        _: Request,
    ) -> Result<GetPromptResponse, ErrorData> {
        let arguments = json!(prompt.arguments);
        let content = match prompt.name.as_str() {
            "test_simple_prompt" => ContentBlock::text("This is a simple prompt for testing."),
            "test_prompt_with_arguments" => ContentBlock::text(format!("Prompt with arguments: {arguments}")),
            "test_prompt_with_embedded_resource" => {
                let uri = arguments["resourceUri"].as_str().unwrap_or_default();
                ContentBlock::resource(ResourceContents::text("Embedded resource content for testing.", uri))
            }
            "test_prompt_with_image" => ContentBlock::image(PNG, "image/png"),
            "test_input_required_result_prompt" => {
                let answers = prompt.input_responses.as_ref();
                if let Some(asked) =
                    unanswered(json!({"user_context": elicitation("context")}), answers, "first")
                {
                    return Ok(asked.into());
                }
                ContentBlock::text(json!(answers).to_string())
            }
            _ => return Err(ErrorData::invalid_params("no such prompt", None)),
        };
        Ok(GetPromptResult::new(vec![PromptMessage::new(Role::User, content)]).into())
    }

    async fn list_resources(&self, _: Page, _: Request) -> Result<ListResourcesResult, ErrorData> {
        let resource = |name| Resource::new(format!("test://{name}"), name).with_description("A test.");
        Ok(ListResourcesResult::with_all_items(["static-text", "static-binary"].map(resource).into()))
    }

    async fn read_resource(
        &self,
        ReadResourceRequestParams { uri, .. }: ReadResourceRequestParams,
        _: Request,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let id = uri.strip_prefix("test://template/").and_then(|rest| rest.strip_suffix("/data"));
        let contents = match (uri.as_str(), id) {
            ("test://static-text", _) => ResourceContents::text("This is the static text resource.", &uri),
            ("test://static-binary", _) => ResourceContents::blob(PNG, &uri).with_mime_type("image/png"),
            (_, Some(id)) => ResourceContents::text(format!("Data for ID: {id}"), &uri),
            _ => return Err(ErrorData::resource_not_found("Resource not found", Some(json!({"uri": uri})))),
        };
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    // Its resources never change, and all of its log messages have one level.
    async fn subscribe(&self, _: SubscribeRequestParams, _: Request) -> Result<(), ErrorData> {
        Ok(())
    }

    async fn unsubscribe(&self, _: UnsubscribeRequestParams, _: Request) -> Result<(), ErrorData> {
        Ok(())
    }

    async fn set_level(&self, _: SetLevelRequestParams, _: Request) -> Result<(), ErrorData> {
        Ok(())
    }
}
