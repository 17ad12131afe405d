use tool_core::{agent_tool, tools};

#[derive(serde::Serialize)]
struct Order;

/// Finds an order.
#[agent_tool]
async fn find() -> Order {
    Order
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
