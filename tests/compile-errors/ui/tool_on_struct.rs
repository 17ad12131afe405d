use tool_core::agent_tool;

/// An order.
#[agent_tool]
struct Order;

fn main() {
    let _ = Order;
}
