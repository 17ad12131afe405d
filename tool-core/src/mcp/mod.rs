//! The Model Context Protocol, on [`rmcp`]: serve a registry to any client, and import other servers' tools.
//!
//! ```no_run
//! # async fn serve(registry: tool_core::Registry) -> std::io::Result<()> {
//! # #[cfg(feature = "mcp")]
//! tool_core::mcp::Server::new(registry).serve_stdio().await?;
//! # Ok(()) }
//! ```

#[cfg(feature = "mcp-client")]
mod import;
mod results;
#[cfg(feature = "mcp")]
mod server;
#[cfg(any(feature = "mcp", feature = "cli"))]
pub(crate) mod signal;
mod trace;

#[cfg(feature = "mcp-client")]
pub use import::{Connection, Import, ImportError, Imported, Question, Skipped, Update};
pub use rmcp;
#[cfg(feature = "mcp-http")]
pub use server::http::{Http, HttpService, ProtectedResource};
#[cfg(feature = "mcp")]
pub use server::{Limits, Server};
pub use trace::TraceContext;
