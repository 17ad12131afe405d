use tool_core::{agent_tool, tools};

struct Order;

/// Finds an order.
#[agent_tool]
async fn find(id: Order) {
    let _ = id;
}

fn main() {
    let _ = find(Order);
    let _ = tools![find];
}
