//! Tools with many options, to which a provider's strict mode sends a null for each that is not used.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tool_core::agent_tool;

use super::shapes::Saved;
use super::shop::Category;

workload! {
    Optional, OptionalArgs;
    /// Counts the filters that are set.
    async fn count_filters(
        #[arg(min_len = 2)] query: String,
        #[arg(max_len = 64)] brand: Option<String>,
        #[arg(max_len = 64)] colour: Option<String>,
        #[arg(max_len = 64)] cursor: Option<String>,
        #[arg(min = 0)] min_price: Option<f64>,
        #[arg(min = 0)] max_price: Option<f64>,
        #[arg(min = 1, max = 5)] stars: Option<u8>,
        #[arg(min = 1, max = 20)] limit: Option<u32>,
        category: Option<Category>,
        in_stock: Option<bool>,
        tags: Option<Vec<String>>,
    ) -> Saved<(String, usize)> {
        let set = [
            brand.is_some(), colour.is_some(), cursor.is_some(), min_price.is_some(), max_price.is_some(),
            stars.is_some(), limit.is_some(), category.is_some(), in_stock.is_some(), tags.is_some(),
        ];
        Saved { saved: (query, set.into_iter().filter(|is_set| *is_set).count()) }
    }
}

pub fn nulls() -> Value {
    json!({
        "query": "teapot", "brand": null, "colour": null, "cursor": null, "min_price": null, "max_price": null,
        "stars": null, "limit": 5, "category": null, "in_stock": null, "tags": null,
    })
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Filters {
    #[schemars(length(max = 64))]
    brand: Option<String>,
    #[schemars(length(max = 64))]
    colour: Option<String>,
    #[schemars(length(max = 64))]
    cursor: Option<String>,
    #[schemars(range(min = 0))]
    min_price: Option<f64>,
    #[schemars(range(min = 0))]
    max_price: Option<f64>,
    #[schemars(range(min = 1, max = 5))]
    stars: Option<u8>,
    #[schemars(range(min = 1, max = 20))]
    limit: Option<u32>,
    category: Option<Category>,
    in_stock: Option<bool>,
    tags: Option<Vec<String>>,
}

/// Counts the filters that are set.
#[agent_tool(read_only)]
pub async fn count_flattened(
    #[arg(min_len = 2)] query: String,
    #[arg(flatten)] filters: Filters,
) -> Saved<(String, usize)> {
    let Filters { brand, colour, cursor, min_price, max_price, stars, limit, category, in_stock, tags } =
        filters;
    count_filters(query, brand, colour, cursor, min_price, max_price, stars, limit, category, in_stock, tags)
        .await
}

workload! {
    Nested, NestedArgs;
    /// Adds up the limits of several searches.
    async fn add_limits(searches: Vec<Filters>) -> Saved<u32> {
        Saved { saved: searches.iter().filter_map(|filters| filters.limit).sum() }
    }
}

pub fn nested_nulls() -> Value {
    let mut filters = nulls();
    tool_core::json::take(&mut filters, "query");
    json!({"searches": vec![filters; 14]})
}
