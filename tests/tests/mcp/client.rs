//! A client in raw JSON-RPC, so that the tests see what is on the wire and can send what no SDK would.

use std::collections::HashMap;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

use crate::servers::{fixture, server, soon, start};

pub const OLDEST: &str = "2025-06-18";
pub const OLDER: &str = "2025-11-25";
pub const NEWEST: &str = "2026-07-28";
pub const VERSIONS: [&str; 3] = [OLDEST, OLDER, NEWEST];

pub struct Client {
    pub version: &'static str,
    pub capabilities: Value,
    /// The server, over stdio.
    pub child: Option<Child>,
    pub url: String,
    pub headers: HashMap<&'static str, String>,
    /// The task that reads the response to each HTTP request.
    pub exchanges: Vec<JoinHandle<()>>,
    /// The result of `initialize` or `server/discover`.
    pub greeting: Value,
    sender: Option<UnboundedSender<String>>,
    received: UnboundedReceiver<String>,
    last_id: u64,
}

/// A client of a new server, for each version on each transport.
pub async fn all() -> Vec<Client> {
    all_with(json!({"elicitation": {}})).await
}

pub async fn all_with(capabilities: Value) -> Vec<Client> {
    let mut clients = Vec::new();
    for version in VERSIONS {
        let url = start(server().http()).await;
        for client in [Client::stdio(version, &mut fixture(&["serve"])), Client::http(version, &url)] {
            clients.push(Client { capabilities: capabilities.clone(), ..client }.open().await);
        }
    }
    clients
}

impl Client {
    pub fn http(version: &'static str, url: &str) -> Self {
        let (sender, received) = unbounded_channel();
        Self {
            version,
            capabilities: json!({"elicitation": {}}),
            child: None,
            url: url.to_owned(),
            headers: HashMap::new(),
            exchanges: Vec::new(),
            greeting: Value::Null,
            sender: Some(sender),
            received,
            last_id: 0,
        }
    }

