use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(#[arg(flatten)] id: Vec<u32>) {
    let _ = id;
}

fn main() {
    let _ = find(vec![1]);
    let _ = tools![find];
}
