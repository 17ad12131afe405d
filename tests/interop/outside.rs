//! Runs the official MCP clients, for this package's tests and for the examples'.
//!
//! Each script reads `{server, calls, ..}` from stdin and prints `{version, tools, results}`.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub(crate) fn interop(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/interop").join(file)
}

pub(crate) fn python() -> OsString {
    std::env::var_os("INTEROP_PYTHON").unwrap_or_else(|| "python3".into())
}

pub(crate) fn node() -> OsString {
    std::env::var_os("INTEROP_NODE").unwrap_or_else(|| interop("node_modules/.bin/node").into())
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Outside {
    OlderPython,
    NewestPython,
    /// Version 1 of this SDK speaks only the older generation.
    TypeScript,
}

impl Outside {
    /// Connects to `server`, a URL or a command line, and gives its tools' names and one result for each call.
    pub(crate) fn run(self, server: Value, calls: &[Value]) -> (Vec<Value>, Vec<Value>) {
        let report = self.report(&server, calls);
        let version = if matches!(self, Self::NewestPython) { "2026-07-28" } else { "2025-11-25" };
        assert_eq!(report["version"], version, "{self:?}");
        let [tools, results] = ["tools", "results"].map(|list| report[list].as_array().unwrap().clone());
        assert_eq!(results.len(), calls.len());
        (tools, results)
    }

    /// All that the client prints, whichever version the server speaks.
    pub(crate) fn report(self, server: &Value, calls: &[Value]) -> Value {
        let (program, script, mode) = match self {
            Self::OlderPython => (python(), "mcp_client.py", "legacy"),
            Self::NewestPython => (python(), "mcp_client.py", "auto"),
            Self::TypeScript => (node(), "mcp_client.js", "legacy"),
        };
        let mut command = Command::new(program);
        command.arg(interop(script)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect("the client is installed");
        let plan = json!({"server": server, "mode": mode, "calls": calls});
        child.stdin.take().unwrap().write_all(plan.to_string().as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{self:?} failed on {server}");
        serde_json::from_slice(&output.stdout).unwrap()
    }
}
