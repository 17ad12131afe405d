use std::sync::Arc;
use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use serde_json::{Value, json};
use tool_core::Decision;
use tool_core::store::MemoryStore;
use tool_core_tests::repricing;
use tool_core_tests::servers::{Sqlite, open_sql};

use crate::client::{Client, NEWEST, OLDER, all, all_with, failure, success};
use crate::servers::{bearer, fixture, server, server_with, start};

pub fn payment() -> Value {
    json!({"name": "pay", "arguments": {"to": "Bob", "cents": 250}})
}

/// Makes `call` on the newest version, and gives the state of the question that comes back.
async fn state_of(client: &mut Client, call: Value) -> Value {
    let mut response = client.request("tools/call", call).await;
    assert_eq!(response["result"]["resultType"], "input_required", "{response}");
    response["result"]["requestState"].take()
}

async fn answer(client: &mut Client, mut call: Value, state: &Value, action: &str) -> Value {
    call["requestState"] = state.clone();
    call["inputResponses"] = json!({"approval": {"action": action}});
    client.request("tools/call", call).await
}

/// Makes `call` on any version and answers its question. Gives the question and the response.
pub async fn converse(client: &mut Client, call: Value, action: &str) -> (Value, Value) {
    client.begin("tools/call", call.clone()).await;
    let asked = client.next().await;
    let (question, response) = if client.version == NEWEST {
        let result = &asked["result"];
        (&result["inputRequests"]["approval"], answer(client, call, &result["requestState"], action).await)
    } else {
        client.send(json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"action": action}})).await;
        (&asked, client.next().await)
    };
    assert_eq!(question["method"], "elicitation/create", "{client}: {asked}");
    (question["params"]["message"].clone(), response)
}

#[tokio::test]
async fn only_an_accepted_question_runs_the_tool() {
    for mut client in all().await {
        for action in ["decline", "cancel"] {
            assert_eq!(failure(&converse(&mut client, payment(), action).await.1)["code"], "DECLINED");
        }
        assert_eq!(client.books().await["payments"], 0);
        let (question, response) = converse(&mut client, payment(), "accept").await;
        assert_eq!(question, "Pay 250 cents to Bob?");
        assert_eq!(success(&response)["result"], "250 to Bob");
        assert_eq!(client.books().await["payments"], 1);
    }
}

#[tokio::test]
async fn arguments_that_need_repair_can_be_approved_and_invalid_ones_ask_nobody() {
    for mut client in all().await {
        let sloppy = json!({"name": "pay", "arguments": {"note": null, "cents": "250", "to": "Bob"}});
        assert_eq!(success(&converse(&mut client, sloppy, "accept").await.1)["result"], "250 to Bob");
        assert_eq!(failure(&client.call("pay", json!({"to": "Bob"})).await)["code"], "VALIDATION_ERROR");
    }
}

#[tokio::test]
async fn a_client_that_cannot_show_a_form_gets_confirmation_required() {
    for capabilities in [json!({}), json!({"elicitation": {"url": {}}})] {
        for mut client in all_with(capabilities).await {
            let response = client.request("tools/call", payment()).await;
            assert_eq!(failure(&response)["code"], "CONFIRMATION_REQUIRED", "{client}");
            assert_eq!(client.books().await["payments"], 0);
        }
    }
}

#[tokio::test]
async fn an_older_client_whose_answer_is_an_error_or_nonsense_approves_nothing() {
    for mut client in all().await.into_iter().filter(|client| client.version != NEWEST) {
        for (field, value) in
            [("error", json!({"code": -32601, "message": "no"})), ("result", json!({"ok": true}))]
        {
            client.begin("tools/call", payment()).await;
            let asked = client.next().await;
            client.send(json!({"jsonrpc": "2.0", "id": asked["id"], field: value})).await;
            assert_eq!(failure(&client.next().await)["code"], "CONFIRMATION_REQUIRED");
        }
        assert_eq!(client.books().await["payments"], 0);
    }
}

#[tokio::test]
async fn an_approver_decides_first_and_its_deferral_asks_the_client() {
    let decide = |request: tool_core::ApprovalRequest| async move {
        match request.arguments["cents"].as_u64() {
            Some(1) => Decision::Approve,
            Some(2) => Decision::Decline,
            _ => Decision::Defer,
        }
    };
    let url = start(server_with(|builder| builder.approver(decide)).http()).await;
    for version in [OLDER, NEWEST] {
        let mut client = Client::http(version, &url).open().await;
        success(&client.call("pay", json!({"to": "Bob", "cents": 1})).await);
        assert_eq!(failure(&client.call("pay", json!({"to": "Bob", "cents": 2})).await)["code"], "DECLINED");
        success(&converse(&mut client, payment(), "accept").await.1);

        let mut mute = Client::http(version, &url);
        mute.capabilities = json!({});
        let response = mute.open().await.request("tools/call", payment()).await;
        assert_eq!(failure(&response)["code"], "CONFIRMATION_REQUIRED");
    }
}

