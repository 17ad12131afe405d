//! One run of a child process, or one session of an HTTP server.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{Either, select};
use rmcp::model::{
    ClientConfig, ClientRequest, CustomRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ErrorData, Implementation, ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, RequestContext, serve_client_with_lifecycle_and_ct,
};
use rmcp::transport::Transport;
use rmcp::{ClientHandler, Peer, RoleClient};
use serde_json::json;
use tokio::sync::{Mutex, watch};
use tokio::time::Instant;
use tokio_util::sync::DropGuard;

use super::child::Child;
use super::error::{Failure, RemoteError};
use super::http::HttpError;
use super::link::Link;
use super::listing::Listing;
use super::watch::{Signs, Watched};
use super::{Answerer, Question};
use crate::{Context, schema};

/// An HTTP server without sessions can restart unseen, so what it has listed is believed only this long.
const HTTP_LISTING_LIFE: Duration = Duration::from_secs(10);

/// It ends when it is dropped, so one that has been replaced lasts until its calls are over.
pub(super) struct Session {
    pub(super) peer: Peer<RoleClient>,
    signs: Arc<Signs>,
    timeout: Duration,
    listed: Mutex<Option<Listed>>,
    listing_life: Duration,
    is_probed: Arc<AtomicBool>,
    is_subscribed: Arc<AtomicBool>,
    awaited: watch::Sender<AwaitedCalls>,
    /// While this lasts, a silent child is not stopped.
    reprieve: Arc<DropGuard>,
    _stop: DropGuard,
}

/// The calls whose callers still wait, numbered in the order in which they were sent.
#[derive(Default)]
struct AwaitedCalls {
    numbers: BTreeSet<u64>,
    next_number: u64,
}

struct Listed {
    listing: Arc<Listing>,
    /// The number of announced changes that it includes.
    list_changes: u64,
    read_at: Instant,
}

