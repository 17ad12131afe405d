use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool(rename_all = "camel")]
async fn find() {}

fn main() {
    let _ = find();
    let _ = tools![find];
}
