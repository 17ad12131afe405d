use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool(confirm = "Refund {ordr}?")]
async fn refund(
    order: u32,
) {
    let _ = order;
}

fn main() {
    let _ = refund(1);
    let _ = tools![refund];
}
