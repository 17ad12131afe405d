//! Tools for a shop's orders, which each tenant keeps apart.

use schemars::JsonSchema;
use serde::Serialize;
use tool_core::store::sqlx::{self, SqliteExecutor, SqlitePool};
use tool_core::{ToolError, Tools, agent_tool, tools};

/// Whose data a call works on. The host puts it in the context, where the model cannot set it.
#[derive(Clone, Debug)]
pub struct Tenant(pub String);

/// The tools, which need a [`SqlitePool`] as state and a [`Tenant`] in the context.
pub fn tools() -> Tools {
    tools![list_orders, refund]
}

/// Makes the tables and two sample orders for `tenant`, unless they are there.
pub async fn set_up(database: &SqlitePool, tenant: &Tenant) -> sqlx::Result<()> {
    sqlx::raw_sql(include_str!("tables.sql")).execute(database).await?;
    let insert = "INSERT OR IGNORE INTO orders VALUES (?1, 1, 'Teapot', 2400), (?1, 2, 'Mug', 900)";
    sqlx::query(insert).bind(&tenant.0).execute(database).await?;
    Ok(())
}

#[derive(Serialize, JsonSchema)]
struct Order {
    id: u32,
    item: String,
    paid_cents: u32,
    refunded_cents: u32,
}

enum OrderError {
    NotFound,
    TooMuch { refundable_cents: u32 },
    Database(sqlx::Error),
}

impl From<sqlx::Error> for OrderError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl From<OrderError> for ToolError {
    fn from(error: OrderError) -> Self {
        match error {
            OrderError::NotFound => Self::new("NO_SUCH_ORDER", "The customer has no such order."),
            OrderError::TooMuch { refundable_cents } => {
                Self::new("TOO_MUCH", format!("Only {refundable_cents} cents are left to refund."))
            }
            OrderError::Database(error) => Self::internal(error),
        }
    }
}

/// Lists the customer's orders, oldest first, with what has been refunded of each.
#[agent_tool(read_only)]
async fn list_orders(
    #[context] tenant: &Tenant,
    #[state] database: &SqlitePool,
) -> Result<Vec<Order>, OrderError> {
    Ok(orders_of(tenant, database).await?)
}

/// Pays back all or a part of an order, and gives the order as it then stands.
#[agent_tool(confirm = "Refund {cents} cents of order {order_id}?")]
async fn refund(
    /// The order's `id`, from `list_orders`.
    order_id: u32,
    /// The amount.
    #[arg(min = 1)]
    cents: u32,
    /// Why, in the customer's words.
    reason: String,
    #[context] tenant: &Tenant,
    #[state] database: &SqlitePool,
) -> Result<Order, OrderError> {
    let mut transaction = database.begin_with("BEGIN IMMEDIATE").await?;
    let orders = orders_of(tenant, &mut *transaction).await?;
    let mut order = orders.into_iter().find(|order| order.id == order_id).ok_or(OrderError::NotFound)?;
    let refundable_cents = order.paid_cents - order.refunded_cents;
    if cents > refundable_cents {
        return Err(OrderError::TooMuch { refundable_cents });
    }
    let insert = sqlx::query("INSERT INTO refunds VALUES (?, ?, ?, ?)");
    insert.bind(&tenant.0).bind(order_id).bind(cents).bind(reason).execute(&mut *transaction).await?;
    transaction.commit().await?;
    order.refunded_cents += cents;
    Ok(order)
}

async fn orders_of(tenant: &Tenant, database: impl SqliteExecutor<'_>) -> sqlx::Result<Vec<Order>> {
    let select = "SELECT id, item, paid_cents, COALESCE(SUM(cents), 0) FROM orders
        LEFT JOIN refunds ON refunds.tenant = orders.tenant AND order_id = id
        WHERE orders.tenant = ? GROUP BY id ORDER BY id";
    let rows = sqlx::query_as(select).bind(&tenant.0).fetch_all(database).await?;
    let order = |(id, item, paid_cents, refunded_cents)| Order { id, item, paid_cents, refunded_cents };
    Ok(rows.into_iter().map(order).collect())
}
