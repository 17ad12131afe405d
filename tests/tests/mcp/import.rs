use std::process::Command;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use tool_core::mcp::{Import, Imported, Server};
use tool_core::{Context, Effect, Outcome, Registry};
use tool_core_tests::{foreign, served};

use crate::client::{Client, NEWEST, success};
use crate::interop::zoo_calls;
use crate::servers::{FIXTURE, OVER_HTTP, bearer, listen, server, soon, spawn_http, start};

fn child(mode: &str) -> Import {
    let mut command = Command::new(FIXTURE);
    command.arg(mode);
    Import::command("far", command)
}

async fn foreign_over_http() -> Import {
    let answer = async |body: String| match foreign::answer(&serde_json::from_str(&body).unwrap()) {
        Some(response) => {
            ([(header::CONTENT_TYPE, "application/json")], response.to_string()).into_response()
        }
        None => StatusCode::ACCEPTED.into_response(),
    };
    let (listener, url) = listen().await;
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/mcp", axum::routing::post(answer))).into_future(),
    );
    Import::url("far", url)
}

pub async fn registry(import: Import) -> Registry {
    // On a task of its own, as in an application that connects to several servers at once.
    let imported = tokio::spawn(import.connect()).await.unwrap().unwrap();
    Registry::builder().timeout("none").tools(imported.tools).build().unwrap()
}

pub async fn call(registry: &Registry, name: &str, arguments: Value) -> Outcome {
    soon(registry.call(name, &arguments.to_string(), &Context::new())).await
}

#[tokio::test]
async fn every_page_is_imported_but_for_the_unusable_tools() {
    for import in [child("foreign"), foreign_over_http().await] {
        let Imported { tools, skipped, .. } = import.connect().await.unwrap();
        let names: Vec<_> = tools.definitions().iter().map(|tool| tool.name().to_owned()).collect();
        assert_eq!(
            names,
            [
                "far_math_double",
                "far_greet",
                "far_complain",
                "far_crash",
                "far_unimplemented",
                "far_break_promise"
            ]
        );
        let skipped: Vec<_> =
            skipped.iter().map(|tool| (&*tool.name, tool.reason.contains("schema"))).collect();
        assert_eq!(
            skipped,
            [("bad_schema", true), ("no_schema", true), ("too_deep", true), ("math_double", false)]
        );
    }
}

#[tokio::test]
async fn hints_count_only_when_they_are_trusted() {
    for (import, effect, closed_world) in [
        (child("foreign"), Effect::Mutating, false),
        (child("foreign").trust_hints(), Effect::ReadOnly, true),
    ] {
        let registry = registry(import).await;
        let tool = registry.definition("far_math_double").unwrap();
        assert_eq!((tool.effect(), tool.options().closed_world), (effect, closed_world));
    }
}

#[tokio::test]
async fn the_lint_does_not_hold_imported_tools_to_our_guards() {
    let lint = tool_core::review::lint(&registry(child("foreign")).await.definitions());
    assert!(
        !lint.findings.iter().any(|found| matches!(found.rule, "unkeyed-write" | "not-strict")),
        "{lint}"
    );
}

