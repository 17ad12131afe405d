use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(#[serde(default)] id: u32) -> u32 {
    id
}

fn main() {
    let _ = find(1);
    let _ = tools![find];
}
