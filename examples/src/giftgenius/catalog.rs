//! The tools that read the catalogue.

use rusqlite::{OptionalExtension, Row, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tool_core::{OrToolError, ToolError, agent_tool};

use crate::Database;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Relationship {
    Friend,
    Coworker,
    Partner,
    Family,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Interest {
    Books,
    Cooking,
    Games,
    Gardening,
    Music,
    Sports,
    Technology,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Gift {
    id: u32,
    name: String,
    /// In US dollars.
    price: f64,
}

impl Gift {
    pub(crate) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            name: row.get("name")?,
            price: row.get::<_, f64>("price_cents")? / 100.0,
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Gifts {
    items: Vec<Gift>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Details {
    #[serde(flatten)]
    gift: Gift,
    description: String,
    min_age: u8,
    in_stock: u32,
}

fn select(database: &Database, query: &str, values: impl rusqlite::Params) -> Result<Gifts, ToolError> {
    let items =
        database.with(|sqlite| sqlite.prepare_cached(query)?.query_map(values, Gift::from_row)?.collect())?;
    Ok(Gifts { items })
}

/// Suggests gifts in stock that fit a recipient and a budget. Use it when the user does not know what to buy.
#[agent_tool(read_only, closed_world, tags("catalog"))]
pub(crate) fn suggest_gifts(
    /// The most to spend, in US dollars.
    #[arg(min = 1)]
    budget: f64,
    /// The recipient's age in years.
    #[arg(max = 120)]
    age: Option<u8>,
    /// How the user knows the recipient.
    relationship: Option<Relationship>,
    /// What the recipient enjoys. Gifts that match come first.
    interests: Option<Vec<Interest>>,
    /// How many gifts to return.
    #[arg(default = 5, min = 1, max = 10)]
    limit: u8,
    #[state] database: &Database,
) -> Result<Gifts, ToolError> {
    let query = "SELECT * FROM gifts
        WHERE stock > 0 AND price_cents / 100.0 <= ?1 AND min_age <= ifnull(?2, 120) AND instr(suits, ifnull(?3, suits))
        ORDER BY instr(?4, interest) = 0, price_cents DESC LIMIT ?5";
    let gifts = select(
        database,
        query,
        params![budget, age, json!(relationship).as_str(), json!(interests).to_string(), limit],
    )?;
    if gifts.items.is_empty() {
        return Err(ToolError::new(
            "NO_GIFT_FITS",
            "No gift fits. Ask the user whether the budget can be raised.",
        ));
    }
    Ok(gifts)
}

/// Looks up products whose name or description contains a word. Use it when the user names a particular thing.
#[agent_tool(read_only, closed_world, tags("catalog"))]
pub(crate) fn search_gifts(
    /// A word or short phrase, such as "chess".
    #[arg(min_len = 2, max_len = 100)]
    query: &str,
    /// How many gifts to return.
    #[arg(default = 5, min = 1, max = 10)]
    limit: u8,
    #[state] database: &Database,
) -> Result<Gifts, ToolError> {
    let matching = "SELECT * FROM gifts WHERE instr(lower(name || ' ' || description), lower(?1)) ORDER BY name LIMIT ?2";
    select(database, matching, params![query, limit])
}

/// Gives one gift's full description, minimum age and stock.
#[agent_tool(read_only, closed_world, tags("catalog"))]
pub(crate) fn get_gift_details(
    /// The `id` from an earlier result.
    gift_id: u32,
    #[state] database: &Database,
) -> Result<Details, ToolError> {
    let details = |row: &Row<'_>| {
        let (description, min_age, in_stock) =
            (row.get("description")?, row.get("min_age")?, row.get("stock")?);
        Ok(Details { gift: Gift::from_row(row)?, description, min_age, in_stock })
    };
    database
        .with(|sqlite| sqlite.query_row("SELECT * FROM gifts WHERE id = ?1", [gift_id], details).optional())?
        .or_tool_error("GIFT_NOT_FOUND", "No gift has this id.")
}
