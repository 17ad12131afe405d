use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool(caller_rate_limit = "0/hour")]
async fn refund() {}

fn main() {
    let _ = refund();
    let _ = tools![refund];
}
