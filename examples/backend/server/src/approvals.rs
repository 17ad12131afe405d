//! The approvals that wait for an answer.

use std::time::SystemTime;

use tool_core::PendingApproval;
use tool_core::store::sqlx::{self, SqlitePool};

pub(crate) async fn save(database: &SqlitePool, pending: &PendingApproval) -> sqlx::Result<()> {
    let insert =
        sqlx::query("INSERT INTO approvals VALUES (?, ?, ?)").bind(pending.id()).bind(pending.principal());
    insert.bind(serde_json::json!(pending).to_string()).execute(database).await.map(drop)
}

pub(crate) async fn forget(database: &SqlitePool, id: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM approvals WHERE id = ?").bind(id).execute(database).await.map(drop)
}

/// Those of `tenant` that have not expired.
pub(crate) async fn open(database: &SqlitePool, tenant: Option<&str>) -> sqlx::Result<Vec<PendingApproval>> {
    let select =
        sqlx::query_scalar::<_, String>("SELECT pending FROM approvals WHERE tenant = ?").bind(tenant);
    let mut open = Vec::new();
    for saved in select.fetch_all(database).await? {
        let pending: PendingApproval =
            serde_json::from_str(&saved).map_err(|error| sqlx::Error::Decode(error.into()))?;
        if pending.expires_at() > SystemTime::now() {
            open.push(pending);
        } else {
            forget(database, pending.id()).await?;
        }
    }
    Ok(open)
}
