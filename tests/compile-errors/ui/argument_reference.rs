use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(id: &u32) {
    let _ = id;
}

fn main() {
    let _ = find(&1);
    let _ = tools![find];
}
