use tool_core::{agent_tool, tools};

fn todo<T>() -> T {
    unimplemented!()
}

/// Finds an order.
#[agent_tool]
async fn find(id: Purchase) {
    let _ = id;
}

fn main() {
    let _ = find(todo());
    let _ = tools![find];
}
