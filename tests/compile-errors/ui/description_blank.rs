use tool_core::{agent_tool, tools};

#[agent_tool(description = "")]
async fn find() {}

fn main() {
    let _ = find();
    let _ = tools![find];
}