    pub fn stdio(version: &'static str, command: &mut Command) -> Self {
        let (mut client, mut child) = (Self::http(version, ""), command.spawn().unwrap());
        let sender = client.sender.take().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                let _ = sender.send(line);
            }
        });
        Self { child: Some(child), ..client }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.to_owned());
        self
    }

    pub fn principal(self, name: &str) -> Self {
        self.header("authorization", &format!("Bearer {name}"))
    }

    pub async fn open(mut self) -> Self {
        // Captured, and so shown only if the test fails.
        eprintln!("opening {self}");
        if self.version == NEWEST {
            self.greeting = self.request("server/discover", json!({})).await["result"].take();
            return self;
        }
        let info = json!({"name": "test", "version": "1"});
        let hello =
            json!({"protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": info});
        let hello = self.message("initialize", hello);
        if self.child.is_some() {
            self.send(hello).await;
        } else {
            let response = self.post(&hello).send().await.unwrap().error_for_status().unwrap();
            if let Some(session) = response.headers().get("mcp-session-id") {
                self.headers.insert("mcp-session-id", session.to_str().unwrap().to_owned());
            }
            tokio::spawn(forward(response, self.sender.clone().unwrap()));
        }
        self.greeting = self.next().await["result"].take();
        self.notify("notifications/initialized", json!({})).await;
        self
    }

    /// A request with a new id.
    pub fn message(&mut self, method: &str, mut parameters: Value) -> Value {
        if self.version == NEWEST {
            parameters["_meta"]["io.modelcontextprotocol/protocolVersion"] = NEWEST.into();
            parameters["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        }
        self.last_id += 1;
        json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": parameters})
    }

    pub fn http_request(&self, method: reqwest::Method) -> reqwest::RequestBuilder {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = http
            .request(method, &self.url)
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json")
            .header("mcp-protocol-version", self.version);
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    pub fn post(&self, message: &Value) -> reqwest::RequestBuilder {
        let mut request = self.http_request(reqwest::Method::POST).body(message.to_string());
        for (header, value) in [("mcp-method", &message["method"]), ("mcp-name", &message["params"]["name"])]
        {
            if let (NEWEST, Some(value)) = (self.version, value.as_str()) {
                request = request.header(header, value);
            }
        }
        request
    }

    /// Opens the session's own event stream, for the messages that belong to no request.
    pub async fn listen(&self) {
        let events = self.http_request(reqwest::Method::GET).send().await.unwrap();
        tokio::spawn(forward(events.error_for_status().unwrap(), self.sender.clone().unwrap()));
    }

    /// The HTTP status that a call of `whoami` gets.
    pub async fn status(&mut self) -> u16 {
        let message = self.message("tools/call", json!({"name": "whoami"}));
        soon(self.post(&message).send()).await.unwrap().status().as_u16()
    }

    pub async fn write_line(&mut self, line: &[u8]) {
        let stdin = self.child.as_mut().unwrap().stdin.as_mut().unwrap();
        soon(stdin.write_all(&[line, b"\n"].concat())).await.unwrap();
    }

    pub async fn send(&mut self, message: Value) {
        self.send_text(&message, message.to_string()).await;
    }

    /// Sends `text`, with the headers that `message` would have.
    pub async fn send_text(&mut self, message: &Value, text: String) {
        let Some(sender) = self.sender.clone() else {
            return self.write_line(text.as_bytes()).await;
        };
        let response = self.post(message).body(text).send();
        if message.get("id").and(message.get("method")).is_none() {
            return assert_eq!(soon(response).await.unwrap().status(), 202);
        }
        self.exchanges.push(tokio::spawn(async move { forward(response.await.unwrap(), sender).await }));
    }

    pub async fn notify(&mut self, method: &str, parameters: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": parameters})).await;
    }

    /// Sends a request, and gives its id.
    pub async fn begin(&mut self, method: &str, parameters: Value) -> Value {
        let message = self.message(method, parameters);
        self.send(message).await;
        self.last_id.into()
    }

    pub async fn next_text(&mut self) -> String {
        soon(self.received.recv()).await.expect("the server is still there")
    }

    /// The next message. Anything on the stream that is not JSON fails the test.
    pub async fn next(&mut self) -> Value {
        let text = self.next_text().await;
        serde_json::from_str(&text).unwrap_or_else(|_| panic!("{self} got {text:?}"))
    }

    /// The response, which must be the next message.
    pub async fn request(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.begin(method, parameters).await;
        let response = self.next().await;
        assert!(response["id"] == id && response.get("method").is_none(), "{self} got {response}");
        response
    }

    pub async fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": name, "arguments": arguments})).await
    }

    pub async fn tools(&mut self) -> Vec<Value> {
        serde_json::from_value(self.request("tools/list", json!({})).await["result"]["tools"].take()).unwrap()
    }

    pub async fn tool_names(&mut self) -> Vec<String> {
        self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub async fn books(&mut self) -> Value {
        success(&self.call("books", json!({})).await)
    }

    /// Makes a call in a session, reads only its first event, and gives that event's id.
    pub async fn call_and_hang_up(&mut self, call: Value) -> String {
        let message = self.message("tools/call", call);
        let mut events = self.post(&message).send().await.unwrap();
        event_id(str::from_utf8(&events.chunk().await.unwrap().unwrap()).unwrap())
    }

    /// Calls `wait`, and gives the call's id once the tool is running.
    pub async fn begin_waiting(&mut self, seconds: u32) -> Value {
        let call =
            json!({"name": "wait", "arguments": {"seconds": seconds}, "_meta": {"progressToken": "w"}});
        let id = self.begin("tools/call", call).await;
        assert_eq!(self.next().await["method"], "notifications/progress");
        id
    }
}

impl std::fmt::Display for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} over {}", self.version, if self.child.is_some() { "stdio" } else { "HTTP" })
    }
}

async fn forward(mut response: reqwest::Response, sender: UnboundedSender<String>) {
    if response.headers().get("content-type").is_none_or(|kind| kind != "text/event-stream") {
        return drop(sender.send(response.text().await.unwrap()));
    }
    let mut buffer = Vec::new();
    while let Ok(Some(chunk)) = response.chunk().await {
        buffer.extend(chunk);
        while let Some(end) = buffer.iter().position(|byte| *byte == b'\n') {
            let line = String::from_utf8(buffer.drain(..=end).collect()).unwrap();
            if let Some(data) = line.strip_prefix("data:").map(str::trim).filter(|data| !data.is_empty()) {
                let _ = sender.send(data.to_owned());
            }
        }
    }
}

/// The id of the first of `events`.
pub fn event_id(events: &str) -> String {
    events.lines().find_map(|line| line.strip_prefix("id:")).unwrap().trim().to_owned()
}

fn text_of(result: &Value) -> Value {
    assert_eq!(result["content"].as_array().map(Vec::len), Some(1), "{result}");
    serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
}

/// The structured content of a success, which its text must repeat.
#[track_caller]
pub fn success(response: &Value) -> Value {
    let result = &response["result"];
    assert_eq!(result["isError"], false, "{response}");
    assert_eq!(text_of(result), result["structuredContent"]);
    result["structuredContent"].clone()
}

/// The error of a failed call, which must be text only.
#[track_caller]
pub fn failure(response: &Value) -> Value {
    let result = &response["result"];
    assert!(result["isError"] == true && result.get("structuredContent").is_none(), "{response}");
    text_of(result)["error"].take()
}
