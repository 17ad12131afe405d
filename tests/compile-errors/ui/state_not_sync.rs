use tool_core::{agent_tool, tools};

struct Counter(*const u32);

/// Finds an order.
#[agent_tool]
async fn find(#[state] id: &Counter) {
    let _ = id;
}

fn main() {
    let _ = find(&Counter(&1));
    let _ = tools![find];
}
