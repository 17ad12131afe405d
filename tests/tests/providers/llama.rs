//! The client, the agent and the dialects against a real llama.cpp.

#[path = "../../interop/llama/server.rs"]
mod server;

use std::sync::{Arc, Mutex};

use serde_json::json;
use server::{APIS, Llama, request};
use tool_core::agent::{Agent, Conversation, Stop};
use tool_core::provider::{Provider, Server, ToolChoice};
use tool_core::{Tool, agent_tool, tools};
use tool_core_tests::zoo;

use crate::script::view;
use crate::targets::hard_for_grammars;

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn llama_calls_a_tool_and_answers_on_every_endpoint() {
    let llama = Llama::start();
    let parameters =
        json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    let asked = Arc::new(Mutex::new(Vec::new()));
    let get_time = Tool::dynamic("get_time", "Tells the time in a city.", parameters, {
        let asked = Arc::clone(&asked);
        move |arguments, _| {
            asked.lock().unwrap().push(arguments);
            async { Ok(json!("noon")) }
        }
    });
    // So small a model calls a tool only when it must, and answers only when it has none.
    let plain = Agent::new(view([get_time])).each_step(|step| match step.number {
        0 => step.choice = ToolChoice::Required,
        _ => step.view = step.view.clone().filter(|_| false),
    });

    for provider in APIS {
        for (mode, agent) in [("plain", plain.clone()), ("strict", plain.clone().strict())] {
            let streamed = llama.client(provider).target(Server::LlamaCpp);
            for client in [streamed.clone(), streamed.whole()] {
                let client = client.build().unwrap();
                let mut conversation =
                    Conversation::new(provider, request(provider, "What time is it in Paris?", 100)).unwrap();
                let stop = agent.run(&mut conversation, &client).await;
                let case = format!("{mode} {client:?}: {stop:?} after {}", json!(conversation.history()));
                assert_eq!(std::mem::take(&mut *asked.lock().unwrap()), [json!({"city": "Paris"})], "{case}");
                assert!(matches!(stop, Ok(Stop::Answered(text)) if !text.is_empty()), "{case}");
            }
        }
    }
    assert_eq!(llama.complaints(), [""; 0]);
}

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn llama_builds_a_grammar_from_the_zoo_and_from_hard_schemas() {
    let llama = Llama::start();
    llama.assert_grammars_build(&view(zoo::tools())).await;
    llama.assert_grammars_build(&view(hard_for_grammars())).await;

    /// Takes a code.
    #[agent_tool]
    async fn redeem(code: String) -> String {
        code
    }
    // The log does show it when a grammar is dropped.
    let export = view(tools![redeem]).export(Provider::OpenAiChat);
    let mut request = request(Provider::OpenAiChat, "Go.", 1);
    export.apply(&mut request, &ToolChoice::Required).unwrap();
    request["tools"][0]["function"]["parameters"]["properties"]["code"]["pattern"] = json!(r"^\d$");
    llama.build_grammar(&export, &request).await;
    assert_ne!(llama.complaints(), [""; 0]);
}
