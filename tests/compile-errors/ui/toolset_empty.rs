use tool_core::{Toolset, toolset};

struct Shop;

#[toolset]
impl Shop {
    /// Finds an order.
    async fn find(&self) {}
}

fn main() {
    let _ = Shop.find();
    let _ = Shop::definitions();
}
