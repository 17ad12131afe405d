//! A real llama.cpp server with a small model, for this package's tests and for the examples'.
//!
//! `.ci/install` fetches both, and `LLAMA_SERVER` and `LLAMA_MODEL` name them.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tool_core::View;
use tool_core::provider::{Client, ClientBuilder, Export, Provider, Server, ToolChoice};

pub(crate) const APIS: [Provider; 3] = [Provider::OpenAiChat, Provider::OpenAiResponses, Provider::Anthropic];

pub(crate) struct Llama {
    process: Child,
    port: u16,
    log: NamedTempFile,
}

impl Llama {
    pub(crate) fn start() -> Self {
        // Someone else may take the port first.
        (0..3).find_map(|_| Self::launch()).expect("llama-server starts")
    }

    fn launch() -> Option<Self> {
        let named = |variable| std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}"));
        let folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
        let mut templates = folders.map(|folder| folder.join("tests/interop/llama/template.jinja"));
        let template = templates.find(|path| path.exists()).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let log = NamedTempFile::new().unwrap();
        let process = Command::new("sh")
            // Some schemas make it allocate without end, which must fail a test and not the machine.
            .args(["-c", r#"ulimit -d 3000000 && exec "$@""#, "sh"])
            .arg(named("LLAMA_SERVER"))
            .args(["--model".into(), named("LLAMA_MODEL"), "--chat-template-file".into(), template.into()])
            .args(["--host", "127.0.0.1", "--port", &port.to_string(), "--jinja", "--no-webui"])
            .args(["--threads", "1", "--parallel", "1", "--ctx-size", "2048", "--cache-ram", "0"])
            .stdout(log.as_file().try_clone().unwrap())
            .stderr(log.as_file().try_clone().unwrap())
            .spawn()
            .unwrap();
        let mut server = Self { process, port, log };
        while !server.log().contains("server is listening") {
            if server.process.try_wait().unwrap().is_some() {
                eprintln!("{}", server.log());
                return None;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Some(server)
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub(crate) fn client(&self, provider: Provider) -> ClientBuilder {
        Client::builder(provider).url(self.url()).retries(0).timeout(Duration::from_secs(180))
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    /// The log's lines about a grammar or a schema that failed. The server answers 200 after most of them.
    pub(crate) fn complaints(&self) -> Vec<String> {
        let words = [
            "error parsing grammar",
            "failed to parse grammar",
            "got exception",
            "conversion was incomplete",
        ];
        let is_complaint = |line: &&str| words.iter().any(|word| line.contains(word));
        self.log().lines().filter(is_complaint).map(str::to_owned).collect()
    }

    /// Has the server build the grammar for `request`, and write one token.
    pub(crate) async fn build_grammar(&self, export: &Export, request: &Value) {
        let client = self.client(export.provider()).whole().build().unwrap();
        if let Err(error) = client.send(export, request, drop).await {
            panic!("{error:?} for {request}");
        }
    }

    /// Checks the tools of `view` on each API, plain and strict, with the target said and unsaid.
    pub(crate) async fn assert_grammars_build(&self, view: &View) {
        for provider in APIS {
            for export in [view.export(provider), view.export_strict(provider)] {
                for export in [export.clone().target(Server::LlamaCpp), export] {
                    let mut request = request(provider, "Go.", 1);
                    export.apply(&mut request, &ToolChoice::Required).unwrap();
                    self.build_grammar(&export, &request).await;
                    assert_eq!(self.complaints(), [""; 0], "{request}");
                }
            }
        }
    }
}

pub(crate) fn request(provider: Provider, question: &str, max_tokens: u32) -> Value {
    let limit = if provider == Provider::OpenAiResponses { "max_output_tokens" } else { "max_tokens" };
    json!({"model": "m", "temperature": 0, limit: max_tokens, provider.history_field(): [provider.user_message(question)]})
}

impl Drop for Llama {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
