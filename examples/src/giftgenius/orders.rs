//! The tool that spends money.

use rusqlite::{OptionalExtension, Row, TransactionBehavior, params};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tool_core::{Context, ToolError, agent_tool, codes};

use crate::Database;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Order {
    order_id: u32,
    gift_id: u32,
    quantity: u8,
    address: String,
    /// In US dollars.
    total: f64,
}

impl Order {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            order_id: row.get("id")?,
            gift_id: row.get("gift_id")?,
            quantity: row.get("quantity")?,
            address: row.get("address")?,
            total: row.get::<_, f64>("total_cents")? / 100.0,
        })
    }
}

/// Buys a gift and has it shipped. Use it only once the user has chosen a gift and given an address.
#[agent_tool(
    closed_world,
    tags("orders"),
    scopes("orders:write"),
    confirm = "Order {quantity} of gift {gift_id}, shipped to \"{address}\"?"
)]
pub(crate) fn create_order(
    /// The `id` from an earlier result.
    gift_id: u32,
    /// How many to buy.
    #[arg(default = 1, min = 1, max = 20)]
    quantity: u8,
    /// The recipient's name and postal address.
    #[arg(min_len = 5, max_len = 300)]
    address: &str,
    /// Any text that is unique to this purchase. Send the same one when you retry, so that it is bought once.
    #[arg(idempotency_key, max_len = 100)]
    idempotency_key: &str,
    #[state] database: &Database,
    #[context] context: &Context,
) -> Result<Order, ToolError> {
    let principal = context.get_principal();
    database.with(|sqlite| {
        // Taking the write lock first keeps another process from ordering between the look and the insert.
        let transaction = sqlite.transaction_with_behavior(TransactionBehavior::Immediate)?;

        // The registry keeps a key for a day, and the order keeps it for good.
        let by_key = "SELECT * FROM orders WHERE principal = ?1 AND idempotency_key = ?2";
        match transaction
            .query_row(by_key, params![principal, idempotency_key], Order::from_row)
            .optional()?
        {
            Some(first)
                if (first.gift_id, first.quantity, &*first.address) == (gift_id, quantity, address) =>
            {
                return Ok(Ok(first));
            }
            Some(_) => {
                let message = "This key was used for another order. Use a new key for a new purchase.";
                return Ok(Err(ToolError::new(codes::IDEMPOTENCY_CONFLICT, message)));
            }
            None => {}
        }

        let stock =
            transaction.query_row("SELECT stock FROM gifts WHERE id = ?1", [gift_id], |row| row.get(0));
        match stock.optional()? {
            None::<u32> => return Ok(Err(ToolError::new("GIFT_NOT_FOUND", "No gift has this id."))),
            Some(stock) if stock < quantity.into() => {
                let error = ToolError::new("OUT_OF_STOCK", "Too few are left. Offer fewer, or another gift.");
                return Ok(Err(error.details(json!({"in_stock": stock}))));
            }
            Some(_) => {}
        }

        transaction
            .execute("UPDATE gifts SET stock = stock - ?2 WHERE id = ?1", params![gift_id, quantity])?;
        let order = transaction.query_row(
            "INSERT INTO orders (principal, idempotency_key, gift_id, quantity, address, total_cents)
                SELECT ?1, ?2, id, ?4, ?5, price_cents * ?4 FROM gifts WHERE id = ?3 RETURNING *",
            params![principal, idempotency_key, gift_id, quantity, address],
            Order::from_row,
        )?;
        transaction.commit()?;
        Ok(Ok(order))
    })?
}
