use tool_core::{Toolset, agent_tool, toolset};

struct Shop;

#[toolset(parts(orders))]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn find(&self) {}
}

#[toolset(part = orders)]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn list(&self) {}
}

#[toolset(part = billing)]
impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn bill(&self) {}
}

fn main() {
    let _ = Shop.find();
    let _ = Shop::definitions();
}
