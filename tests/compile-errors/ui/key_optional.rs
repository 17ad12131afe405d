use tool_core::{agent_tool, tools};

/// Refunds an order.
#[agent_tool]
async fn refund(
    #[arg(idempotency_key)] key: Option<String>,
) {
    let _ = key;
}

fn main() {
    let _ = refund(None);
    let _ = tools![refund];
}
