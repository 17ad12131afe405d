use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(id: Vec<&str>) {
    let _ = id;
}

fn main() {
    let _ = find(vec!["a"]);
    let _ = tools![find];
}
