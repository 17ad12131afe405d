//! One registry for every tenant, behind HTTP.

mod approvals;
mod billing;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, State};
use axum::http::{StatusCode, request::Parts};
use axum::routing::{get, post};
use axum::{Json, Router};
use backend_notes::{Notes, Tenant};
use serde_json::Value;
use tool_core::store::sqlx::{self, SqlitePool};
use tool_core::store::{SqlStore, StoreError};
use tool_core::{Context, Decision, Registry, tools};

struct App {
    registry: Registry,
    tenants_by_token: HashMap<String, String>,
    database: SqlitePool,
}

/// The routes, for callers whose bearer token is a key of `tenants_by_token`. Keys, approvals and balances are kept
/// in the SQLite database at `url`.
pub async fn router(url: &str, tenants_by_token: HashMap<String, String>) -> Result<Router, StoreError> {
    let store = SqlStore::connect(url).await?;
    let database = SqlitePool::connect(url).await?;
    sqlx::raw_sql(include_str!("tables.sql")).execute(&database).await?;
    let registry = Registry::builder()
        .store(store)
        .state(Notes::default())
        .state(database.clone())
        .tools(backend_notes::tools())
        .tools(tools![billing::pay])
        .approver(|_| async { Decision::Defer })
        .build()?;
    Ok(Router::new()
        .route("/tools/{name}", post(call))
        .route("/approvals", get(list_approvals))
        .route("/approvals/{id}", post(answer))
        .with_state(Arc::new(App { registry, tenants_by_token, database })))
}

struct Caller(Context);

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = StatusCode;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, StatusCode> {
        let header = request.headers.get("authorization").and_then(|value| value.to_str().ok());
        let token = header.and_then(|header| header.strip_prefix("Bearer "));
        let tenant =
            token.and_then(|token| app.tenants_by_token.get(token)).ok_or(StatusCode::UNAUTHORIZED)?;
        // Approvals, keys and rate limits belong to the principal, so it must be unique across tenants.
        Ok(Self(Context::new().principal(tenant).with(Tenant(tenant.clone()))))
    }
}

fn unavailable(error: sqlx::Error) -> StatusCode {
    eprintln!("error: {error}");
    StatusCode::SERVICE_UNAVAILABLE
}

async fn call(
    State(app): State<Arc<App>>,
    Caller(caller): Caller,
    Path(name): Path<String>,
    arguments: String,
) -> Result<Json<Value>, StatusCode> {
    let outcome = app.registry.call(&name, &arguments, &caller).await;
    if let Some(pending) = outcome.pending() {
        approvals::save(&app.database, pending).await.map_err(unavailable)?;
    }
    Ok(Json(outcome.to_value()))
}

/// What to show of each open approval, by its id.
async fn list_approvals(
    State(app): State<Arc<App>>,
    Caller(caller): Caller,
) -> Result<Json<Value>, StatusCode> {
    let open = approvals::open(&app.database, caller.get_principal()).await.map_err(unavailable)?;
    Ok(Json(open.iter().map(|pending| (pending.id(), pending.prompt())).collect()))
}

async fn answer(
    State(app): State<Arc<App>>,
    Caller(caller): Caller,
    Path(id): Path<String>,
    Json(approved): Json<bool>,
) -> Result<Json<Value>, StatusCode> {
    let open = approvals::open(&app.database, caller.get_principal()).await.map_err(unavailable)?;
    let pending = open.into_iter().find(|pending| pending.id() == id).ok_or(StatusCode::NOT_FOUND)?;
    // Two clicks can both get here, and the registry runs only one. That one ends even if its client goes away.
    let outcome = app.registry.resume(pending, Decision::from(approved), &caller).await;
    if outcome.used_approval() {
        // The caller needs its outcome, and a row that is left behind cannot run again.
        approvals::forget(&app.database, &id).await.map_err(unavailable).unwrap_or_default();
    }
    Ok(Json(outcome.to_value()))
}
