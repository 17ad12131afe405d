use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn größe() {}

fn main() {
    let _ = größe();
    let _ = tools![größe];
}
