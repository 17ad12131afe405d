//! One registry for every tenant, behind HTTP.

mod billing;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use axum::extract::{FromRequestParts, Path, State};
use axum::http::{StatusCode, request::Parts};
use axum::routing::{get, post};
use axum::{Json, Router};
use backend_notes::{Notes, Tenant};
use serde_json::Value;
use tool_core::{BuildError, Context, Decision, PendingApproval, Registry, tools};

struct App {
    registry: Registry,
    tenants_by_token: HashMap<String, String>,
    approvals: Mutex<Vec<PendingApproval>>,
}

/// The routes, for callers whose bearer token is a key of `tenants_by_token`.
pub fn router(tenants_by_token: HashMap<String, String>) -> Result<Router, BuildError> {
    let registry = Registry::builder()
        .state(Notes::default())
        .state(billing::Balances::default())
        .tools(backend_notes::tools())
        .tools(tools![billing::pay])
        .approver(|_| async { Decision::Defer })
        .build()?;
    Ok(Router::new()
        .route("/tools/{name}", post(call))
        .route("/approvals", get(list_approvals))
        .route("/approvals/{id}", post(answer))
        .with_state(Arc::new(App { registry, tenants_by_token, approvals: Mutex::default() })))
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

impl App {
    fn approvals_of(&self, caller: &Context) -> Vec<PendingApproval> {
        let mut approvals = self.approvals.lock().unwrap();
        approvals.retain(|pending| pending.expires_at() > SystemTime::now());
        approvals.iter().filter(|pending| pending.principal() == caller.get_principal()).cloned().collect()
    }
}

async fn call(
    State(app): State<Arc<App>>,
    Caller(caller): Caller,
    Path(name): Path<String>,
    arguments: String,
) -> Json<Value> {
    let outcome = app.registry.call(&name, &arguments, &caller).await;
    app.approvals.lock().unwrap().extend(outcome.pending().cloned());
    Json(outcome.to_value())
}

/// Each open question, by its id.
async fn list_approvals(State(app): State<Arc<App>>, Caller(caller): Caller) -> Json<Value> {
    Json(app.approvals_of(&caller).iter().map(|pending| (pending.id(), pending.question())).collect())
}

async fn answer(
    State(app): State<Arc<App>>,
    Caller(caller): Caller,
    Path(id): Path<String>,
    Json(approved): Json<bool>,
) -> Result<Json<Value>, StatusCode> {
    let pending = app
        .approvals_of(&caller)
        .into_iter()
        .find(|pending| pending.id() == id)
        .ok_or(StatusCode::NOT_FOUND)?;
    let decision = if approved { Decision::Approve } else { Decision::Decline };
    // Two clicks can both get here, and the registry runs only one. That one ends even if its client goes away.
    let outcome = app.registry.resume(pending, decision, &caller).await;
    if outcome.used_approval() {
        app.approvals.lock().unwrap().retain(|pending| pending.id() != id);
    }
    Ok(Json(outcome.to_value()))
}
