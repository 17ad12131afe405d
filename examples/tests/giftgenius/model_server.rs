//! An HTTP server on loopback that plays a model from a script.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) enum Reply {
    Says(&'static str),
    Calls(&'static str, Value),
    /// A status, header lines and a body.
    Raw(u16, &'static str, &'static str),
    Silence,
    /// A Chat stream that sends these pieces of text, and then stays open.
    Begins(&'static [&'static str]),
}

pub(crate) struct Request {
    /// The request line and headers, in lower case.
    pub(crate) head: String,
    pub(crate) body: Value,
    pub(crate) at: Instant,
}

impl Request {
    /// The tool result that the request ends with.
    pub(crate) fn result(&self) -> Value {
        let content = &self.body["messages"].as_array().unwrap().last().unwrap()["content"];
        serde_json::from_str(content.as_str().or(content[0]["content"].as_str()).unwrap()).unwrap()
    }
}

/// Gives the server's URL, and the requests that it gets.
pub(crate) fn serve(script: Vec<Reply>) -> (String, Receiver<Request>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for (number, reply) in script.into_iter().enumerate() {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let lines = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let body = serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
            let is_anthropic = head.contains("anthropic-version: ");
            sender.send(Request { head, body, at: Instant::now() }).unwrap();

            let (status, headers, body) = match reply {
                Reply::Raw(status, headers, body) => (status, headers, body.to_owned()),
                Reply::Silence => {
                    let _ = stream.read_to_end(&mut Vec::new());
                    continue;
                }
                Reply::Begins(pieces) => {
                    write!(stream.get_mut(), "HTTP/1.1 200 OK\r\n\r\n").unwrap();
                    for piece in pieces {
                        let chunk = json!({"choices": [{"delta": {"content": piece}}]});
                        write!(stream.get_mut(), "data: {chunk}\n\n").unwrap();
                    }
                    let _ = stream.read_to_end(&mut Vec::new());
                    continue;
                }
                turn => (200, "", response(turn, &format!("call_{number}"), is_anthropic).to_string()),
            };
            let length = body.len();
            let text = format!(
                "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
            );
            stream.get_mut().write_all(text.as_bytes()).unwrap();
        }
    });
    (url, requests)
}

fn response(turn: Reply, id: &str, is_anthropic: bool) -> Value {
    let chat = |reason, message| json!({"choices": [{"finish_reason": reason, "message": message}]});
    match turn {
        Reply::Says(text) if is_anthropic => {
            json!({"stop_reason": "end_turn", "content": [{"type": "text", "text": text}]})
        }
        Reply::Calls(name, input) if is_anthropic => {
            json!({"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": id, "name": name, "input": input}]})
        }
        Reply::Says(text) => chat("stop", json!({"role": "assistant", "content": text})),
        Reply::Calls(name, input) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"id": id, "type": "function", "function": function});
            chat("tool_calls", json!({"role": "assistant", "content": null, "tool_calls": [call]}))
        }
        Reply::Raw(..) | Reply::Silence | Reply::Begins(_) => unreachable!("not a turn"),
    }
}
