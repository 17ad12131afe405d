use tool_core::{Toolset, agent_tool, toolset};

struct Shop;

#[toolset]
impl Shop {
    /// Finds an order.
    #[agent_tool(crate = tool_core)]
    async fn find(&self) {}
}

fn main() {
    let _ = Shop.find();
    let _ = Shop::definitions();
}
