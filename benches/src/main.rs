//! Times dispatch against bare serde, interleaved in one process.

use std::hint::black_box;
use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tool_core::{Context, Registry, agent_tool, tools};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Line {
    #[schemars(length(min = 1, max = 64))]
    sku: String,
    #[schemars(range(min = 1, max = 99))]
    quantity: u32,
    price: f64,
    note: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Order {
    customer: String,
    lines: Vec<Line>,
}

/// Returns the order.
#[agent_tool(read_only)]
async fn order(customer: String, lines: Vec<Line>) -> Order {
    Order { customer, lines }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (registry, context) = (Registry::builder().tools(tools![order]).build().unwrap(), Context::new());
    for lines in [1, 22, 1100] {
        let line = |n: u32| json!({"sku": format!("SKU-{n:05}"), "quantity": 1 + n % 99, "price": 9.95, "note": "leave at the door"});
        let text = json!({"customer": "ann", "lines": (0..lines).map(line).collect::<Vec<_>>()}).to_string();
        assert!(registry.call("order", &text, &context).await.is_ok());
        let mut ratios = Vec::new();
        for _ in 0..101 {
            let start = Instant::now();
            for _ in 0..4400 / lines {
                let Order { customer, lines } = serde_json::from_str(black_box(&text)).unwrap();
                black_box(serde_json::to_string(&order(customer, lines).await).unwrap());
            }
            let floor = start.elapsed();
            for _ in 0..4400 / lines {
                let _ = black_box(registry.call("order", black_box(&text), &context).await);
            }
            ratios.push((start.elapsed() - floor).div_duration_f64(floor));
        }
        ratios.sort_by(f64::total_cmp);
        println!("{:>6} B: {:.2}x bare serde", text.len(), ratios[50]);
    }
}
