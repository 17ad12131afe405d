use tool_core::{BuildError, Registry, agent_tool, tools};

#[derive(Clone, Copy, serde::Serialize, schemars::JsonSchema)]
pub struct Gift {
    pub name: &'static str,
    pub dollars: u32,
}

const GIFTS: [Gift; 2] = [Gift { name: "mug", dollars: 9 }, Gift { name: "teapot", dollars: 24 }];

/// Finds the gifts that fit a budget, cheapest first.
#[agent_tool(read_only)]
pub async fn find_gifts(
    /// The most to spend, in dollars.
    #[arg(min = 1, max = 100)]
    budget: u32,
) -> Vec<Gift> {
    GIFTS.into_iter().filter(|gift| gift.dollars <= budget).collect()
}

pub fn registry() -> Result<Registry, BuildError> {
    Registry::builder().tools(tools![find_gifts]).build()
}
