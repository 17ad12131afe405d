use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool]
async fn refund(
    #[arg(idempotency_key)] key: u64,
) {
    let _ = key;
}

fn main() {
    let _ = refund(1);
    let _ = tools![refund];
}
