use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async unsafe fn find() {}

fn main() {
    let _ = unsafe { find() };
    let _ = tools![find];
}
