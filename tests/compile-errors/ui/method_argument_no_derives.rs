use tool_core::{Toolset, agent_tool, toolset};

struct Order;

struct Shop;

#[toolset]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn find(&self, _order: Order) {}
}

fn main() {
    let _ = Shop.find(Order);
    let _ = Shop::definitions();
}
