//! Retries, timeouts and secrets.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tool_core::json::text::chain;
use tool_core::provider::Provider::OpenAiChat;
use tool_core::provider::{Client, ClientBuilder, ProviderErrorKind, SendError, Turn};
use tool_core_tests::streams;

use super::server::Reply::{self, Closes, Stalls};
use super::server::{Server, http};
use super::{ask, calling, streamed, tools};
use crate::support::Logs;

const BEGINNING: &str = "data: {\"choices\": [{\"delta\": {\"content\": \"Do\"}}]}\n\n";
const MOMENT: Duration = Duration::from_millis(300);

struct Tried {
    result: Result<Turn, SendError<io::Error>>,
    shown: String,
    waits: Vec<Duration>,
    requests: usize,
}

impl Tried {
    fn kind(&self) -> ProviderErrorKind {
        let Err(SendError::Provider(error)) = &self.result else { panic!("{:?}", self.result) };
        error.kind()
    }

    fn has_timed_out(&self) -> bool {
        matches!(&self.result, Err(SendError::Transport(error)) if error.kind() == io::ErrorKind::TimedOut)
    }
}

/// One `send` to a server that follows `script`, and would then answer well.
async fn tried(mut script: Vec<Reply>, set: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Tried {
    script.push(streamed(OpenAiChat, &calling(OpenAiChat)));
    let server = Server::start(script).await;
    let waits = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&waits);
    let client = Client::builder(OpenAiChat)
        .url(&server.url)
        .on_retry(move |retry| noted.lock().unwrap().push(retry.wait));
    let (result, shown) = ask(set(client), json!({"model": "m"})).await;
    let waits = waits.lock().unwrap().clone();
    Tried { result, shown, waits, requests: server.received().len() }
}

#[tokio::test]
async fn a_retry_waits_as_long_as_the_provider_asks() {
    let script = vec![
        Closes(http(429, "retry-after: 0.02\r\n", "")),
        Closes(http(529, "retry-after: 9\r\nretry-after-ms: 30\r\n", "")),
        Closes(http(503, "retry-after: Sun, 06 Nov 1994 08:49:37 GMT\r\n", "busy")),
    ];
    let tried = tried(script, |client| client).await;
    assert_eq!(tried.waits, [20, 30, 0].map(Duration::from_millis));
    assert_eq!((tried.result.unwrap().calls.len(), &*tried.shown), (1, "Done."));
}

#[tokio::test]
async fn a_failure_before_any_delta_is_tried_again() {
    let overloaded = "data: {\"error\": {\"type\": \"server_error\", \"message\": \"Busy.\"}}\n\n";
    for failure in [Vec::new(), http(200, "", ": wait\n\n"), http(200, "", overloaded)] {
        let tried = tried(vec![Closes(failure)], |client| client).await;
        assert_eq!((tried.result.unwrap().text, tried.shown), ("Done.".into(), "Done.".into()));
        assert!(matches!(tried.waits[..], [wait] if (375..=500).contains(&wait.as_millis())));
    }
}

#[tokio::test]
async fn what_was_shown_is_never_repeated() {
    let cut = tried(vec![Closes(http(200, "", BEGINNING))], |client| client).await;
    assert_eq!((cut.kind(), &*cut.shown, cut.requests), (ProviderErrorKind::CutOff, "Do", 1));
}

#[tokio::test]
async fn retries_are_bounded_and_only_for_what_may_pass() {
    let busy = tried(vec![Closes(http(500, "retry-after: 0\r\n", "")); 3], |client| client.retries(2)).await;
    assert_eq!((busy.kind(), busy.requests), (ProviderErrorKind::Overloaded, 3));

    let limited =
        |seconds| ProviderErrorKind::RateLimited { retry_after: Some(Duration::from_secs(seconds)) };
    for (response, kind) in [
        (http(400, "", "{}"), ProviderErrorKind::Refused),
        (http(307, "location: /elsewhere\r\n", ""), ProviderErrorKind::Refused),
        (http(200, "", "<html>"), ProviderErrorKind::Unreadable),
        (http(429, "retry-after: 3600\r\n", ""), limited(3600)),
        // This wait would outlast the timeout.
        (http(429, "retry-after: 50\r\n", ""), limited(50)),
    ] {
        let tried = tried(vec![Closes(response)], |client| client.timeout(Duration::from_secs(40))).await;
        assert_eq!((tried.kind(), tried.requests), (kind, 1));
    }
}

#[tokio::test]
async fn a_silent_server_times_out() {
    for sent in [Vec::new(), http(200, "", BEGINNING)] {
        let script = vec![Stalls(sent)];
        assert!(
            tried(script.clone(), |client| client.silence_timeout(MOMENT).retries(0)).await.has_timed_out()
        );
        assert!(tried(script, |client| client.timeout(MOMENT)).await.has_timed_out());
    }
}

#[tokio::test]
async fn a_turn_that_has_ended_survives_a_broken_connection() {
    let stream = streams::write(OpenAiChat, &calling(OpenAiChat));
    let tried = tried(vec![Closes(http(200, "content-length: 999999\r\n", stream))], |client| client).await;
    assert_eq!((tried.result.unwrap().calls.len(), tried.requests), (1, 1));
}

#[tokio::test]
async fn a_response_past_the_limit_is_refused() {
    let tried = tried(vec![Stalls(http(200, "", vec![b'['; 65 << 20]))], ClientBuilder::whole).await;
    assert!(tried.result.unwrap_err().to_string().contains("larger than 64 MiB"));
}

#[tokio::test]
async fn dropping_the_future_hangs_up() {
    let server = Server::start(vec![Stalls(http(200, "", BEGINNING))]).await;
    let client = Client::builder(OpenAiChat).url(&server.url).build().unwrap();
    let (export, request, shown) = (tools().export(OpenAiChat), json!({}), tokio::sync::Notify::new());
    tokio::select! {
        result = client.send(&export, &request, |_| shown.notify_one()) => panic!("{result:?}"),
        () = shown.notified() => {}
    }
    tokio::time::timeout(Duration::from_secs(60), server.task).await.unwrap().unwrap();
}

#[tokio::test]
async fn no_secret_is_shown_even_if_the_server_quotes_it() {
    let logs = Logs::capture();
    let quoted = json!({"error": {"message": "Not hush-key, hush-header, hush-query or hush-password."}});
    let responses = [
        http(503, "retry-after: 0\r\n", quoted.to_string()),
        http(200, "", format!("data: {quoted}\n\n")),
        http(200, "", format!("<{}hush-key>", "x".repeat(193))),
        http(200, "", format!("data: {}hush-key\n\n", "x".repeat(194))),
        http(200, "", json!({"x": format!("{}hush-key", "x".repeat(188))}).to_string()),
        Vec::new(),
    ];
    for response in responses {
        let server = Server::start(vec![Closes(response); 2]).await;
        let url = format!("{}/v1?api_key=hush-query", server.url.replace("//", "//ann:hush-password@"));
        let client =
            Client::builder(OpenAiChat).url(url).key("hush-key").header("api-key", "hush-header").retries(1);
        let error = ask(client.clone(), json!({})).await.0.unwrap_err();
        let seen =
            format!("{error:?} {} {client:?} {:?} {}", chain(&error), client.clone().build(), logs.text());
        assert!(!seen.contains("hush"), "{seen}");
        assert!(server.received()[0].head.contains("api-key: hush-header"));
    }
    assert!(logs.text().contains("Not [key], [key], [key] or [key]."), "{}", logs.text());
}
