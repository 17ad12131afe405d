use tool_core::{agent_tool, tools};

struct Missing;

/// Finds an order.
#[agent_tool]
async fn find() -> Result<u32, Missing> {
    Err(Missing)
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
