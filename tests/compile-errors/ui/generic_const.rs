use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find<const N: usize>() {}

fn main() {
    let _ = find::<1>();
    let _ = tools![find];
}
