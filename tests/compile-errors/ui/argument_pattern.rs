use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find((x, y): (u32, u32)) -> u32 {
    x + y
}

fn main() {
    let _ = find((1, 2));
    let _ = tools![find];
}
