//! Exports, turns and results for each model API.

#[path = "../behaviour/bfcl/data.rs"]
mod bfcl;
mod client;
mod content;
mod echoes;
mod exports;
mod foreign;
mod interop;
mod llama;
mod properties;
mod random;
mod requests;
mod rules;
mod script;
mod server;
mod settings;
mod strict;
#[path = "../behaviour/support.rs"]
#[expect(dead_code, reason = "shared with another test binary")]
mod support;
mod targets;
mod threads;
mod turns;
