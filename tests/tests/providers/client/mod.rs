//! `provider::Client` and other transports, against scripted servers.

mod failures;
mod server;

use std::io;

use serde_json::{Value, json};
use server::Reply::{self, Closes};
use server::{Server, http};
use tool_core::agent::{Agent, Conversation, Stop};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{Client, ClientBuilder, ClientError, Delta, SendError, Transport, Turn};
use tool_core::{View, provider};
use tool_core_tests::servers::Process;
use tool_core_tests::streams;

use crate::script::{response, view};
use crate::support::echo;

fn tools() -> View {
    view([echo("show", json!({"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}}))])
}

fn calling(provider: Provider) -> Value {
    response(provider, "a", &[("show", json!({"n": 1}))])
}

fn streamed(provider: Provider, response: &Value) -> Reply {
    Closes(http(200, "", streams::write(provider, response)))
}

fn whole(response: &Value) -> Reply {
    Closes(http(200, "", format!("\n {response}")))
}

/// The result of one request, and the text that was shown.
async fn ask(client: ClientBuilder, request: Value) -> (Result<Turn, SendError<io::Error>>, String) {
    let client = client.build().unwrap();
    let mut shown = String::new();
    let show = |delta| {
        if let Delta::Text { text } = delta {
            shown.push_str(&text);
        }
    };
    (client.send(&tools().export(client.provider()), &request, show).await, shown)
}

#[tokio::test]
async fn each_provider_gets_its_own_address_headers_and_body() {
    let bearer = "authorization: Bearer sk-1234\r\n";
    let with_usage = json!({"model": "a/b", "stream": true, "stream_options": {"include_usage": true}});
    let flagged = json!({"model": "a/b", "stream": true});
    for (provider, key, stream_path, whole_path, body) in [
        (OpenAiChat, bearer, "/v1/chat/completions", "/v1/chat/completions", with_usage),
        (OpenAiResponses, bearer, "/v1/responses", "/v1/responses", flagged.clone()),
        (
            Anthropic,
            "anthropic-version: 2023-06-01\r\nx-api-key: sk-1234\r\n",
            "/v1/messages",
            "/v1/messages",
            flagged,
        ),
        (
            Gemini,
            "x-goog-api-key: sk-1234\r\n",
            "/v1beta/models/a%2Fb:streamGenerateContent?alt=sse",
            "/v1beta/models/a%2Fb:generateContent",
            json!({}),
        ),
        (Bedrock, bearer, "/model/a%2Fb/converse-stream", "/model/a%2Fb/converse", json!({})),
    ] {
        let response = calling(provider);
        // The last server ignores the wish for a stream.
        let server =
            Server::start(vec![streamed(provider, &response), whole(&response), whole(&response)]).await;
        let client = Client::builder(provider).url(&server.url).key("sk-1234\n");
        for client in [client.clone(), client.clone().whole(), client] {
            let (turn, shown) = ask(client, json!({"model": "a/b", "stream": false})).await;
            assert_eq!(turn.unwrap().calls, tools().export(provider).read(&response).unwrap().calls);
            assert_eq!(shown, "Done.", "{provider:?}");
        }
        let received = server.received();
        for (request, path) in received.iter().zip([stream_path, whole_path]) {
            assert!(
                request.head.starts_with(&format!("POST {path} ")) && request.head.contains(key),
                "{request:?}"
            );
        }
        assert_eq!(received[0].text, body.to_string());
        assert_eq!(received[1].body.get("stream"), None);
    }
}

#[tokio::test]
async fn a_url_may_be_an_origin_a_base_or_an_endpoint() {
    for (provider, given, model, path) in [
        (OpenAiChat, "/api/v4/", "m", "/api/v4/chat/completions"),
        (OpenAiChat, "/chat/completions?v=1", "m", "/chat/completions?v=1"),
        (Anthropic, "/anthropic", "m", "/anthropic/v1/messages"),
        (Anthropic, "/v1/", "m", "/v1/messages"),
        (Gemini, "/v1", "models/m", "/v1/models/m:generateContent"),
        (Bedrock, "/", "../x?y#z", "/model/..%2Fx%3Fy%23z/converse"),
    ] {
        let server = Server::start(vec![whole(&calling(provider))]).await;
        let client = Client::builder(provider).url(format!("{}{given}", server.url)).whole();
        ask(client, json!({"model": model})).await.0.unwrap();
        assert_eq!(server.received()[0].head.split(' ').nth(1), Some(path));
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_right_is_not_sent() {
    let server = Server::start(vec![whole(&calling(Gemini))]).await;
    let client = Client::builder(Gemini).url(&server.url).build().unwrap();
    for (provider, request, problem) in [
        (Gemini, json!({}), "must name its model"),
        (Gemini, json!([]), "must be a JSON object"),
        (Anthropic, json!({"model": "m"}), "speaks Gemini, but the request is for Anthropic"),
    ] {
        let error = client.send(&tools().export(provider), &request, drop).await.unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
    assert!(server.received().is_empty());
}

#[test]
fn wrong_settings_fail_the_build() {
    let keyed = |provider| Client::builder(provider).key("sk-1234");
    let failure = |builder: ClientBuilder| builder.build().unwrap_err();
    assert!(matches!(failure(keyed(OpenAiChat).url("localhost:11434")), ClientError::Url));
    assert!(matches!(failure(keyed(OpenAiChat).target(provider::Server::Ollama)), ClientError::NoUrl));
    assert!(matches!(failure(keyed(Bedrock).region("example.com/")), ClientError::Region));
    assert!(matches!(
        failure(keyed(Anthropic).key(" ")),
        ClientError::NoKey { variable: "ANTHROPIC_API_KEY" }
    ));
    let broken = failure(keyed(Anthropic).key("sk-1234\nx: y"));
    assert_eq!(format!("{broken:?}"), r#"Header { name: "x-api-key" }"#);
}

/// The environment cannot be changed safely inside a process, so the test runs itself again.
#[tokio::test]
async fn a_key_from_the_environment_is_for_its_provider_alone() {
    let variables = [
        ("OPENAI_API_KEY", "sk-own"),
        ("ANTHROPIC_API_KEY", "sk-own"),
        ("GEMINI_API_KEY", "sk-own"),
        ("AWS_BEARER_TOKEN_BEDROCK", "sk-own"),
        ("AWS_REGION", "eu-west-1"),
        ("TOOL_CORE_IS_RERUN", "1"),
    ];
    if std::env::var_os("TOOL_CORE_IS_RERUN").is_none() {
        let mut rerun =
            Process::rerun("client::a_key_from_the_environment_is_for_its_provider_alone", variables);
        return assert!(rerun.read_until("1 passed").is_some());
    }
    for (provider, host) in [
        (OpenAiChat, "api.openai.com"),
        (OpenAiResponses, "api.openai.com"),
        (Anthropic, "api.anthropic.com"),
        (Gemini, "generativelanguage.googleapis.com"),
        (Bedrock, "bedrock-runtime.eu-west-1.amazonaws.com"),
    ] {
        // This one is only built.
        let own = format!("{:?}", Client::new(provider).unwrap());
        assert!(own.contains(&format!("server: https://{host},")) && !own.contains("sk-own"), "{own}");

        let server = Server::start(vec![whole(&calling(provider))]).await;
        ask(Client::builder(provider).url(&server.url), json!({"model": "m"})).await.0.unwrap();
        assert!(!server.received()[0].head.contains("sk-own"));
    }
}

#[tokio::test]
async fn a_spawned_agent_runs_on_a_client_and_follows_its_target() {
    let answer = response(OpenAiChat, "b", &[]);
    let server =
        Server::start(vec![streamed(OpenAiChat, &calling(OpenAiChat)), streamed(OpenAiChat, &answer)]).await;
    let client =
        Client::builder(OpenAiChat).url(&server.url).target(provider::Server::Ollama).build().unwrap();
    let run = tokio::spawn(async move {
        let mut conversation =
            Conversation::new(OpenAiChat, json!({"model": "m", "messages": "Go."})).unwrap();
        Agent::new(tools()).run(&mut conversation, &client).await
    });
    assert!(matches!(run.await.unwrap(), Ok(Stop::Answered(text)) if text == "Done."));
    let second = &server.received()[1].body;
    assert_eq!(second["tools"][0]["function"]["parameters"]["properties"]["n"]["description"], "At most 9.");
    assert_eq!(second["messages"][2]["content"], r#"{"ok":true,"result":{"n":1}}"#);
}

async fn greet(send: impl Transport<Error = io::Error>) {
    let mut conversation = Conversation::new(Anthropic, json!({"messages": "Hello"})).unwrap();
    assert!(matches!(Agent::new(tools()).run(&mut conversation, send).await, Ok(Stop::Answered(_))));
}

#[tokio::test]
async fn every_kind_of_closure_can_be_spawned() {
    let run = tokio::spawn(async {
        let (answer, mut requests) = (response(Anthropic, "a", &[]), 0);
        let answer = &answer;
        let mut counting = |_| {
            requests += 1;
            async move { Ok(answer.clone()) }
        };
        greet(&mut counting).await;
        greet(counting).await;
        greet(async |_| Ok(answer.clone())).await;
        let mut script = vec![answer.clone()];
        greet(provider::lending(async move |_| Ok(script.remove(0)))).await;
        requests
    });
    assert_eq!(run.await.unwrap(), 2);
}

#[tokio::test]
async fn a_lending_closure_may_change_what_is_around_it() {
    let mut messages = 0;
    greet(provider::lending(async |request| {
        tokio::task::yield_now().await;
        messages += request["messages"].as_array().unwrap().len();
        Ok(response(Anthropic, "a", &[]))
    }))
    .await;
    assert_eq!(messages, 1);
}

#[tokio::test]
async fn a_closure_gives_the_whole_turns_deltas() {
    let mut send = |_| std::future::ready(Ok::<_, io::Error>(calling(OpenAiChat)));
    let mut deltas = Vec::new();
    send.send(&tools().export(OpenAiChat), &json!({}), |delta| deltas.push(delta)).await.unwrap();
    let start = Delta::CallStart { index: 0, id: Some("a_0".into()), name: "show".into() };
    let arguments = Delta::CallArguments { index: 0, text: r#"{"n":1}"#.into() };
    assert_eq!(deltas, [Delta::Text { text: "Done.".into() }, start, arguments]);
}
