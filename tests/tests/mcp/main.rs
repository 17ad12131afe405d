//! Serving a registry over MCP, and importing other servers' tools.

mod approval;
mod asking;
mod calls;
mod client;
mod command_line;
mod conformance;
mod context;
mod embedding;
mod hosting;
mod http;
mod import;
mod importing;
mod interop;
mod limits;
mod listing;
mod migration;
mod oauth;
#[path = "../../interop/outside.rs"]
mod outside;
mod refusals;
mod results;
mod sdk;
mod servers;
mod shortcut_answers;
mod shortcut_calls;
mod shutdown;
mod text;
