//! The tools that the MCP tests serve.

use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tool_core::{Block, Content, Context, Progress, Registry, RegistryBuilder, ToolError, agent_tool, tools};

/// What the tools have done.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Books {
    payments: u32,
    /// Calls of `wait` that have begun and not ended.
    waiting: u32,
}

type Ledger = Mutex<Books>;

/// These tools and the zoo.
pub fn builder() -> RegistryBuilder {
    let own = tools![pay, books, whoami, audit, chatter, wait, count, sold_out, explode, picture];
    Registry::builder().state(Ledger::default()).tools(own).tools(crate::zoo::tools())
}

/// Pays someone.
#[agent_tool(title = "Pay", destructive, confirm = "Pay {cents} cents to {to}?")]
async fn pay(to: String, cents: u32, note: Option<String>, #[state] ledger: &Ledger) -> String {
    ledger.lock().unwrap().payments += 1;
    format!("{cents} to {to}{}", if note.is_some() { ", with a note" } else { "" })
}

/// Says what the other tools have done.
#[agent_tool(read_only, closed_world, meta = json!({"example.com/cost": 1}))]
async fn books(#[state] ledger: &Ledger) -> Books {
    ledger.lock().unwrap().clone()
}

/// Names the caller.
#[agent_tool(read_only)]
async fn whoami(#[context] context: &Context) -> Option<String> {
    context.get_principal().map(str::to_owned)
}

/// Is for administrators.
#[agent_tool(read_only, scopes("admin"))]
async fn audit() {}

/// Writes to stdout, and starts a process that inherits stdin and stdout.
#[agent_tool]
fn chatter() -> Result<bool, ToolError> {
    println!("a whole line");
    print!("half a line");
    std::io::Write::flush(&mut std::io::stdout())?;
    Ok(Command::new("sh").args(["-c", "echo from a child; cat"]).status()?.success())
}

/// Reports that it has begun, and sleeps.
#[agent_tool(timeout = "none")]
async fn wait(seconds: u64, #[state] ledger: &Ledger, #[context] context: &Context) -> u64 {
    struct Waiting<'a>(&'a Ledger);
    impl Drop for Waiting<'_> {
        fn drop(&mut self) {
            self.0.lock().unwrap().waiting -= 1;
        }
    }
    ledger.lock().unwrap().waiting += 1;
    let _waiting = Waiting(ledger);
    context.report(Progress::new(0));
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    seconds
}

/// Reports each of `steps`, and never waits.
#[agent_tool(read_only)]
async fn count(steps: Vec<u32>, #[context] context: &Context) {
    for step in steps {
        context.report(Progress::new(step).of(9).message(format!("step {step}")));
    }
}

/// Fails for a business reason.
#[agent_tool(read_only)]
async fn sold_out() -> Result<Books, ToolError> {
    Err(ToolError::new("SOLD_OUT", "None are left.").details(json!({"restock_days": 3})))
}

/// Panics.
#[agent_tool(read_only)]
async fn explode() -> u8 {
    panic!("a secret")
}

/// Gives a block of each kind.
#[agent_tool(read_only)]
async fn picture() -> Content {
    Content::text("A \"cat\":\n")
        .and(Block::image("image/png", b"png"))
        .and(Block::audio("audio/wav", b"wav"))
        .and(Block::text_resource("test://notes", "text/markdown", "# Cat"))
        .and(Block::binary_resource("test://scan", "application/pdf", b"pdf"))
}
