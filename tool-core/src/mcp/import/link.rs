//! Keeps a session with one server open: when one ends, the next call opens another.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ProtocolVersion;
use rmcp::service::ClientLifecycleMode;
use tokio::sync::{Mutex, Notify};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::child::Launcher;
use super::discovery::QuickDiscovery;
use super::error::{Failure, RemoteError};
use super::http::Endpoint;
use super::session::Session;
use super::{Settings, Target};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A call sits out a backoff up to this long. It is told of a longer one.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// How long rmcp waits for an answer to `server/discover` before it tries `initialize`.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// A child that stopped answering is left to finish its work until this many more have.
const MOST_SILENT_CHILDREN: usize = 4;

pub(super) struct Link {
    pub(super) settings: Settings,
    server: Server,
    state: Arc<Mutex<State>>,
    /// Wakes those who wait for the tools to change.
    pub(super) changed: Arc<Notify>,
    pub(super) closed: CancellationToken,
    /// The tasks that hold a session or a child.
    pub(super) tasks: TaskTracker,
}

enum Server {
    Child(Box<Launcher>),
    Http(Endpoint),
}

#[derive(Default)]
struct State {
    session: Option<Arc<Session>>,
    /// Each lets a replaced child go on with its work. The oldest is first.
    reprieves: VecDeque<Arc<DropGuard>>,
    /// The one that last worked.
    handshake: Handshake,
    backoff: Duration,
    next_attempt: Option<Instant>,
}

/// The first request of a session.
#[derive(Clone, Copy, Default, PartialEq)]
enum Handshake {
    /// `server/discover`, and `initialize` if that fails or takes `DISCOVERY_TIMEOUT`.
    #[default]
    Either,
    Initialize,
    Discover,
}

impl Link {
    pub(super) async fn connect(target: Target, settings: Settings) -> Result<Arc<Self>, Failure> {
        let server = match target {
            Target::Command(command) => {
                Server::Child(Box::new(Launcher::new(*command, settings.inherits_environment)))
            }
            Target::Url(url) => Server::Http(Endpoint::new(&url, &settings)?),
        };
        let link = Self {
            settings,
            server,
            state: Arc::default(),
            changed: Arc::default(),
            closed: CancellationToken::new(),
            tasks: TaskTracker::new(),
        };
        link.open(&mut *link.state.lock().await).await?;
        Ok(Arc::new(link))
    }

    /// The open session, or a new one.
    pub(super) async fn session(self: &Arc<Self>) -> Result<Arc<Session>, Failure> {
        let arrival = Instant::now();
        let mut state = Arc::clone(&self.state).lock_owned().await;
        if self.closed.is_cancelled() {
            return Err(Failure::Closed);
        }
        if let Some(session) = state.session.as_ref().filter(|session| session.is_usable()) {
            return Ok(Arc::clone(session));
        }
        if let Some(replaced) = state.session.take()
            && let Some(reprieve) = replaced.reprieve()
        {
            state.reprieves.push_back(reprieve);
            if state.reprieves.len() > MOST_SILENT_CHILDREN {
                state.reprieves.pop_front();
            }
        }
        let start = state.next_attempt.unwrap_or(arrival);
        if start > arrival + LONGEST_WAIT {
            return Err(Failure::Backoff(start.saturating_duration_since(Instant::now())));
        }
        // On a task of its own, a server that takes longer to start than a call may wait still starts.
        let link = Arc::clone(self);
        let reopening = self.tasks.spawn(async move {
            let reopen = async {
                tokio::time::sleep_until(start).await;
                link.reopen(&mut state).await
            };
            link.closed.run_until_cancelled(reopen).await.unwrap_or(Err(Failure::Closed))
        });
        reopening.await.map_err(|error| Failure::Connect(RemoteError::new(&error)))?
    }

    async fn reopen(&self, state: &mut State) -> Result<Arc<Session>, Failure> {
        let opened = self.open(state).await;
        let prefix = &self.settings.prefix;
        match &opened {
            Ok(_) => {
                tracing::info!(prefix, "connected to an imported server again");
                state.backoff = Duration::ZERO;
                state.next_attempt = None;
                self.changed.notify_waiters();
            }
            Err(failure) => {
                tracing::warn!(prefix, %failure, "could not connect to an imported server again");
                state.backoff = (state.backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
                state.next_attempt = Some(Instant::now() + state.backoff);
            }
        }
        opened
    }

    async fn open(&self, state: &mut State) -> Result<Arc<Session>, Failure> {
        let started = tokio::time::timeout(self.settings.timeout, self.start_somehow(state)).await;
        let session = Arc::new(started.unwrap_or(Err(Failure::Timeout))?);
        // From the list, rmcp learns which arguments go in headers.
        session.listing().await?;
        state.session = Some(Arc::clone(&session));
        Ok(session)
    }

    /// Starts a session, and remembers which handshake the server takes.
    async fn start_somehow(&self, state: &mut State) -> Result<Session, Failure> {
        let (beginning, mut handshake) = (Instant::now(), state.handshake);
        let mut started = self.start(handshake).await;
        let was_slow = beginning.elapsed() >= DISCOVERY_TIMEOUT;
        // Some older servers die of a request that they do not know.
        if handshake == Handshake::Either && matches!(started, Err(Failure::Connect(_))) {
            handshake = Handshake::Initialize;
            started = self.start(handshake).await;
            // A server that has no `initialize` may only have been slow to start.
            if was_slow && matches!(started, Err(Failure::Connect(_))) {
                handshake = Handshake::Discover;
                started = self.start(handshake).await;
            }
        }
        let session = started?;
        state.handshake = handshake;
        Ok(session)
    }

    async fn start(&self, handshake: Handshake) -> Result<Session, Failure> {
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let lifecycle = match handshake {
            Handshake::Either => ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
            Handshake::Initialize => ClientLifecycleMode::Initialize,
            Handshake::Discover => ClientLifecycleMode::Discover { preferred_versions },
        };
        match &self.server {
            Server::Child(launcher) => {
                let (child, pipes) = launcher.spawn().map_err(Failure::Spawn)?;
                Session::open(self, QuickDiscovery::new(pipes), Some(child), lifecycle).await
            }
            Server::Http(endpoint) => Session::open(self, endpoint.transport(), None, lifecycle).await,
        }
    }

    pub(super) async fn close(&self) {
        self.closed.cancel();
        self.changed.notify_waiters();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
