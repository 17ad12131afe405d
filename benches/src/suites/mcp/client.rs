//! A blocking JSON-RPC client that does as little as it can, so that the server's time is what shows.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::cpu;
use crate::process::{Running, await_line};

pub const OLDER: &str = "2025-11-25";
/// It has no handshake and no sessions. Each request says who sends it, and repeats its method and tool in headers.
pub const NEWEST: &str = "2026-07-28";

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Stdio,
    Http,
    StatelessHttp,
}

/// A request, written once so that it can be sent many times.
pub struct Request {
    method: &'static str,
    params: String,
    headers: String,
}

impl Request {
    pub fn new(version: &str, method: &'static str, mut params: Value) -> Self {
        let mut headers = String::new();
        if version == NEWEST {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientInfo": client_info(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            headers += &format!("Mcp-Method: {method}\r\n");
            if let Some(name) = params["name"].as_str() {
                headers += &format!("Mcp-Name: {name}\r\n");
            }
        }
        Self { method, params: params.to_string(), headers }
    }
}

fn client_info() -> Value {
    json!({"name": "bench", "version": "1.0.0"})
}

pub struct Client {
    wire: Wire,
    last_id: u64,
    reply: Vec<u8>,
    server: Running,
}

enum Wire {
    Stdio(ChildStdin, BufReader<ChildStdout>),
    /// A connection, and the headers that every request carries.
    Http(BufReader<TcpStream>, String),
}

impl Client {
    /// Starts `server`, and shakes hands with it.
    pub fn start(mut server: Command, transport: Transport, version: &str) -> Result<Self> {
        let (wire, server) = if transport == Transport::Stdio {
            let mut server = Running::start(server.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
            let (input, output) = (server.0.stdin.take().unwrap(), server.0.stdout.take().unwrap());
            (Wire::Stdio(input, BufReader::with_capacity(64 << 10, output)), server)
        } else {
            server.args(["--http", "127.0.0.1:0"]);
            server.args((transport == Transport::StatelessHttp).then_some("--stateless"));
            let mut server = Running::start(server.stdout(Stdio::null()).stderr(Stdio::piped()))?;
            let url = await_line(server.0.stderr.take().unwrap(), "Serving MCP at http://")?;
            let address = url.trim_end_matches("/mcp");
            let stream = TcpStream::connect(address)?;
            stream.set_nodelay(true)?;
            stream.set_read_timeout(Some(Duration::from_secs(60)))?;
            let head = format!(
                "POST /mcp HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n\
                Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: {version}\r\n"
            );
            (Wire::Http(BufReader::with_capacity(64 << 10, stream), head), server)
        };
        let mut client = Self { wire, last_id: 0, reply: Vec::new(), server };
        if version == NEWEST {
            return Ok(client);
        }
        let hello = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client_info()});
        client.result(&Request::new(version, "initialize", hello))?;
        client.send("", "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        if transport != Transport::Stdio {
            client.receive()?;
        }
        Ok(client)
    }

    /// Sends `count` requests at once, and reads their replies without parsing them.
    pub fn exchange(&mut self, request: &Request, count: usize) -> Result<()> {
        let Request { method, params, headers } = request;
        let mut requests = String::new();
        for _ in 0..count {
            self.last_id += 1;
            let id = self.last_id;
            requests +=
                &format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n");
        }
        self.send(headers, &requests)?;
        for _ in 0..count {
            self.receive()?;
            let is_result = self.reply.windows(8).take(200).any(|window| window == b"\"result\"");
            ensure!(is_result, "`{method}` gave {:.500}", String::from_utf8_lossy(&self.reply));
        }
        Ok(())
    }

    /// The CPU time that the server takes for `work`, in user space and in the kernel.
    pub fn server_time(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Duration> {
        let before = cpu::time_of(self.server.0.id())?;
        work(self)?;
        Ok(cpu::time_of(self.server.0.id())? - before)
    }

    /// One request's result, and its size on the wire.
    pub fn result(&mut self, request: &Request) -> Result<(Value, usize)> {
        self.exchange(request, 1)?;
        let mut lines = str::from_utf8(&self.reply)?.lines().map(|line| line.trim_start_matches("data: "));
        let message = lines.rfind(|line| line.starts_with('{')).context("the reply has no message")?;
        Ok((serde_json::from_str::<Value>(message)?["result"].take(), message.len()))
    }

    fn send(&mut self, headers: &str, body: &str) -> Result<()> {
        Ok(match &mut self.wire {
            Wire::Stdio(input, _) => input.write_all(body.as_bytes()),
            Wire::Http(stream, head) => stream
                .get_mut()
                .write_all(format!("{head}{headers}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()),
        }?)
    }

    fn receive(&mut self) -> Result<()> {
        self.reply.clear();
        match &mut self.wire {
            Wire::Stdio(_, output) => read_line(output, &mut self.reply),
            Wire::Http(stream, head) => read_response(stream, head, &mut self.reply),
        }
    }
}

fn read_line(from: &mut impl BufRead, into: &mut Vec<u8>) -> Result<()> {
    ensure!(from.read_until(b'\n', into)? > 0, "the server hung up");
    Ok(())
}

/// Reads one HTTP response into `body`, and adds a new session's id to `request_head`.
fn read_response(stream: &mut impl BufRead, request_head: &mut String, body: &mut Vec<u8>) -> Result<()> {
    let mut head = Vec::with_capacity(512);
    while !head.ends_with(b"\r\n\r\n") {
        read_line(stream, &mut head)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(&head)?;
    let header = |name: &str| {
        let found = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        str::from_utf8(found.value).ok()
    };
    if let Some(session) = header("mcp-session-id").filter(|session| !request_head.contains(session)) {
        *request_head += &format!("Mcp-Session-Id: {session}\r\n");
    }
    if let Some(length) = header("content-length") {
        stream.take(length.parse()?).read_to_end(body)?;
        return Ok(());
    }
    loop {
        head.clear();
        read_line(stream, &mut head)?;
        let size = u64::from_str_radix(str::from_utf8(&head)?.trim(), 16)?;
        stream.take(size).read_to_end(body)?;
        read_line(stream, &mut head)?;
        if size == 0 {
            return Ok(());
        }
    }
}
