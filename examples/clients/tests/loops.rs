//! Each client against a model on loopback that calls a tool, and then repeats its result.

use async_openai::config::OpenAIConfig;
use axum::{Json, Router};
use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use serde_json::{Value, json};
use tool_core::agent::{Agent, Conversation, Stop};
use tool_core::provider::Provider;
use tool_core::{Context, Registry, View, agent_tool, tools};

const RESULT: &str = r#"{"ok":true,"result":42}"#;

/// Doubles a number.
#[agent_tool(read_only)]
async fn double(n: u32) -> u32 {
    n * 2
}

fn view() -> View {
    Registry::builder().tools(tools![double]).build().unwrap().view(&Context::new())
}

async fn respond(Json(request): Json<Value>) -> Json<Value> {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    let choice = if last["role"] == "tool" {
        json!({"finish_reason": "stop", "message": {"role": "assistant", "content": last["content"]}})
    } else {
        let function = json!({"name": request["tools"][0]["function"]["name"], "arguments": r#"{"n":21}"#});
        let call = json!({"id": "c1", "type": "function", "function": function});
        json!({"finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [call]}})
    };
    Json(json!({"model": "m", "choices": [choice]}))
}

async fn serve() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(respond)).into_future());
    url
}

#[tokio::test]
async fn async_openai_sends_for_the_agent() {
    let config = OpenAIConfig::new().with_api_base(serve().await).with_api_key("none");
    let client = async_openai::Client::with_config(config);
    let mut conversation = Conversation::new(Provider::OpenAiChat, json!({"model": "m"})).unwrap();
    conversation.say("Double 21.");
    let stop = tool_core_clients::async_openai::run(&Agent::new(view()), &mut conversation, &client).await;
    assert!(matches!(&stop, Ok(Stop::Answered(text)) if text == RESULT), "{stop:?}");
}

#[tokio::test]
async fn genai_runs_the_tools() {
    let model = ServiceTarget {
        endpoint: Endpoint::from_owned(format!("{}/", serve().await)),
        auth: AuthData::from_single("none"),
        model: ModelIden::new(AdapterKind::OpenAI, "m"),
    };
    let client = genai::Client::new().unwrap();
    let answer = tool_core_clients::genai::answer(&client, model.into(), &view(), "Double 21.").await;
    assert_eq!(answer.unwrap().as_deref(), Some(RESULT));
}
