//! The server as a process of its own, and a client for it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tool_core::store::sqlx::{self, SqlitePool};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_backend");

/// It is killed when this is dropped.
pub(crate) struct Server {
    process: Child,
    pub(crate) ann: User,
    pub(crate) bob: User,
}

pub(crate) fn command(database: &Path) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(["--listen", "127.0.0.1:0", "--database"]).arg(database);
    command
}

impl Server {
    pub(crate) fn start(database: &Path, options: &[&str]) -> Self {
        let mut process = command(database).args(options).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let [ann, bob] = ["ann: ", "bob: "].map(|name| {
            let line = lines.next().expect("the server starts").unwrap();
            let (url, token) = line.strip_prefix(name).unwrap().split_once('#').unwrap();
            User { url: url.to_owned(), token: token.to_owned() }
        });
        Self { process, ann, bob }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(crate) fn http() -> ureq::Agent {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    config.timeout_global(Some(Duration::from_secs(60))).build().into()
}

pub(crate) struct User {
    pub(crate) url: String,
    pub(crate) token: String,
}

impl User {
    /// Gives the response's status.
    pub(crate) fn send(&self, command: Value) -> u16 {
        let request = http().post(format!("{}commands", self.url)).content_type("application/json");
        let request = request.header("authorization", format!("Bearer {}", self.token));
        request.send(command.to_string()).unwrap().status().as_u16()
    }

    pub(crate) fn say(&self, text: &str) -> u16 {
        self.send(json!({"say": {"text": text}}))
    }

    pub(crate) fn answer(&self, card: &Value, decision: Value) -> u16 {
        self.send(json!({"answer": {"id": card["id"], "decision": decision}}))
    }

    pub(crate) fn updates(&self) -> impl Iterator<Item = Value> + use<> {
        let request = http().get(format!("{}events", self.url));
        let response = request.header("authorization", format!("Bearer {}", self.token)).call().unwrap();
        let lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
        lines.filter_map(|line| Some(line.strip_prefix("data:")?.parse().unwrap()))
    }

    /// The first snapshot in which the agent is not working.
    pub(crate) fn settled(&self) -> Value {
        let is_settled = |update: &Value| update["type"] == "snapshot" && update["status"] != "working";
        self.updates().find(is_settled).unwrap()
    }

    /// Gives the cards of the script's two refunds.
    pub(crate) fn ask_for_refunds(&self) -> [Value; 2] {
        assert_eq!(self.say("A refund, please."), 202);
        serde_json::from_value(self.settled()["waiting"].take()).unwrap()
    }
}

pub(crate) fn last_text(snapshot: &Value) -> &Value {
    &snapshot["transcript"].as_array().unwrap().last().unwrap()["text"]
}

#[tokio::main(flavor = "current_thread")]
pub(crate) async fn query(database: &Path, sql: &'static str) -> Vec<String> {
    let pool = SqlitePool::connect(&format!("sqlite://{}", database.display())).await.unwrap();
    sqlx::query_scalar(sql).fetch_all(&pool).await.unwrap()
}

/// Every refund that was paid, in order.
pub(crate) fn refunds(database: &Path) -> Vec<String> {
    query(
        database,
        "SELECT format('%s: %d of order %d', tenant, cents, order_id) FROM refunds ORDER BY rowid",
    )
}
