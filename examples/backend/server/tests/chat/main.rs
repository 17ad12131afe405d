//! The support chat, over HTTP and in a browser.

mod server;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use server::{PROGRAM, Server, User, http, last_text, query, refunds};

fn new_database() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("backend.db");
    (folder, database)
}

fn error_codes(snapshot: &Value) -> Vec<&str> {
    let entries = snapshot["transcript"].as_array().unwrap().iter();
    entries.filter_map(|entry| entry["status"]["result"]["code"].as_str()).collect()
}

#[test]
#[ignore = "needs Chromium, and `npm ci` in tests/interop"]
fn in_chromium_a_double_click_a_restart_and_an_edit_pay_each_refund_once() {
    let (_folder, database) = new_database();
    let interop = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests/interop");
    let node =
        std::env::var_os("INTEROP_NODE").unwrap_or_else(|| interop.join("node_modules/.bin/node").into());
    let status = Command::new(node).arg(interop.join("support_chat.js")).arg(PROGRAM).arg(&database).status();
    assert!(status.expect("Node is installed").success());
    assert_eq!(refunds(&database), ["ann: 800 of order 1", "ann: 150 of order 2"]);
}

#[test]
fn an_edit_a_restart_and_two_answers_at_once_pay_each_refund_once() {
    let (_folder, database) = new_database();
    let server = Server::start(&database, &[]);
    let [first, second] = server.ann.ask_for_refunds();
    assert_eq!(first["question"], "Refund 800 cents of order 1?");
    assert_eq!(first["unmentioned"], json!([{"name": "reason", "value": "\"A refund, please.\""}]));
    let edit = json!({"approve_with": {"order_id": 1, "cents": 50, "reason": "late"}});
    assert_eq!(server.ann.answer(&first, edit), 202);

    drop(server);
    let server = Server::start(&database, &[]);
    assert_eq!(server.ann.settled()["waiting"], json!([second]));
    assert!(refunds(&database).is_empty());
    let click = || server.ann.answer(&second, json!("approve"));
    let mut statuses = std::thread::scope(|scope| {
        [scope.spawn(click), scope.spawn(click)].map(|click| click.join().unwrap())
    });
    statuses.sort();
    assert_eq!(statuses, [202, 409]);
    assert_eq!(last_text(&server.ann.settled()), "2 of the 2 refunds went through.");
    assert_eq!(refunds(&database), ["ann: 50 of order 1", "ann: 300 of order 2"]);
}

#[test]
fn an_invalid_edit_is_asked_again_and_a_refused_or_declined_refund_pays_nothing() {
    let (_folder, database) = new_database();
    let server = Server::start(&database, &[]);
    let [first, second] = server.ann.ask_for_refunds();
    let edit = |cents: u32| json!({"approve_with": {"order_id": 1, "cents": cents, "reason": "late"}});
    server.ann.answer(&first, edit(0));
    server.ann.answer(&second, json!("decline"));
    let snapshot = server.ann.settled();
    let mut card = first.clone();
    card["problem"] = json!("The arguments are not valid.\ncents must be at least 1, got 0");
    assert_eq!([&snapshot["waiting"], &snapshot["status"]], [&json!([card]), &json!("ready")]);

    server.ann.answer(&first, edit(2401));
    assert_eq!(error_codes(&server.ann.settled()), ["TOO_MUCH", "DECLINED"]);
    assert!(refunds(&database).is_empty());

    assert_eq!(server.ann.send(json!("clear")), 202);
    assert_eq!(server.ann.settled()["transcript"], json!([]));
}

#[test]
fn a_step_whose_save_was_lost_pays_nothing_again() {
    let (_folder, database) = new_database();
    let server = Server::start(&database, &[]);
    let [first, second] = server.ann.ask_for_refunds();
    server.ann.answer(&first, json!("approve"));
    server.ann.settled();
    query(&database, "CREATE TABLE earlier AS SELECT * FROM chats");
    server.ann.answer(&second, json!("approve"));
    server.ann.settled();

    drop(server);
    query(&database, "REPLACE INTO chats SELECT * FROM earlier");
    let server = Server::start(&database, &[]);
    assert_eq!(server.ann.answer(&second, json!("approve")), 202);
    assert_eq!(error_codes(&server.ann.settled()).last(), Some(&"OUTCOME_UNKNOWN"));
    assert_eq!(refunds(&database), ["ann: 800 of order 1", "ann: 300 of order 2"]);
}

