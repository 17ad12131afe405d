use tool_core::{Toolset, agent_tool, toolset};

struct Shop;

#[toolset]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn find(&self) {}
}

#[toolset]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn list(&self) {}
}

fn main() {
    let _ = Shop.find();
    let _ = Shop::definitions();
}
