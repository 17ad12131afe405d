use tool_core::{agent_tool, tools};

const FIRST: bool = true;

/// Finds an order.
#[agent_tool]
async fn find(#[arg(default = FIRST)] id: &str) {
    let _ = id;
}

fn main() {
    let _ = find("a");
    let _ = tools![find];
}
