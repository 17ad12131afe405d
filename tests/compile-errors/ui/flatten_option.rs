use tool_core::{agent_tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {}

/// Finds an order.
#[agent_tool]
async fn find(#[arg(flatten)] id: Option<Query>) {
    let _ = id;
}

fn main() {
    let _ = find(None);
    let _ = tools![find];
}