impl Session {
    pub(super) async fn open(
        link: &Link,
        transport: impl Transport<RoleClient> + 'static,
        child: Option<Child>,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Self, Failure> {
        let signs = Arc::new(Signs { changed: Arc::clone(&link.changed), ..Signs::default() });
        let (host, stop) = (Host(link.settings.answerer.clone()), link.closed.child_token());
        let transport = Watched::new(transport, Arc::clone(&signs));
        let service = serve_client_with_lifecycle_and_ct(host, transport, lifecycle, stop.clone()).await;
        let service = service.map_err(failure)?;
        let peer = service.peer().clone();
        let (reprieve, last_signs) = (link.closed.child_token(), Arc::clone(&signs));
        let reprieve_guard = Arc::new(reprieve.clone().drop_guard());
        let listing_life = if child.is_some() { Duration::MAX } else { HTTP_LISTING_LIFE };
        link.tasks.spawn(async move {
            if let Err(error) = service.waiting().await {
                tracing::error!(%error, "the session with an imported server panicked");
            }
            if let Some(mut child) = child {
                // It may be in the middle of a write that its caller gave up on. Then it exits once that is done.
                if last_signs.is_silent.load(Ordering::SeqCst) {
                    reprieve.run_until_cancelled(child.exited()).await;
                }
                child.stop().await;
            }
        });
        Ok(Self {
            peer,
            signs,
            timeout: link.settings.timeout,
            listed: Mutex::default(),
            listing_life,
            is_probed: Arc::default(),
            is_subscribed: Arc::default(),
            awaited: watch::Sender::default(),
            reprieve: reprieve_guard,
            _stop: stop.drop_guard(),
        })
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.signs.is_over.load(Ordering::SeqCst) && !self.peer.is_transport_closed()
    }

    /// Makes the next call open a new session.
    pub(super) fn retire(&self) {
        self.signs.is_over.store(true, Ordering::SeqCst);
    }

    /// If the server has gone silent, what keeps its child running after the session is dropped.
    pub(super) fn reprieve(&self) -> Option<Arc<DropGuard>> {
        self.signs.is_silent.load(Ordering::SeqCst).then(|| Arc::clone(&self.reprieve))
    }

    /// Notes that a caller waits, and gives the call's number.
    pub(super) fn begin_wait(&self) -> u64 {
        let mut number = 0;
        self.awaited.send_modify(|awaited| {
            number = awaited.next_number;
            awaited.next_number += 1;
            awaited.numbers.insert(number);
        });
        number
    }

    pub(super) fn end_wait(&self, number: u64) {
        self.awaited.send_if_modified(|awaited| awaited.numbers.remove(&number));
    }

    /// The tools, which are read again if the server has announced a change, or they are too old.
    pub(super) async fn listing(&self) -> Result<Arc<Listing>, Failure> {
        let mut listed = self.listed.lock().await;
        let list_changes = self.signs.list_changes.load(Ordering::SeqCst);
        if let Some(listed) = listed.as_ref()
            && listed.list_changes == list_changes
            && listed.read_at.elapsed() < self.listing_life
        {
            return Ok(Arc::clone(&listed.listing));
        }
        let read = Listing::read(&self.peer, self.timeout).await;
        match read {
            Err(Failure::Timeout) => self.signs.note_silence(),
            Err(Failure::Http(HttpError::SessionLost)) => self.retire(),
            _ => {}
        }
        let listing = Arc::new(read?);
        *listed = Some(Listed { listing: Arc::clone(&listing), list_changes, read_at: Instant::now() });
        Ok(listing)
    }

    pub(super) fn forget_listing(&self) {
        self.signs.list_changes.fetch_add(1, Ordering::SeqCst);
    }

    /// Asks to be told of changes to the tools. Before 2026-07-28, a server tells unasked.
    pub(super) async fn subscribe(&self) {
        let must_ask = self.peer.peer_info().is_some_and(|server| {
            let announces =
                server.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true));
            announces && server.protocol_version >= ProtocolVersion::V_2026_07_28
        });
        if !must_ask || self.is_subscribed.load(Ordering::SeqCst) {
            return;
        }
        let mut filter = SubscriptionFilter::default();
        filter.tools_list_changed = Some(true);
        let Ok(Ok(mut subscription)) = tokio::time::timeout(self.timeout, self.peer.listen(filter)).await
        else {
            return tracing::warn!("an imported server did not agree to announce changes to its tools");
        };
        if self.is_subscribed.swap(true, Ordering::SeqCst) {
            return;
        }
        self.forget_listing();
        let (signs, is_subscribed) = (Arc::clone(&self.signs), Arc::clone(&self.is_subscribed));
        tokio::spawn(async move {
            // `Watched` has seen each notification already.
            while let Ok(Some(_)) = subscription.next().await {}
            is_subscribed.store(false, Ordering::SeqCst);
            // The pause keeps a server that ends each subscription at once from causing a busy loop.
            tokio::time::sleep(Duration::from_secs(1)).await;
            signs.changed.notify_waiters();
        });
    }

    /// Retires the session unless the server answers a ping. An error is an answer too.
    ///
    /// Many servers do one thing at a time, so the time for an answer starts once no earlier call is awaited.
    pub(super) fn probe(&self, runtime: &tokio::runtime::Handle) {
        if self.is_probed.swap(true, Ordering::SeqCst) {
            return;
        }
        let (peer, timeout) = (self.peer.clone(), self.timeout);
        let (signs, is_probed) = (Arc::clone(&self.signs), Arc::clone(&self.is_probed));
        let mut awaited = self.awaited.subscribe();
        let first_later = awaited.borrow().next_number;
        runtime.spawn(async move {
            let ping = peer.send_request(ClientRequest::CustomRequest(CustomRequest::new("ping", None)));
            let patience = async {
                // This fails only when the session has been dropped.
                let _ = awaited.wait_for(|calls| calls.numbers.range(..first_later).next().is_none()).await;
                tokio::time::sleep(timeout).await;
            };
            if let Either::Right(_) = select(pin!(ping), pin!(patience)).await {
                signs.note_silence();
            }
            is_probed.store(false, Ordering::SeqCst);
        });
    }
}

fn failure(error: ClientInitializeError) -> Failure {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => failure(*fallback),
        ClientInitializeError::TransportError { error, .. } => match HttpError::inside(&error) {
            Some(http) => Failure::Http(http.clone()),
            None => Failure::Connect(RemoteError::new(&*error.error)),
        },
        other => Failure::Connect(RemoteError::new(&other)),
    }
}

/// What a server may ask of us.
pub(super) struct Host(pub(super) Option<Arc<Answerer>>);

impl Host {
    pub(super) async fn answer(
        &self,
        request: ElicitRequestParams,
        context: Option<Context>,
    ) -> ElicitResult {
        let Some(answerer) = &self.0 else { return ElicitResult::new(ElicitationAction::Decline) };
        let form = json!(request)["requestedSchema"].take();
        let mut answer = answerer(Question { request, context }).await;
        if answer.action == ElicitationAction::Accept {
            for (name, field) in schema::properties(&form) {
                if let Some(default) = field.get("default")
                    && let Some(filled) = answer.content.get_or_insert_with(|| json!({})).as_object_mut()
                {
                    filled.entry(name).or_insert_with(|| default.clone());
                }
            }
        }
        answer
    }
}

impl ClientHandler for Host {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        if self.0.is_some() {
            info.capabilities.elicitation = serde_json::from_value(json!({"form": {}})).ok();
        }
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let answer = context.ct.run_until_cancelled(self.answer(request, None)).await;
        Ok(answer.unwrap_or_else(|| ElicitResult::new(ElicitationAction::Cancel)))
    }
}