#[test]
fn a_new_message_declines_what_waits() {
    let (_folder, database) = new_database();
    let server = Server::start(&database, &[]);
    let [first, _] = server.ann.ask_for_refunds();
    server.ann.say("Never mind.");
    assert_eq!(server.ann.answer(&first, json!("approve")), 409);
    assert_eq!(error_codes(&server.ann.settled()), ["DECLINED", "DECLINED"]);
}

#[test]
fn a_chat_and_its_orders_are_one_tenants_alone() {
    let (_folder, database) = new_database();
    let server = Server::start(&database, &[]);
    let cards = server.ann.ask_for_refunds();
    assert_eq!(server.bob.settled()["transcript"], json!([]));
    assert_eq!(server.bob.answer(&cards[0], json!("approve")), 409);

    let stranger = User { url: server.ann.url.clone(), token: "ann".to_owned() };
    assert_eq!(stranger.answer(&cards[0], json!("approve")), 401);
    assert_eq!(http().get(format!("{}events", stranger.url)).call().unwrap().status(), 401);

    for card in &cards {
        assert_eq!(server.ann.answer(card, json!("approve")), 202);
    }
    server.ann.settled();
    server.bob.ask_for_refunds();
    let listed = server.bob.settled()["transcript"][2]["status"]["result"]["text"].take();
    let listed: Value = listed.as_str().unwrap().parse().unwrap();
    assert_eq!(
        listed["result"][0],
        json!({"id": 1, "item": "Teapot", "paid_cents": 2400, "refunded_cents": 0})
    );
}

#[test]
fn bad_requests_and_a_second_server_are_refused() {
    let (_folder, database) = new_database();
    let server = Server::start(&database, &[]);
    assert_eq!(server.ann.say(&"a".repeat(64 << 10)), 413);
    assert_eq!(server.ann.say(" \n"), 422);
    assert_eq!(server.ann.send(json!("retry")), 409);
    // This is all that a form on another site can send.
    let form = http().post(format!("{}commands", server.ann.url)).content_type("text/plain");
    assert_eq!(form.send(r#"{"say": {"text": "Hi"}}"#).unwrap().status(), 401);
    assert_eq!(server.ann.settled()["transcript"], json!([]));

    let page = http().get(&server.ann.url).call().unwrap();
    assert!(page.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));

    let second = server::command(&database).output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("another server is using this database"));
}

/// Takes the server's next request to the model, and starts a streamed response with `text`.
fn start_response(model: &TcpListener, text: &str) -> TcpStream {
    let mut request = BufReader::new(model.accept().unwrap().0);
    let head: Vec<_> =
        (&mut request).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    request.read_exact(&mut vec![0; length.parse().unwrap()]).unwrap();
    let mut response = request.into_inner();
    let chunk = json!({"choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]});
    write!(response, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\ndata: {chunk}\n\n").unwrap();
    response
}

#[test]
fn a_real_models_text_streams_and_its_run_outlasts_a_hang_up_a_restart_and_a_failure() {
    let (_folder, database) = new_database();
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", model.local_addr().unwrap());
    let options = ["--provider", "openai-chat", "--model", "m", "--url", &url];
    let server = Server::start(&database, &options);
    server.ann.say("Hello");
    let unfinished = start_response(&model, "Good");
    assert_eq!(server.ann.updates().find(|update| update["type"] == "text").unwrap()["text"], "Good");

    drop((server, unfinished));
    let server = Server::start(&database, &options);
    drop(start_response(&model, "Good mor"));
    let snapshot = server.ann.settled();
    assert_eq!(snapshot["status"], "failed");
    assert_eq!(last_text(&snapshot), "Hello");

    assert_eq!(server.ann.send(json!("retry")), 202);
    let mut response = start_response(&model, "Good morning.");
    // A page connects in the middle of the answer, and hangs up.
    server.ann.updates().find(|update| update["text"] == "Good morning.").unwrap();
    let end = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]});
    write!(response, "data: {end}\n\ndata: [DONE]\n\n").unwrap();
    drop(response);
    let transcript =
        json!([{"type": "user", "text": "Hello"}, {"type": "assistant", "text": "Good morning."}]);
    assert_eq!(server.ann.settled()["transcript"], transcript);
}
