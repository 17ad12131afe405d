use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(#[arg(max_len = 3)] id: Option<u32>) {
    let _ = id;
}

fn main() {
    let _ = find(None);
    let _ = tools![find];
}