#[tokio::test]
async fn an_answer_without_state_or_state_without_an_answer_asks_again() {
    let mut client = Client::http(NEWEST, &start(server().http()).await);
    let mut eager = payment();
    eager["inputResponses"] = json!({"approval": {"action": "accept"}});
    let mut silent = payment();
    silent["requestState"] = state_of(&mut client, eager).await;
    let state = state_of(&mut client, silent).await;
    assert_eq!(client.books().await["payments"], 0);
    success(&answer(&mut client, payment(), &state, "accept").await);
}

#[tokio::test]
async fn forged_state_does_not_run_the_tool() {
    let mut client = Client::http(NEWEST, &start(server().http()).await);
    let state = state_of(&mut client, payment()).await;
    let opened = BASE64URL_NOPAD.decode(state.as_str().unwrap().as_bytes()).unwrap();
    let larger = json!({"name": "pay", "arguments": {"to": "Bob", "cents": 9999}});
    for (field, value, call) in [
        ("arguments", json!(larger["arguments"].to_string()), larger.clone()),
        ("id", json!("another"), payment()),
        ("expires_at_ms", json!(u64::MAX), payment()),
        ("signature", json!(""), payment()),
    ] {
        let mut forged: Value = serde_json::from_slice(&opened).unwrap();
        *forged.get_mut(field).unwrap() = value;
        let forged = json!(BASE64URL_NOPAD.encode(forged.to_string().as_bytes()));
        assert_eq!(
            failure(&answer(&mut client, call, &forged, "accept").await)["code"],
            "CONFIRMATION_REQUIRED"
        );
    }
    assert_eq!(answer(&mut client, payment(), &json!("nonsense"), "accept").await["error"]["code"], -32602);

    let foreign = state_of(&mut Client::http(NEWEST, &start(server().http()).await), payment()).await;
    assert_eq!(
        failure(&answer(&mut client, payment(), &foreign, "accept").await)["code"],
        "CONFIRMATION_REQUIRED"
    );
    assert_eq!(client.books().await["payments"], 0);
}

#[tokio::test]
async fn state_is_for_one_call_by_one_principal_and_works_once() {
    let url = start(server().http().authenticate(bearer)).await;
    let [mut ann, mut eve] = ["ann", "eve"].map(|name| Client::http(NEWEST, &url).principal(name));
    let state = state_of(&mut ann, payment()).await;
    for other in [json!({"name": "pay", "arguments": {"to": "Bob", "cents": 251}}), json!({"name": "whoami"})]
    {
        assert_eq!(answer(&mut ann, other, &state, "accept").await["error"]["code"], -32602);
    }
    assert_eq!(failure(&answer(&mut eve, payment(), &state, "accept").await)["code"], "FORBIDDEN");
    assert_eq!(ann.books().await["payments"], 0);

    let reordered = json!({"name": "pay", "arguments": {"cents": 250.0, "to": "Bob"}});
    success(&answer(&mut ann, reordered, &state, "accept").await);
    assert_eq!(
        failure(&answer(&mut ann, payment(), &state, "accept").await)["code"],
        "CONFIRMATION_REQUIRED"
    );

    let declined = state_of(&mut ann, payment()).await;
    answer(&mut ann, payment(), &declined, "decline").await;
    assert_eq!(
        failure(&answer(&mut ann, payment(), &declined, "accept").await)["code"],
        "CONFIRMATION_REQUIRED"
    );
    assert_eq!(ann.books().await["payments"], 1);
}

#[tokio::test]
async fn an_expired_question_is_withdrawn_and_its_answer_runs_nothing() {
    let lifetime = Duration::from_secs(1);
    let url = start(server_with(|builder| builder.approval_lifetime(lifetime)).http()).await;
    let mut newest = Client::http(NEWEST, &url);
    let state = state_of(&mut newest, payment()).await;
    tokio::time::sleep(2 * lifetime).await;
    let error = failure(&answer(&mut newest, payment(), &state, "accept").await);
    assert!(error["message"].as_str().unwrap().contains("expired"), "{error}");

    let mut older = Client::http(OLDER, &url).open().await;
    older.listen().await;
    older.begin("tools/call", payment()).await;
    // They come on two streams, and so in any order.
    let mut messages = [older.next().await, older.next().await, older.next().await];
    messages.sort_by_key(|message| message["method"].as_str().map(str::to_owned));
    let [response, asked, withdrawn] = messages;
    assert_eq!(withdrawn["method"], "notifications/cancelled", "{withdrawn}");
    assert_eq!(withdrawn["params"]["requestId"], asked["id"]);
    assert_eq!(failure(&response)["code"], "CONFIRMATION_REQUIRED");
    assert_eq!(older.books().await["payments"], 0);
}

