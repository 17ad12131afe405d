use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find() -> Result<u32, String> {
    Err("no such order".to_owned())
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
