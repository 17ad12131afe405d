//! An HTTP server on loopback that follows a script.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

#[derive(Clone)]
pub enum Reply {
    /// Sends these bytes, and hangs up.
    Closes(Vec<u8>),
    /// Sends these bytes, and then nothing until the client hangs up.
    Stalls(Vec<u8>),
}

/// A response that ends where the connection does. Each of `headers` ends in CRLF.
pub fn http(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n").as_bytes(), body.as_ref()].concat()
}

#[derive(Clone, Debug)]
pub struct Received {
    /// The request line and the headers.
    pub head: String,
    pub text: String,
    pub body: Value,
}

pub struct Server {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    /// Ends when the last reply's connection has.
    pub task: tokio::task::JoinHandle<()>,
}

impl Server {
    pub async fn start(script: Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&received);
        let task = tokio::spawn(async move {
            for reply in script {
                let mut stream = BufReader::new(listener.accept().await.unwrap().0);
                let mut head = String::new();
                while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
                let mut text = String::new();
                (&mut stream).take(length.parse().unwrap()).read_to_string(&mut text).await.unwrap();
                log.lock().unwrap().push(Received { head, body: serde_json::from_str(&text).unwrap(), text });

                let (Reply::Closes(bytes) | Reply::Stalls(bytes)) = &reply;
                // The client may have left.
                let _ = stream.write_all(bytes).await;
                if let Reply::Stalls(_) = reply {
                    let _ = stream.read_to_end(&mut Vec::new()).await;
                }
            }
        });
        Self { url, received, task }
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}
