use tool_core::{ToolError, agent_tool, tools};

struct Order;

/// Finds an order.
#[agent_tool]
async fn find() -> Result<Order, ToolError> {
    Ok(Order)
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
