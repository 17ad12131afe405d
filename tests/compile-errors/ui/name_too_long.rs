use tool_core::{agent_tool, tools};

/// Finds an order.
#[agent_tool]
async fn find_the_order_that_the_customer_placed_most_recently_in_any_shop() {}

fn main() {
    let _ = find_the_order_that_the_customer_placed_most_recently_in_any_shop();
    let _ = tools![find_the_order_that_the_customer_placed_most_recently_in_any_shop];
}
