use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool(meta = "beta")]
async fn find() {}

fn main() {
    let _ = find();
    let _ = tools![find];
}
