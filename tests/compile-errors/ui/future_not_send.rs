use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find() -> u32 {
    let count = std::rc::Rc::new(1);
    std::future::ready(()).await;
    *count
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
