//! A call through an import, against the same call by rmcp's own client. Both face the same server program.

use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, ensure};
use rmcp::model::{CallToolRequestParams, CallToolResult, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceError};
use tool_core::mcp::Import;
use tool_core::{Context, Registry};

use crate::measure::{Bench, RUNTIME, Runner};
use crate::process::{Running, await_line, sibling};
use crate::table::{Table, time, times};
use crate::workloads::shop;

pub fn run(bench: &Bench) -> Result<()> {
    let note = "Time for one call to rmcp's server, from the text of its arguments. The import also validates them, \
        and writes the result for the model.";
    let mut table = Table::new("Import", note, &["Call", "tool-core", "rmcp", "Cost"]);
    let calls = [
        ("100 B", "search_products", shop::search().to_string()),
        ("2 KB", "quote_order", shop::order(shop::MEDIUM).to_string()),
        ("90 KB", "quote_order", shop::order(shop::LARGE).to_string()),
    ];
    for (label, transport) in [("stdio", Transport::Stdio), ("HTTP", Transport::Http)] {
        for (size, name, arguments) in &calls {
            let row = &format!("import, {label}, {size}");
            if !bench.wants(row) {
                continue;
            }
            let clients = RUNTIME.block_on(Clients::connect(transport))?;
            let context = Context::new();
            let ours = async || clients.registry.call(name, arguments, &context).await;
            let theirs = async || clients.call_with_rmcp(name, arguments).await;
            let (outcome, result) = RUNTIME.block_on(async { (ours().await, theirs().await) });
            ensure!(
                outcome.to_value().get("result") == result?.structured_content.as_ref() && outcome.is_ok(),
                "`{row}`: the clients disagree"
            );
            let runners = vec![
                Runner::new("tool-core", async || assert!(ours().await.is_ok())),
                Runner::new("rmcp", async || theirs().await.unwrap()),
            ];
            if let Some(race) = bench.race(row, runners) {
                let cost = times(race.ratio("tool-core", "rmcp"));
                table.row(row, [time(race.seconds("tool-core")), time(race.seconds("rmcp")), cost]);
            }
            RUNTIME.block_on(clients.close())?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Transport {
    Stdio,
    Http,
}

struct Clients {
    registry: Registry,
    connection: tool_core::mcp::Connection,
    rmcp: RunningService<RoleClient, ()>,
    /// Over stdio, each client starts its own.
    _shared_server: Option<Running>,
}

impl Clients {
    async fn connect(transport: Transport) -> Result<Self> {
        let program = sibling("shop-rmcp")?;
        // The version that an import asks for.
        let lifecycle =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        let (import, rmcp, shared_server) = match transport {
            Transport::Stdio => {
                let child = TokioChildProcess::new(tokio::process::Command::new(&program))?;
                let rmcp = serve_client_with_lifecycle((), child, lifecycle).await?;
                (Import::command("", Command::new(program)), rmcp, None)
            }
            Transport::Http => {
                let mut server = Running::start(Command::new(program).arg("--http").stderr(Stdio::piped()))?;
                let url = await_line(server.0.stderr.take().context("it has no log")?, "Serving MCP at ")?;
                let http = StreamableHttpClientTransport::from_uri(url.as_str());
                (Import::url("", url), serve_client_with_lifecycle((), http, lifecycle).await?, Some(server))
            }
        };
        let imported = import.connect().await?;
        let registry = Registry::builder().tools(imported.tools).build()?;
        Ok(Self { registry, connection: imported.connection, rmcp, _shared_server: shared_server })
    }

    async fn call_with_rmcp(
        &self,
        name: &'static str,
        arguments: &str,
    ) -> Result<CallToolResult, ServiceError> {
        let mut call = CallToolRequestParams::new(name);
        call.arguments = serde_json::from_str(arguments).expect("the arguments are an object");
        self.rmcp.call_tool(call).await
    }

    async fn close(self) -> Result<()> {
        self.connection.close().await;
        self.rmcp.cancel().await?;
        Ok(())
    }
}
