use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool]
async fn refund(
    #[arg(idempotency_key, default = "a")] key: &str,
) {
    let _ = key;
}

fn main() {
    let _ = refund("a");
    let _ = tools![refund];
}
