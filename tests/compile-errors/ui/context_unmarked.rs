use tool_core::{Context, agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find(context: &Context) -> bool {
    context.is_cancelled()
}

fn main() {
    let _ = find(&Context::new());
    let _ = tools![find];
}
