use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool(inline)]
async fn find() {}

fn main() {
    let _ = find();
    let _ = tools![find];
}
