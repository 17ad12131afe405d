use tool_core::{agent_tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {}

/// Finds an order.
#[agent_tool]
async fn find(#[arg(flatten, rename = "q")] id: Query) {
    let _ = id;
}

fn main() {
    let _ = find(Query {});
    let _ = tools![find];
}
