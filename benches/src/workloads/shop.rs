//! Two everyday tools: a small search, and an order of any size.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Books,
    Kitchen,
    Toys,
}

#[derive(Serialize, JsonSchema)]
pub struct Product {
    id: u32,
    name: String,
    category: Category,
    price: f64,
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    products: Vec<Product>,
}

pub fn find(query: &str, category: Category, max_price: f64, limit: u32) -> Found {
    let product = |id| Product { id, name: query.to_owned(), category, price: max_price - f64::from(id) };
    Found { products: (1..=limit).map(product).collect() }
}

workload! {
    Search, SearchArgs;
    /// Finds products by name.
    async fn search_products(
        /// Words from the product's name.
        #[arg(min_len = 2, max_len = 200)] query: String,
        /// Where to look.
        category: Category,
        /// The highest price, in dollars.
        #[arg(min = 0, max = 10000)] max_price: f64,
        /// How many to return.
        #[arg(min = 1, max = 20)] limit: u32,
    ) -> Found {
        find(&query, category, max_price, limit)
    }
}

pub fn search() -> Value {
    json!({"query": "cast iron teapot with two small cups", "category": "kitchen", "max_price": 49.5, "limit": 3})
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    #[schemars(length(min = 1, max = 64))]
    sku: String,
    #[schemars(range(min = 1, max = 99))]
    quantity: u32,
    #[schemars(range(min = 0))]
    price: f64,
    #[schemars(length(max = 200))]
    note: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Quote {
    customer: String,
    lines: Vec<Line>,
    total: f64,
}

workload! {
    Order, OrderArgs;
    /// Prices an order.
    async fn quote_order(
        /// Who orders.
        #[arg(min_len = 1, max_len = 64)] customer: String,
        /// What they order.
        #[arg(min_len = 1, max_len = 100000)] lines: Vec<Line>,
    ) -> Quote {
        let total = lines.iter().map(|line| line.price * f64::from(line.quantity)).sum();
        Quote { customer, lines, total }
    }
}

/// The lines in an order of about 2 KB, and of about 90 KB.
pub const MEDIUM: usize = 27;
pub const LARGE: usize = 1230;

pub fn line(n: usize) -> Value {
    json!({"sku": format!("SKU-{n:05}"), "quantity": 1 + n % 99, "price": 9.25, "note": "leave at the door"})
}

pub fn order(lines: usize) -> Value {
    json!({"customer": "ann", "lines": (0..lines).map(line).collect::<Vec<_>>()})
}
