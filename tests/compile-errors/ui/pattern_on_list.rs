use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(#[arg(pattern = "^a")] id: Vec<String>) {
    let _ = id;
}

fn main() {
    let _ = find(Vec::new());
    let _ = tools![find];
}
