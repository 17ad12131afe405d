use tool_core::agent_tool;

struct Shop;

impl Shop {
    /// Finds an order.
    #[agent_tool]
    async fn find(&self) {}
}

fn main() {
    let _ = Shop.find();
}
