//! A `redis-server` of one test's own.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use tool_core::store::RedisStore;

use crate::fixture::SECOND;

/// A child process that is killed when this is dropped.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("the program is installed"))
    }

    /// Reads its output up to a line that holds `marker`, and gives what follows that on the line.
    pub fn read_until(&mut self, marker: &str) -> Option<String> {
        // A larger buffer would swallow later lines.
        let lines = BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap()).lines();
        lines.map_while(Result::ok).find_map(|line| Some(line.split_once(marker)?.1.to_owned()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Server {
    process: Option<Process>,
    port: String,
    folder: tempfile::TempDir,
}

impl Server {
    pub fn start() -> Self {
        let attempt = |_| {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
            let mut server = Self { process: None, port, folder: tempfile::tempdir().unwrap() };
            server.launch().then_some(server)
        };
        // Someone else may take the port first.
        (0..5).find_map(attempt).expect("redis-server starts")
    }

    /// Starts it, on the same port and with the same data as before.
    pub fn launch(&mut self) -> bool {
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &self.port, "--save", "", "--appendonly", "yes"]);
        let process = self.process.insert(Process::spawn(command.current_dir(&self.folder)));
        process.read_until("Ready to accept connections").is_some()
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn store(&self) -> RedisStore {
        patient_store(&self.url())
    }

    pub fn command(&self, words: &[&str]) -> String {
        let output = Command::new("redis-cli").args(["-u", &self.url()]).args(words).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

/// A loaded machine must not look like an outage.
pub fn patient_store(url: &str) -> RedisStore {
    RedisStore::new(url).unwrap().timeout(SECOND * 60)
}
