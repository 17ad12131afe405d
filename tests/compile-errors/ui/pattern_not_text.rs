use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(#[arg(pattern = 1)] id: &str) {
    let _ = id;
}

fn main() {
    let _ = find("a");
    let _ = tools![find];
}
