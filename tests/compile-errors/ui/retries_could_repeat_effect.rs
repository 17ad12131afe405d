use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool(retries = 3)]
async fn refund() {}

fn main() {
    let _ = refund();
    let _ = tools![refund];
}
