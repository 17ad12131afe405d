use tool_core::{BuildError, Registry, ToolError, agent_tool, tools};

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
    #[arg(min = 1, max = 500)]
    budget: u32,
) -> Vec<Gift> {
    GIFTS.into_iter().filter(|gift| gift.dollars <= budget).collect()
}

pub fn registry() -> Result<Registry, BuildError> {
    Registry::builder().tools(tools![find_gifts, order_gift]).build()
}

/// Orders one gift.
#[agent_tool(confirm = "Order one {name}?")]
pub async fn order_gift(
    /// The gift's name, as find_gifts gives it.
    name: &str,
) -> Result<String, ToolError> {
    match GIFTS.iter().find(|gift| gift.name == name) {
        Some(gift) => Ok(format!("Ordered a {name} for ${}.", gift.dollars)),
        None => Err(ToolError::new("GIFT_NOT_FOUND", "No gift has this name.")),
    }
}
