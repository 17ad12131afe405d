//! Serving a registry over MCP, and importing other servers' tools.

mod approval;
mod calls;
mod client;
mod command_line;
mod conformance;
mod embedding;
mod http;
mod import;
mod interop;
mod listing;
#[path = "../../interop/outside.rs"]
mod outside;
mod refusals;
mod servers;
mod shutdown;
