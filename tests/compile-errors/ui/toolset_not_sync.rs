use tool_core::{Registry, agent_tool, toolset};

struct Shop(*const u32);

#[toolset]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn find(&self) {}
}

fn main() {
    let _ = Shop(&1).find();
    let _ = Registry::builder().toolset(Shop(&1));
}
