use tool_core::{Toolset, agent_tool, toolset};

struct Shop;

#[toolset(parts(orders))]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn find(&self) {}
}

fn main() {
    let _ = Shop.find();
    let _ = Shop::definitions();
}
