use tool_core::{agent_tool, tools};

struct Order;

/// Finds an order.
#[agent_tool]
async fn find() -> &'static Order {
    &Order
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
