//! GiftGenius, as its users meet it.

mod catalog;
mod chat;
mod command_line;
mod formats;
mod guards;
mod llama;
mod mcp;
mod model_server;
mod search;
