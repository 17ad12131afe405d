//! Keeps the number of sessions within its limit.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};

use super::activity::{Activity, InUse};
use crate::mcp::Limits;
use crate::mcp::server::lock;

pub(super) struct Sessions {
    pub(super) manager: Arc<LocalSessionManager>,
    limit: usize,
    /// Those that have ended stay here until the limit is reached.
    known: Mutex<HashMap<SessionId, Known>>,
}

struct Known {
    principal: Option<String>,
    activity: Activity,
}

impl Sessions {
    pub(super) fn new(limits: &Limits) -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(limits.session_timeout.min(super::FOR_EVER));
        Self { manager: Arc::new(manager), limit: limits.sessions, known: Mutex::default() }
    }

    pub(super) fn begin_use(&self, id: &str) -> Option<InUse> {
        Some(lock(&self.known).get(id)?.activity.begin())
    }

    /// Notes a new session, and ends one if there are now too many. Gives `false` if that had to be the new one.
    pub(super) async fn admit(&self, id: &str, principal: Option<&str>) -> bool {
        let surplus = {
            let live = self.manager.sessions.read().await;
            let mut known = lock(&self.known);
            known.insert(
                id.into(),
                Known { principal: principal.map(str::to_owned), activity: Activity::new() },
            );
            if known.len() > self.limit {
                known.retain(|id, _| live.contains_key(id));
            }
            if known.len() <= self.limit {
                return true;
            }
            let surplus = least_needed(&known).unwrap_or_else(|| id.into());
            known.remove(&surplus);
            surplus
        };
        if let Err(error) = self.manager.close_session(&surplus).await {
            tracing::warn!(%error, "cannot end an MCP session");
        }
        *surplus != *id
    }
}

/// The session that has been idle for longest, of the principal who has the most.
fn least_needed(known: &HashMap<SessionId, Known>) -> Option<SessionId> {
    let mut counts = HashMap::<_, usize>::new();
    for session in known.values() {
        *counts.entry(&session.principal).or_default() += 1;
    }
    let idle = known.iter().filter_map(|(id, session)| {
        Some((Reverse(counts[&session.principal]), session.activity.idle_since()?, id))
    });
    idle.min().map(|(_, _, id)| id.clone())
}
