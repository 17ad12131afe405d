use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool(read_only, additive)]
async fn find() {}

fn main() {
    let _ = find();
    let _ = tools![find];
}
