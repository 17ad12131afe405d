//! genai has request types of its own, so the loop is written here. Each call still passes validation and the guards.

use genai::chat::{ChatMessage, ChatRequest, StopReason, Tool, ToolResponse};
use genai::{Client, ModelSpec};
use tool_core::{ToolCall, View};

const MAX_STEPS: usize = 25;

/// The model's answer to `question`, or `None` if it still calls tools after 25 requests.
pub async fn answer(
    client: &Client,
    model: ModelSpec,
    view: &View,
    question: &str,
) -> genai::Result<Option<String>> {
    let tools = view.definitions().map(|tool| {
        Tool::new(tool.name()).with_description(tool.description()).with_schema(tool.parameters().clone())
    });
    let mut request = ChatRequest::from_user(question).with_system(view.guidance()).with_tools(tools);
    for _ in 0..MAX_STEPS {
        let response = client.exec_chat(model.clone(), request.clone(), None).await?;
        let asked = response.tool_calls();
        if asked.is_empty() {
            return Ok(Some(response.texts().concat()));
        }
        let is_complete =
            matches!(response.stop_reason, Some(StopReason::Completed(_) | StopReason::ToolCall(_)));
        let calls = asked.iter().map(|asked| {
            let mut call = ToolCall::new(&asked.fn_name, asked.fn_arguments.to_string()).id(&asked.call_id);
            // A call that was cut off can look whole, and must not run.
            call.incomplete = !is_complete;
            call
        });
        let batch = view.call_batch(calls.collect::<Vec<_>>()).await;
        let results: Vec<ToolResponse> = std::iter::zip(asked, batch.outcomes())
            .map(|(asked, outcome)| ToolResponse::from_tool_call(asked, outcome.json()))
            .collect();
        request = request.append_message(ChatMessage::assistant(response.content)).append_message(results);
    }
    Ok(None)
}
