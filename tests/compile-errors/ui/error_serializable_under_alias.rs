use tool_core::{agent_tool, tools};

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Missing;

type Found<T> = Result<T, Missing>;

/// Finds an order.
#[agent_tool]
async fn find() -> Found<u32> {
    Err(Missing)
}

fn main() {
    let _ = find();
    let _ = tools![find];
}
