//! `serve`: the registry over MCP.

use std::process::ExitCode;

use clap::Args;

use super::call::Caller;
use super::output::{CommandError, CommandResult};
use crate::mcp::Server;

#[derive(Debug, Args)]
pub struct Serve {
    /// Serve Streamable HTTP on this loopback address, such as 127.0.0.1:8000, in place of stdio
    #[cfg(feature = "mcp-http")]
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Keep no sessions, for replicas behind a load balancer
    #[cfg(feature = "mcp-http")]
    #[arg(long, requires = "http")]
    stateless: bool,
    #[command(flatten)]
    caller: Caller,
}

impl Serve {
    pub(super) async fn run(self, server: Server) -> CommandResult {
        let server = server.context(self.caller.context());
        #[cfg(feature = "mcp-http")]
        if let Some(address) = self.http {
            let http = if self.stateless { server.http().stateless() } else { server.http() };
            let serving = async {
                let listener = http.bind(&address).await?;
                eprintln!("Serving MCP at http://{}/mcp", listener.local_addr()?);
                http.serve_until_signal(listener).await
            };
            serving.await.map_err(CommandError::cannot(format!("serve on {address}")))?;
            return Ok(ExitCode::SUCCESS);
        }
        server.serve_stdio().await.map_err(CommandError::cannot("serve over stdio"))?;
        Ok(ExitCode::SUCCESS)
    }
}
