use tool_core::{agent_tool, tools};

struct Parameters<T>(T);

/// Finds an order.
#[agent_tool]
async fn find(Parameters(id): Parameters<u32>) -> u32 {
    id
}

fn main() {
    let _ = find(Parameters(1));
    let _ = tools![find];
}
