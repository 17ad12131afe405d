use std::path::Path;

use giftgenius::Database;
use serde_json::{Value, json};
use tool_core::{Context, Decision, Registry};

use crate::command_line::{Run, giftgenius, run_with_input};

const ALLOWED: &[&str] = &["--yes", "--scope", "orders:write"];

/// Each order is a process of its own.
fn order(database: &Path, gift_id: u32, quantity: u8, flags: &[&str]) -> Run {
    let arguments =
        json!({"gift_id": gift_id, "quantity": quantity, "address": "Ann, 1 Elm St", "idempotency_key": "k"});
    let mut command = giftgenius(&["call", "create_order", &arguments.to_string()]);
    command.args(flags).env("GIFTGENIUS_DB", database);
    run_with_input(command, "y\n")
}

fn code(run: &Run) -> Value {
    assert_eq!(run.code, 1);
    run.json()["error"]["code"].clone()
}

/// The number of orders, and the stock of gift 2.
fn books(database: &Path) -> (u32, u32) {
    let query = "SELECT (SELECT count(*) FROM orders), stock FROM gifts WHERE id = 2";
    Database::open(database)
        .unwrap()
        .with(|sqlite| sqlite.query_row(query, [], |row| row.try_into()))
        .unwrap()
}

#[test]
fn an_order_needs_the_scope_an_approval_and_stock() {
    let folder = tempfile::tempdir().unwrap();
    let database = &folder.path().join("shop.db");
    assert_eq!(code(&order(database, 2, 2, &["--yes"])), "FORBIDDEN");
    // A "y" from a pipe is not a person's answer.
    let unapproved = order(database, 2, 2, &ALLOWED[1..]);
    assert_eq!(code(&unapproved), "CONFIRMATION_REQUIRED");
    assert!(unapproved.stderr.starts_with("Order 2 of gift 2, shipped to \"Ann, 1 Elm St\"?\n"));
    // A key keeps its failure too, so this order has a shop of its own.
    assert_eq!(code(&order(&folder.path().join("other.db"), 99, 1, ALLOWED)), "GIFT_NOT_FOUND");
    assert_eq!(code(&order(database, 9, 5, ALLOWED)), "OUT_OF_STOCK");
    assert_eq!(books(database), (0, 30));
}

#[test]
fn a_key_orders_once_across_processes_and_restarts() {
    let folder = tempfile::tempdir().unwrap();
    let database = &folder.path().join("shop.db");
    assert_eq!(books(database), (0, 30));
    let together = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| order(database, 2, 2, ALLOWED))).map(|thread| thread.join().unwrap())
    });
    let first = json!({"ok": true, "order_id": 1, "gift_id": 2, "quantity": 2, "address": "Ann, 1 Elm St", "total": 29.0});
    for run in together.into_iter().chain([order(database, 2, 2, ALLOWED)]) {
        assert_eq!((run.code, &run.json()), (0, &first), "{}", run.stderr);
    }
    assert_eq!(code(&order(database, 2, 3, ALLOWED)), "IDEMPOTENCY_CONFLICT");
    assert_eq!(books(database), (1, 28));

    assert_eq!(order(database, 2, 3, &[ALLOWED, &["--principal", "bob"]].concat()).json()["order_id"], 2);
    assert_eq!(books(database), (2, 25));
}

#[tokio::test]
async fn ten_approved_emails_an_hour_reach_the_outbox() {
    let builder = || giftgenius::builder(Database::open(":memory:").unwrap());
    let send = async |registry: &Registry, subject: &str, key: u32| {
        let email = json!({"to": "ann@example.com", "subject": subject, "body": "Chess?", "idempotency_key": key.to_string()});
        registry.call("send_email", &email.to_string(), &Context::new()).await
    };
    assert_eq!(send(&builder().build().unwrap(), "Ideas", 1).await.code(), Some("CONFIRMATION_REQUIRED"));

    let registry = builder().approver(|_| async { Decision::Approve }).build().unwrap();
    assert_eq!(send(&registry, "Ideas\nBcc: bob@example.com", 1).await.code(), Some("VALIDATION_ERROR"));
    for id in (1..=10).chain([3]) {
        assert_eq!(send(&registry, "Ideas", id).await.to_value()["email_id"], id);
    }
    assert_eq!(send(&registry, "Ideas", 11).await.code(), Some("RATE_LIMITED"));
}

#[tokio::test(start_paused = true)]
async fn retries_hide_the_couriers_failures() {
    let builder = || giftgenius::builder(Database::open(":memory:").unwrap());
    let (arguments, context) = (r#"{"zip_code": "94110"}"#, Context::new());
    let outcome = builder().build().unwrap().call("estimate_delivery", arguments, &context).await;
    assert_eq!((outcome.json(), outcome.attempts()), (r#"{"ok":true,"working_days":5}"#, 3));

    let impatient = builder().configure("estimate_delivery", |tool| tool.retries(1)).build().unwrap();
    let outcome = impatient.call("estimate_delivery", arguments, &context).await;
    assert_eq!(outcome.code(), Some("COURIER_UNAVAILABLE"));
}
