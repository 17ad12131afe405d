use std::time::Duration;

use serde_json::json;

use crate::command_line::{Run, giftgenius, run, run_with_input};
use crate::model_server::Reply::{self, Begins, Calls, Raw, Says, Silence};
use crate::model_server::{Request, serve};

/// Chats with a server that follows `script`. In `options`, `URL` stands for its address.
fn chat(options: &str, script: Vec<Reply>, input: &str) -> (Run, Vec<Request>) {
    let (url, requests) = serve(script);
    let mut command = giftgenius(&["chat", "--model", "m"]);
    command.args(options.replace("URL", &url).split(' '));
    command.envs([("ANTHROPIC_API_KEY", "sk-own"), ("OPENAI_API_KEY", "sk-own"), ("MY_KEY", "sk-mine\n")]);
    (run_with_input(command, input), requests.try_iter().collect())
}

fn order(quantity: u32) -> Reply {
    let address = "Ann, 1 Main Street";
    Calls(
        "create_order",
        json!({"gift_id": 2, "quantity": quantity, "address": address, "idempotency_key": "k1"}),
    )
}

fn buy_a_gift(provider: &str, request_line: &str, key_header: &str) {
    let script = vec![
        Raw(429, "retry-after: 1\r\n", ""),
        Calls("suggest_gifts", json!({"budget": 15, "interests": ["games"]})),
        Calls("get_gift_details", json!({"gift_id": 2})),
        Calls("finish_recommendation", json!({"gift_id": 2, "reason": "She likes games."})),
        order(0),
        order(1),
        Raw(500, "", "oops"),
        Calls("get_gift_details", json!({"gift_id": 2})),
        Says("It is on its way."),
    ];
    let options = format!("--provider {provider} --url URL --key-env MY_KEY");
    let (run, requests) = chat(&options, script, "A game for Ann, under $15\nBuy it\ny\n");
    assert_eq!(
        run.stdout, "Pocket chess set, $14.50: She likes games.\nIt is on its way.\n",
        "{}",
        run.stderr
    );
    assert_eq!(run.code, 0);
    let prompt = "shipped to \"Ann, 1 Main Street\"?\n  idempotency_key: \"k1\" [y/N]";
    assert_eq!(run.stderr.matches(prompt).count(), 1, "{}", run.stderr);

    assert!(
        requests
            .iter()
            .all(|request| request.head.starts_with(request_line) && request.head.contains(key_header))
    );
    assert!(requests[0].body.to_string().contains("## Rules for tools"));
    assert_eq!(requests[0].body["tools"].as_array().unwrap().len(), giftgenius::tools().definitions().len());
    assert!(requests[1].at - requests[0].at >= Duration::from_secs(1));
    assert_eq!(requests[2].result()["items"][0]["id"], 2);
    assert_eq!(requests[3].result()["in_stock"], 30);
    assert_eq!(requests[5].result()["error"]["issues"][0]["path"], "quantity");
    assert_eq!(requests[6].result()["total"], 14.5);
    assert_eq!(requests[7].body, requests[6].body);
    assert_eq!(requests[8].result()["in_stock"], 29);
}

#[test]
fn a_gift_is_bought_over_anthropic_messages() {
    buy_a_gift("anthropic", "post /v1/messages ", "x-api-key: sk-mine");
}

#[test]
fn a_gift_is_bought_over_chat_completions() {
    buy_a_gift("openai", "post /v1/chat/completions ", "authorization: bearer sk-mine");
}

#[test]
fn text_is_printed_while_the_stream_is_still_open() {
    use std::io::{Read, Write};
    use std::process::Stdio;

    let (url, _requests) = serve(vec![Begins(&["\nOne\r", "\n", "two ", " three"])]);
    let mut command = giftgenius(&["chat", "--model", "m", "--provider", "openai", "--url", &url]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.as_mut().unwrap(), "Count").unwrap();
    let mut printed = [0; 14];
    let read = child.stdout.as_mut().unwrap().read_exact(&mut printed);
    child.kill().and_then(|()| child.wait()).and(read).unwrap();
    assert_eq!(&printed, b"One\ntwo  three");
}

#[test]
fn only_a_yes_approves() {
    for (answer, heard) in
        [("", "Do not repeat"), ("\n", "Do not repeat"), ("yes, but two\n", "yes, but two")]
    {
        let (_, requests) = chat("--url URL", vec![order(1), Says("Fine.")], &format!("Buy it\n{answer}"));
        let error = &requests[1].result()["error"];
        assert!(error["code"] == "DECLINED" && error["message"].as_str().unwrap().contains(heard), "{error}");
    }
}

#[test]
fn control_tools_end_the_turn_once_they_succeed() {
    let sold_out = Calls("finish_recommendation", json!({"gift_id": 12, "reason": "Robots!"}));
    let handoff = Calls("handoff_to_human", json!({"summary": "Wants the robot kit."}));
    let (run, requests) = chat("--url URL", vec![sold_out, handoff], "\nA robot\n");
    assert_eq!(requests[1].result()["error"]["code"], "GIFT_NOT_FOUND");
    assert_eq!((run.code, &*run.stdout), (0, "Our staff will take it from here. Your ticket is number 1.\n"));
}

