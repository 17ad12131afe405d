use tool_core::{Toolset, agent_tool, toolset};

struct Shop;

#[toolset]
impl Shop {
    #[agent_tool]
    async fn find(&self) {}
}

fn main() {
    let _ = Shop.find();
    let _ = Shop::definitions();
}
