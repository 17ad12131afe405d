//! A tool with an effect, to put guards on.

use schemars::JsonSchema;
use serde::Serialize;
use tool_core::{Tool, agent_tool, tools};

pub const NAME: &str = "pay";

#[derive(Serialize, JsonSchema)]
struct Receipt {
    reference: String,
    payee: String,
    cents: u32,
}

/// Pays somebody.
#[agent_tool]
async fn pay(
    #[arg(min_len = 1, max_len = 64)] key: String,
    #[arg(min_len = 1, max_len = 64)] payee: String,
    #[arg(min = 1, max = 100000)] cents: u32,
) -> Receipt {
    Receipt { reference: key, payee, cents }
}

pub fn tool() -> Tool {
    super::only(tools![pay])
}

pub fn arguments(key: u64) -> String {
    format!(r#"{{"key":"payment-{key}","payee":"Ann Lee","cents":4950}}"#)
}
