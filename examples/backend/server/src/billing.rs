//! The server's own tools, which fail with its own error type.

use std::collections::HashMap;
use std::sync::Mutex;

use backend_notes::Tenant;
use tool_core::{ToolError, agent_tool};

const OPENING_CENTS: u32 = 1000;

#[derive(Default)]
pub(crate) struct Balances(Mutex<HashMap<Tenant, u32>>);

pub(crate) enum BillingError {
    TooLittle { balance: u32 },
    Poisoned,
}

impl From<BillingError> for ToolError {
    fn from(error: BillingError) -> Self {
        match error {
            BillingError::TooLittle { balance } => {
                Self::new("TOO_LITTLE", format!("Only {balance} cents are left."))
            }
            BillingError::Poisoned => Self::internal("a payment panicked while it held the balances"),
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
    #[state] balances: &Balances,
) -> Result<u32, BillingError> {
    let mut balances = balances.0.lock().map_err(|_| BillingError::Poisoned)?;
    let balance = balances.entry(tenant.clone()).or_insert(OPENING_CENTS);
    *balance = balance.checked_sub(cents).ok_or(BillingError::TooLittle { balance: *balance })?;
    Ok(*balance)
}
