use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
fn find() -> impl Future<Output = u32> {
    async { 1 }
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