#[tokio::test]
async fn cancelling_a_call_withdraws_its_question() {
    let mut client = Client::stdio(OLDER, &mut fixture(&["serve"])).open().await;
    let id = client.begin("tools/call", payment()).await;
    let asked = client.next().await;
    client.notify("notifications/cancelled", json!({"requestId": id})).await;
    assert_eq!(client.next().await["params"]["requestId"], asked["id"]);
    client.send(json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"action": "accept"}})).await;
    assert_eq!(client.books().await["payments"], 0);
}

#[tokio::test]
async fn the_largest_arguments_can_be_approved() {
    let limit = 1 << 20;
    let url = start(server_with(|builder| builder.max_input(limit)).http()).await;
    // Quotation marks grow the most when they are escaped.
    let call =
        json!({"name": "pay", "arguments": {"to": "Bob", "cents": 1, "note": "\"".repeat(limit / 2 - 50)}});
    success(&converse(&mut Client::http(NEWEST, &url), call, "accept").await.1);
}

#[tokio::test]
async fn replicas_that_share_a_store_answer_one_approval_once() {
    let store = Arc::new(MemoryStore::default());
    let replica =
        async || start(server_with(|builder| builder.store(Arc::clone(&store))).http().stateless()).await;
    let [mut first, mut second] = [replica().await, replica().await].map(|url| Client::http(NEWEST, &url));
    let state = state_of(&mut first, payment()).await;
    success(&answer(&mut second, payment(), &state, "accept").await);
    assert_eq!(
        failure(&answer(&mut first, payment(), &state, "accept").await)["code"],
        "CONFIRMATION_REQUIRED"
    );
    assert_eq!([&first.books().await["payments"], &second.books().await["payments"]], [0, 1]);

    // An older client can move between them too, but cannot be asked.
    let mut older = Client::http(OLDER, &first.url).open().await;
    older.url = second.url;
    assert_eq!(older.books().await["payments"], 1);
    assert_eq!(failure(&older.request("tools/call", payment()).await)["code"], "CONFIRMATION_REQUIRED");
}

#[tokio::test]
async fn replicas_that_share_only_a_database_run_one_approval_once() {
    let database = Sqlite::new();
    let replica = async || {
        let store = open_sql(&database.url()).await;
        Client::http(NEWEST, &start(server_with(|builder| builder.store(store)).http().stateless()).await)
    };
    let (mut first, mut second) = (replica().await, replica().await);
    let state = state_of(&mut first, payment()).await;
    success(&answer(&mut second, payment(), &state, "accept").await);
    for client in [&mut first, &mut second] {
        assert_eq!(
            failure(&answer(client, payment(), &state, "accept").await)["code"],
            "CONFIRMATION_REQUIRED"
        );
    }
    assert_eq!([&first.books().await["payments"], &second.books().await["payments"]], [0, 1]);
}

#[tokio::test]
async fn the_form_shows_the_arguments_that_the_question_leaves_out() {
    for mut client in all().await {
        let call = json!({"name": "pay", "arguments": {"to": "Bob", "cents": 250, "note": "for Eve"}});
        let (message, _) = converse(&mut client, call, "decline").await;
        let lines: Vec<&str> = message.as_str().unwrap().lines().collect();
        assert!(
            matches!(lines[..], ["Pay 250 cents to Bob?", note] if note.contains("for Eve")),
            "{message}"
        );
    }
}

/// Calls `charge` and accepts every question. Gives the questions and the response.
async fn accept_every_price(version: &'static str, highest: u32) -> (Vec<Value>, Value) {
    let url = start(server_with(|builder| builder.tool(repricing::charge(highest))).http()).await;
    let (mut client, call) = (Client::http(version, &url).open().await, json!({"name": "charge"}));
    client.begin("tools/call", call.clone()).await;
    let (mut questions, mut message) = (Vec::new(), client.next().await);
    loop {
        if message["method"] == "elicitation/create" {
            questions.push(message["params"]["message"].take());
            client.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": {"action": "accept"}})).await;
            message = client.next().await;
        } else if message["result"]["resultType"] == "input_required" {
            questions.push(message["result"]["inputRequests"]["approval"]["params"]["message"].take());
            message = answer(&mut client, call.clone(), &message["result"]["requestState"], "accept").await;
        } else {
            return (questions, message);
        }
    }
}

#[tokio::test]
async fn a_question_that_has_changed_is_asked_again() {
    for version in [OLDER, NEWEST] {
        let (questions, response) = accept_every_price(version, 2).await;
        assert_eq!(questions, ["Charge $1?", "Charge $2?"], "{version}");
        assert_eq!(success(&response)["result"], "charged");
    }
    let (questions, response) = accept_every_price(OLDER, 1000).await;
    assert_eq!((questions.len(), &failure(&response)["code"]), (5, &json!("CONFIRMATION_REQUIRED")));
}
