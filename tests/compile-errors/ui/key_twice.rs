use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool]
async fn refund(
    #[arg(idempotency_key)] key: &str,
    #[arg(idempotency_key)] other: &str,
) {
    let _ = key;
    let _ = other;
}

fn main() {
    let _ = refund("a", "b");
    let _ = tools![refund];
}
