//! Two tenants use one server.

use serde_json::{Value, json};

#[test]
fn tenants_are_kept_apart_and_after_a_restart_a_double_click_pays_once() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}", folder.path().join("backend.db").display());
    let start = || {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, tenants) =
            (listener.local_addr().unwrap(), [("a".into(), "acme".into()), ("b".into(), "bolt".into())]);
        runtime.spawn(
            axum::serve(listener, runtime.block_on(backend::router(&url, tenants.into())).unwrap())
                .into_future(),
        );
        (runtime, address)
    };
    let server = std::sync::Mutex::new(start());

    let http: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    // Gives the body, or the status of a refusal.
    let send = |token: &str, method: &str, path: &str, body: &str| -> Value {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", server.lock().unwrap().1))
            .header("authorization", format!("Bearer {token}"))
            .header("content-type", "application/json");
        match http.run(request.body(body).unwrap()) {
            Err(ureq::Error::StatusCode(status)) => status.into(),
            response => serde_json::from_reader(response.unwrap().into_body().into_reader()).unwrap(),
        }
    };
    let ask_to_pay = |cents: u32| {
        let outcome = send("a", "POST", "/tools/pay", &json!({"cents": cents}).to_string());
        assert_eq!(outcome["error"]["code"], "CONFIRMATION_REQUIRED");
        let open = send("a", "GET", "/approvals", "");
        let id = open.as_object().unwrap().keys().next().unwrap();
        assert_eq!(open, json!({id: format!("Pay {cents} cents?")}));
        format!("/approvals/{id}")
    };

    send("a", "POST", "/tools/add_note", r#"{"text": "secret"}"#);
    assert_eq!(send("a", "POST", "/tools/list_notes", "{}")["result"], json!(["secret"]));
    assert_eq!(send("b", "POST", "/tools/list_notes", "{}")["result"], json!([]));
    assert_eq!(send("c", "POST", "/tools/list_notes", "{}"), 401);

    let approval = ask_to_pay(300);
    assert_eq!(send("b", "GET", "/approvals", ""), json!({}));
    assert_eq!(send("b", "POST", &approval, "true"), 404);

    *server.lock().unwrap() = start();
    let click = || send("a", "POST", &approval, "true");
    let clicks = std::thread::scope(|scope| {
        [scope.spawn(click), scope.spawn(click)].map(|click| click.join().unwrap())
    });
    assert_eq!(clicks.iter().filter(|outcome| outcome["ok"] == true).count(), 1);
    assert_eq!(send("a", "POST", &ask_to_pay(701), "true")["error"]["message"], "Only 700 cents are left.");
}
