use tool_core::{Toolset, agent_tool, toolset};

struct Shop;

macro_rules! finder {
    ($name:ident) => {
        /// Finds an order.
        #[agent_tool]
        async fn $name(&self) {}
    };
}

#[toolset]
impl Shop {
    finder!(find);
}

fn main() {
    let _ = Shop.find();
    let _ = Shop::definitions();
}
