use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(#[arg(multiple_of = 2)] id: bool) {
    let _ = id;
}

fn main() {
    let _ = find(true);
    let _ = tools![find];
}
