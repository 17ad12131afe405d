//! The server's own tools, which fail with its own error type.

use backend_notes::Tenant;
use tool_core::store::sqlx::{self, SqlitePool};
use tool_core::{ToolError, agent_tool};

const OPENING_CENTS: u32 = 1000;

pub(crate) enum BillingError {
    TooLittle { balance: u32 },
    Database(sqlx::Error),
}

impl From<sqlx::Error> for BillingError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl From<BillingError> for ToolError {
    fn from(error: BillingError) -> Self {
        match error {
            BillingError::TooLittle { balance } => {
                Self::new("TOO_LITTLE", format!("Only {balance} cents are left."))
            }
            BillingError::Database(error) => Self::internal(error),
        }
    }
}

/// Pays from the account, and gives the cents that are left.
#[agent_tool(confirm = "Pay {cents} cents?")]
pub(crate) async fn pay(
    /// The amount.
    #[arg(min = 1)]
    cents: u32,
    #[context] tenant: &Tenant,
    #[state] database: &SqlitePool,
) -> Result<u32, BillingError> {
    let mut transaction = database.begin_with("BEGIN IMMEDIATE").await?;
    let select = sqlx::query_scalar("SELECT cents FROM balances WHERE tenant = ?").bind(&tenant.0);
    let balance: u32 = select.fetch_optional(&mut *transaction).await?.unwrap_or(OPENING_CENTS);
    let left = balance.checked_sub(cents).ok_or(BillingError::TooLittle { balance })?;
    sqlx::query("REPLACE INTO balances VALUES (?, ?)")
        .bind(&tenant.0)
        .bind(left)
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await?;
    Ok(left)
}
