use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool(confirm_with = decide)]
async fn refund(
    order: u32,
) {
    let _ = order;
}

fn decide() -> tool_core::Confirm {
    tool_core::Confirm::Allow
}

fn main() {
    let _ = refund(1);
    let _ = tools![refund];
}
