use tool_core::{Toolset, agent_tool, toolset};

struct Shop;

#[toolset]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn find(self: std::sync::Arc<Self>) {}
}

fn main() {
    let _ = std::sync::Arc::new(Shop).find();
    let _ = Shop::definitions();
}
