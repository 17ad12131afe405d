use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool(rate_limit = "10/week")]
async fn refund() {}

fn main() {
    let _ = refund();
    let _ = tools![refund];
}
