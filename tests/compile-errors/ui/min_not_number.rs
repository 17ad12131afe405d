use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(#[arg(min = "1")] id: u32) {
    let _ = id;
}

fn main() {
    let _ = find(1);
    let _ = tools![find];
}