#[test]
fn wrong_use_exits_2_and_says_what_is_missing() {
    // The environment is empty and so is the input, so none of these can make a request.
    for (options, message) in [
        ("chat", "set ANTHROPIC_API_KEY"),
        ("chat --provider openai --model m", "set OPENAI_API_KEY"),
        ("chat --url http://127.0.0.1 --key-env MY_KEY --model m", "set MY_KEY"),
        ("chat --url http://127.0.0.1", "--model"),
        ("chat --url 127.0.0.1:11434 --model m", "http://"),
    ] {
        let run = run(&options.split(' ').collect::<Vec<_>>());
        assert!(run.code == 2 && run.stderr.contains(message), "{options}: {}", run.stderr);
    }
}

#[test]
fn a_custom_url_gets_no_key_unless_asked() {
    for (options, request_line) in [
        ("--url URL/v1/", "post /v1/messages "),
        ("--provider openai --url URL/api/chat/completions?v=1", "post /api/chat/completions?v=1 "),
    ] {
        let (run, requests) = chat(options, vec![Says("Hi.")], "Hello\n");
        assert_eq!(run.stdout, "Hi.\n");
        assert!(requests[0].head.starts_with(request_line) && !requests[0].head.contains("sk-"));
    }
}

#[test]
fn a_failure_is_reported_after_a_bounded_number_of_requests() {
    let past = "retry-after: Sun, 06 Nov 1994 08:49:37 GMT\r\n";
    for (reply, count, message) in [
        (Raw(503, past, "busy"), 5, "again in 0.0 s"),
        (Raw(429, "retry-after: 3600\r\n", ""), 1, "a wait of 3600 s"),
        (Raw(401, "", r#"{"error": {"message": "Bad key sk-mine"}}"#), 1, "HTTP 401: `Bad key [key]`"),
        (Raw(302, "location: /elsewhere\r\n", ""), 1, "HTTP 302"),
        (Raw(200, "", "<html>"), 1, "not a response of Anthropic: `<html>`"),
    ] {
        let (run, requests) = chat("--url URL --key-env MY_KEY", vec![reply; 9], "Hello\n");
        assert!(run.stderr.contains(message), "{}", run.stderr);
        assert_eq!((run.code, requests.len()), (1, count), "{message}");
    }
}

#[test]
fn a_request_that_times_out_can_be_made_again() {
    let (run, requests) = chat("--url URL --timeout 2s", vec![Silence, Says("Hi.")], "Hello\n\n");
    assert!(run.stderr.contains("timeout"), "{}", run.stderr);
    assert_eq!((run.code, &*run.stdout), (0, "Hi.\n"));
    assert_eq!(requests[0].body, requests[1].body);
}

#[test]
fn https_starts_a_tls_handshake() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let mut record_type = [0];
        std::io::Read::read_exact(&mut listener.accept().unwrap().0, &mut record_type).map(|()| record_type)
    });
    let command = giftgenius(&["chat", "--model", "m", "--url", &url, "--timeout", "3s"]);
    assert_eq!(run_with_input(command, "Hello\n").code, 1);
    assert_eq!(server.join().unwrap().unwrap(), [22]);
}

#[test]
fn a_model_cannot_control_the_terminal() {
    let script = vec![
        Calls("\u{1b}[2J", json!({})),
        Says("Grüße\u{1b}[8m\r\u{9b}\u{202e}\nbye"),
        Raw(400, "", "\u{1b}[2J"),
    ];
    let (run, _) = chat("--url URL", script, "Hello\nAgain\n");
    assert_eq!(run.stdout, "Grüße\\u{1b}[8m\\r\\u{9b}\\u{202e}\nbye\n");
    assert!(run.stderr.matches("[2J").count() == 2 && !run.stderr.contains('\u{1b}'), "{}", run.stderr);
}

#[test]
fn a_paused_order_survives_a_restart_and_runs_once() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("shop? 100%.db");
    let (url, requests) = serve(vec![order(1), Says("It is on its way."), Says("Let me check.")]);
    let start = || {
        let mut command = giftgenius(&["chat", "--model", "m", "--url", &url]);
        command.env("GIFTGENIUS_DB", &database);
        command
    };
    let mut first = start().stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    writeln!(first.stdin.as_mut().unwrap(), "Buy it").unwrap();
    let mut lines = BufReader::new(first.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Order 1 of gift 2")));
    first.kill().and_then(|()| first.wait()).unwrap();

    let shop = giftgenius::Database::open(&database).unwrap();
    let sql = |statement| shop.with(|sqlite| sqlite.execute_batch(statement)).unwrap();
    sql("CREATE TABLE copy AS SELECT * FROM paused_chat");
    assert_eq!(run_with_input(start(), "y\n").stdout, "It is on its way.\n");
    // As if it had been killed again, just after the order.
    sql("INSERT INTO paused_chat SELECT * FROM copy");
    assert_eq!(run_with_input(start(), "y\n").stdout, "Let me check.\n");
    assert!(requests.try_iter().last().unwrap().body.to_string().contains("may have been used before"));
    assert_eq!(
        shop.with(|sqlite| sqlite.query_row("SELECT count(*) FROM orders", [], |row| row.get(0))).ok(),
        Some(1)
    );
}
