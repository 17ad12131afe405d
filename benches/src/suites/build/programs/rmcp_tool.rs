// The quickstart's tool on rmcp's macros. Each rmcp program starts with this.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ErrorData, tool, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Bill {
    /// The total, in cents.
    cents: u32,
    /// How many people share it.
    #[schemars(range(min = 1, max = 50))]
    people: u32,
    /// The tip, in percent.
    #[schemars(range(max = 100))]
    #[serde(default = "usual_tip")]
    tip: u32,
}

fn usual_tip() -> u32 {
    10
}

struct Bills;

#[tool_router]
impl Bills {
    /// Splits a bill evenly, and gives each person's share in cents.
    #[tool(annotations(read_only_hint = true))]
    async fn split_bill(&self, Parameters(bill): Parameters<Bill>) -> Result<String, ErrorData> {
        let total = u64::from(bill.cents) * u64::from(100 + bill.tip);
        Ok(total.div_ceil(u64::from(100 * bill.people)).to_string())
    }
}