#[tokio::test]
async fn results_and_errors_take_our_form() {
    for import in [child("foreign"), foreign_over_http().await] {
        let registry = registry(import).await;
        let doubled = call(&registry, "far_math_double", json!({"n": 4})).await;
        assert_eq!(doubled.json(), r#"{"ok":true,"result":{"twice":8}}"#);
        assert_eq!(
            call(&registry, "far_greet", json!({})).await.content(),
            Some(&tool_core::Content::text("Hello"))
        );
        assert_eq!(
            call(&registry, "far_complain", json!({})).await.to_value()["error"],
            json!({"code": "TOOL_ERROR", "message": "No such file.", "retryable": false})
        );
        for (name, code) in [
            ("far_unimplemented", "TOOL_ERROR"),
            ("far_break_promise", "INTERNAL_ERROR"),
            ("far_crash", "OUTCOME_UNKNOWN"),
        ] {
            let outcome = call(&registry, name, json!({})).await;
            assert_eq!(outcome.code(), Some(code), "{outcome:?}");
        }
    }
}

#[tokio::test]
async fn our_validation_repairs_and_guards_apply() {
    let registry = Registry::builder()
        .tools(child("foreign").connect().await.unwrap().tools)
        .configure("far_math_double", |tool| tool.rate_limit("1/day"))
        .configure("far_greet", |tool| tool.confirm("Greet?"))
        .build()
        .unwrap();
    // The other server would double 10, and refuse "4".
    assert_eq!(call(&registry, "far_math_double", json!({"n": 10})).await.code(), Some("VALIDATION_ERROR"));
    assert_eq!(call(&registry, "far_math_double", json!({"n": "4"})).await.to_value()["result"]["twice"], 8);
    assert_eq!(call(&registry, "far_math_double", json!({"n": 4})).await.code(), Some("RATE_LIMITED"));
    assert_eq!(call(&registry, "far_greet", json!({})).await.code(), Some("CONFIRMATION_REQUIRED"));
}

#[tokio::test]
async fn our_own_server_can_be_imported_and_served_again() {
    let (_server, url) = spawn_http(OVER_HTTP).await;
    let direct = served::builder().build().unwrap();
    for import in [child("serve"), Import::url("far", url)] {
        let registry = registry(import).await;
        let mut client = Client::http(NEWEST, &start(Server::new(registry.clone()).http()).await);
        let tools = client.tools().await;
        for (name, arguments, expected) in zoo_calls(|value| value).await {
            let name = format!("far_{name}");
            let result = success(&client.call(&name, arguments).await);
            assert_eq!(result["result"], expected);
            let schema = &tools.iter().find(|tool| tool["name"] == name).unwrap()["outputSchema"];
            assert!(jsonschema::is_valid(schema, &result), "{name}: {result}");
        }
        for name in ["sold_out", "picture"] {
            let imported = call(&registry, &format!("far_{name}"), json!({})).await;
            assert_eq!(imported.json(), call(&direct, name, json!({})).await.json());
        }
        let routed = call(&registry, "far_test_header_argument", json!({"region": "eu"})).await;
        assert_eq!(routed.to_value()["result"]["result"], "eu");
        let unasked = call(&registry, "far_pay", json!({"to": "Bob", "cents": 1})).await;
        assert_eq!(unasked.code(), Some("CONFIRMATION_REQUIRED"));
    }
}

#[tokio::test]
async fn headers_go_with_every_request() {
    let url = start(server().http().authenticate(bearer)).await;
    let refused = Import::url("far", &url).connect().await.unwrap_err().to_string();
    assert!(refused.starts_with("cannot import the tools of `far`"), "{refused}");
    let registry = registry(Import::url("far", url).header("Authorization", "Bearer ann")).await;
    assert_eq!(call(&registry, "far_whoami", json!({})).await.to_value()["result"]["result"], "ann");
}

async fn until_waiting(registry: &Registry, calls: u32) {
    soon(async {
        while call(registry, "far_books", json!({})).await.to_value()["result"]["waiting"] != calls {}
    })
    .await
}

#[tokio::test]
async fn giving_up_a_call_cancels_it_on_the_other_server() {
    // Over HTTP, giving up is hanging up, which stops only a tool that is read-only.
    let reading = crate::servers::server_with(|builder| builder.configure("wait", |tool| tool.read_only()));
    for import in [child("serve"), Import::url("far", start(reading.http()).await)] {
        let registry = registry(import).await;
        tokio::select! {
            outcome = call(&registry, "far_wait", json!({"seconds": 3600})) => panic!("{outcome:?}"),
            () = until_waiting(&registry, 1) => {}
        }
        until_waiting(&registry, 0).await;
    }
}

#[tokio::test]
async fn a_server_that_dies_during_or_before_a_call_gives_an_error() {
    let (_server, url) = spawn_http(OVER_HTTP).await;
    // Only a child can be started again.
    for (import, afterwards) in [(child("serve"), None), (Import::url("far", url), Some("INTERNAL_ERROR"))] {
        let registry = registry(import.trust_hints()).await;
        // The first has begun to stream its response, and the second has not.
        let (waiting, dying) = tokio::join!(call(&registry, "far_wait", json!({"seconds": 3600})), async {
            until_waiting(&registry, 1).await;
            call(&registry, "far_die", json!({})).await
        });
        assert_eq!([waiting.code(), dying.code()], [Some("OUTCOME_UNKNOWN"); 2], "{waiting:?}");
        assert_eq!(call(&registry, "far_books", json!({})).await.code(), afterwards);
    }
}

#[tokio::test]
async fn a_server_that_is_missing_exits_or_is_silent_cannot_be_imported() {
    for program in ["no-such-program", "true"] {
        assert!(soon(Import::command("far", Command::new(program)).connect()).await.is_err());
    }
    let (_silent, url) = listen().await;
    let error =
        soon(Import::url("far", url).timeout(Duration::from_millis(100)).connect()).await.unwrap_err();
    assert!(error.to_string().contains("did not answer in time"), "{error}");
}

#[tokio::test]
async fn a_child_ends_with_the_last_of_its_tools() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new("sh");
    command.args(["-c", r#"echo $$ > "$1"; exec "$0" serve"#, FIXTURE]).arg(file.path());
    let registry = registry(Import::command("far", command)).await;
    let probe = format!("kill -0 {}", std::fs::read_to_string(&file).unwrap());
    let is_alive = async || {
        tokio::process::Command::new("sh").args(["-c", &probe]).output().await.unwrap().status.success()
    };
    assert!(is_alive().await);
    drop(registry);
    soon(async { while is_alive().await {} }).await;
}

#[tokio::test]
async fn the_cause_of_a_failed_import_is_its_source() {
    let error = Import::command("far", Command::new("no-such-program")).connect().await.unwrap_err();
    let error = anyhow::Error::from(error);
    assert_eq!(error.to_string(), "cannot import the tools of `far`: its command could not be started");
    assert_eq!(
        error.root_cause().downcast_ref::<std::io::Error>().unwrap().kind(),
        std::io::ErrorKind::NotFound
    );
}

#[tokio::test]
async fn the_registrys_definition_decides_whether_a_lost_call_may_be_repeated() {
    for (is_idempotent, code) in [(true, "INTERNAL_ERROR"), (false, "OUTCOME_UNKNOWN")] {
        for import in [child("serve"), child("serve").trust_hints()] {
            let registry = Registry::builder()
                .tools(import.connect().await.unwrap().tools)
                .configure("far_die_idempotently", move |tool| {
                    tool.edit_options(|options| options.idempotent = is_idempotent)
                })
                .build()
                .unwrap();
            let outcome = call(&registry, "far_die_idempotently", json!({})).await;
            let error = outcome.error().unwrap();
            assert_eq!((error.code(), error.is_retryable()), (code, is_idempotent));
        }
    }
}
