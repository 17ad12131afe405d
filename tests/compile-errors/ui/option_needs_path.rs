use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool(crate = "tool_core")]
async fn find() {}

fn main() {
    let _ = find();
    let _ = tools![find];
}
