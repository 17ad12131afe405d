use tool_core::{Content, agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find() -> Option<Content> {
    None
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
