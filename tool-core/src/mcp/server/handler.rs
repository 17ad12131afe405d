//! A server as an rmcp `ServerHandler`: the registry's tools, joined with all that the hosted handler offers.

use std::borrow::Cow;
use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::select;
use rmcp::model::*;
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, ServerHandler};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::arguments::Arguments;
use super::hosted::{Hosted, NO_HANDLER, Notice, Page, Request, forwarded_methods};
use super::limits::InFlight;
use super::listing::Entry;
use super::shortcut::Vetted;
use super::{Server, approval, extension, lock};

/// Earlier versions lack structured results and questions, and one of them demands batches, which rmcp refuses.
const VERSIONS: &[ProtocolVersion] =
    &[ProtocolVersion::V_2025_06_18, ProtocolVersion::V_2025_11_25, ProtocolVersion::V_2026_07_28];

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

macro_rules! forward {
    ($($method:ident($($name:ident: $type:ty)?; $context:ident: $kind:ty) -> $output:ty;)*) => {$(
        #[allow(deprecated, reason = "older clients still use logging and `resources/subscribe`")]
        fn $method(&self, $($name: $type,)? mut $context: $kind) -> impl Future<Output = $output> + Send + '_ {
            let place = take_place(&mut $context.extensions);
            self.hosted().$method($($name,)? $context.with_caller(self)).inspect(|_| drop(place))
        }
    )*};
}

/// To be held while the hosted handler works. Left in the request, it would go too early where rmcp's macros drop that
/// before they run a tool or a prompt, and too late where the handler keeps it.
fn take_place(extensions: &mut Extensions) -> Option<InFlight> {
    let place = extensions.remove();
    #[cfg(feature = "mcp-http")]
    let place = place.or_else(|| extensions.get_mut::<http::request::Parts>()?.extensions.remove());
    place
}

/// Tells the HTTP service that `request` has passed rmcp's checks.
#[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
fn note_arrival(request: &Request) {
    #[cfg(feature = "mcp-http")]
    if let Some(candidate) = extension::<super::http::Candidate>(&request.extensions) {
        candidate.accept(&request.peer);
    }
}

/// What comes with a message, on its way to the hosted handler.
trait WithCaller: Sized {
    /// Adds the caller's `Context`, so that a prompt or a resource has the principal and the session that tools have.
    fn with_caller(self, _: &Server) -> Self {
        self
    }
}

impl WithCaller for Notice {}

impl WithCaller for Request {
    fn with_caller(mut self, server: &Server) -> Self {
        let caller = server.caller(&self);
        self.extensions.insert(caller);
        self
    }
}

impl Server {
    /// This session's handler.
    fn hosted(&self) -> &dyn Hosted {
        match &self.handlers {
            Some(source) => &**self.connection.handler.get_or_init(&source.make),
            None => NO_HANDLER,
        }
    }

    /// The name and version that were set, or else the hosted handler's, or else the program's name.
    fn identity(&self) -> &Implementation {
        match &self.handlers {
            Some(source) if !self.is_named => {
                source.identity.get_or_init(|| self.hosted().get_info().server_info)
            }
            _ => &self.identity,
        }
    }

    /// Adds the registry's part to what the hosted handler says of itself.
    fn add_own(&self, capabilities: &mut ServerCapabilities, instructions: &mut Option<String>) {
        capabilities.tools.get_or_insert_default().list_changed = Some(true);
        if let Some(own) = &self.instructions {
            *instructions = Some(match instructions.take() {
                Some(hosted) => format!("{hosted}\n\n{own}"),
                None => own.to_string(),
            });
        }
    }

    fn joined(&self, mut hosted: ServerConfig) -> ServerConfig {
        self.add_own(&mut hosted.capabilities, &mut hosted.instructions);
        hosted.server_info = self.identity().clone();
        // rmcp offers this version to a client that asks for an unknown one, whether or not it is supported.
        if !VERSIONS.contains(&hosted.protocol_version) {
            hosted.protocol_version = ProtocolVersion::V_2025_11_25;
        }
        hosted
    }

    /// A client of the newer generation has no handshake, so a result says who gave it.
    fn identify(&self, meta: &mut Option<MetaObject>) {
        meta.get_or_insert_default().insert(SERVER_INFO.to_owned(), serde_json::json!(self.identity()));
    }

    /// A handler that is written by hand may have tools and no `get_tool`.
    fn is_for_hosted(&self, name: &str) -> bool {
        self.handlers.is_some()
            && !self.has_tool(name)
            && (self.hosted().get_tool(name).is_some()
                || self.hosted().get_info().capabilities.tools.is_some())
    }
}

// rmcp's task for any request is as large as the largest of these futures, and is copied several times. So the
// large ones are boxed.
impl ServerHandler for Server {
    forwarded_methods!(forward);

    fn get_info(&self) -> ServerConfig {
        self.joined(self.hosted().get_info())
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        if self.handlers.is_none() {
            return VERSIONS.into();
        }
        let hosted = self.hosted().supported_protocol_versions();
        VERSIONS.iter().filter(|version| hosted.contains(version)).cloned().collect()
    }

    fn initialize(
        &self,
        mut params: InitializeRequestParams,
        mut request: Request,
    ) -> impl Future<Output = Result<InitializeResult, ErrorData>> + Send + '_ {
        Box::pin(async move {
            let _place = take_place(&mut request.extensions);
            let version = self.negotiate_initialize(&params)?.protocol_version;
            params.protocol_version = version.clone();
            let peer = request.peer.clone();
            peer.set_peer_info(params.clone());
            let mut greeting =
                self.joined(self.hosted().initialize(params, request.with_caller(self)).await?);
            greeting.protocol_version = version;
            self.connection.announce(self.registry.subscribe(), peer);
            Ok(greeting)
        })
    }

    fn discover(
        &self,
        mut request: Request,
    ) -> impl Future<Output = Result<DiscoverResult, ErrorData>> + Send + '_ {
        Box::pin(async move {
            let _place = take_place(&mut request.extensions);
            let mut found = self.hosted().discover(request.with_caller(self)).await?;
            self.add_own(&mut found.capabilities, &mut found.instructions);
            found.supported_versions = self.supported_protocol_versions().into_owned();
            Ok(found.with_server_info(self.identity().clone()))
        })
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        let registry = self.registry();
        match Entry::named(&registry, name) {
            Some(entry) => Some(entry.tool.clone()),
            None => self.hosted().get_tool(name),
        }
    }

    /// The registry's tools head the first page. Any further page is the hosted handler's.
    async fn list_tools(&self, page: Page, mut request: Request) -> Result<ListToolsResult, ErrorData> {
        let _place = take_place(&mut request.extensions);
        note_arrival(&request);
        let is_first_page = page.as_ref().is_none_or(|page| page.cursor.is_none());
        let is_newer = approval::takes_input_requests(&request);
        // A new result, since the hosted handler's cache hints do not hold for a list that depends on the caller.
        let mut listed =
            ListToolsResult::with_all_items(if is_first_page { self.listed(&request) } else { Vec::new() });
        match self.hosted().list_tools(page, request.with_caller(self)).await {
            Ok(hosted) => {
                listed.tools.extend(hosted.tools.into_iter().filter(|tool| !self.has_tool(&tool.name)));
                listed.next_cursor = hosted.next_cursor;
                listed.meta = hosted.meta;
            }
            Err(error) if error.code != ErrorCode::METHOD_NOT_FOUND => return Err(error),
            Err(_) if is_first_page => {}
            Err(_) => {
                let why = "this server lists every tool on one page, and gave no cursor";
                return Err(ErrorData::invalid_params(why, None));
            }
        }
        if is_newer {
            self.identify(&mut listed.meta);
        }
        Ok(listed)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        mut request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        note_arrival(&request);
        let is_newer = approval::takes_input_requests(&request);
        // A call whose arguments were cut out was for the registry, even if that has been replaced since.
        let is_ours = request.extensions.get::<Vetted>().is_some()
            || extension::<Arguments>(&request.extensions).is_some_and(|arguments| arguments.are_cut_out);
        let mut response = if !is_ours && self.is_for_hosted(&call.name) {
            let _running = self.shutdown.calls.token();
            let _place = take_place(&mut request.extensions);
            // The tool may keep its request after the call, and with the transport's token would hold up a shutdown.
            request.extensions.remove::<TaskTrackerToken>();
            self.hosted().call_tool(call, request.with_caller(self)).await?
        } else {
            Box::pin(self.call(&call, &request)).await?
        };
        if is_newer && let CallToolResponse::Complete(result) = &mut response {
            self.identify(&mut result.meta);
        }
        Ok(response)
    }

    async fn on_cancelled(&self, params: CancelledNotificationParam, notice: Notice) {
        if let Some(id) = &params.request_id {
            self.connection.cancel_write(id, &notice);
        }
        self.hosted().on_cancelled(params, notice).await;
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp acknowledges the subscription before it calls `listen`, and no change in between may be lost.
        *lock(&self.connection.changes) = Some(self.registry.subscribe());
        let mut accepted = self.hosted().accepted_subscription_filter(requested).unwrap_or_default();
        accepted.tools_list_changed = Some(true);
        Some(accepted)
    }

    fn listen(
        &self,
        subscription: SubscriptionContext,
    ) -> impl Future<Output = Result<(), ErrorData>> + Send + '_ {
        Box::pin(async move {
            let mut changes =
                lock(&self.connection.changes).clone().unwrap_or_else(|| self.registry.subscribe());
            let sink = subscription.sink().clone();
            let announcing = async {
                while changes.changed().await.is_ok() {
                    // The sink refuses this if the client did not ask for it.
                    drop(sink.notify_tool_list_changed().await);
                }
                Ok(())
            };
            let is_accepted = self.hosted().accepted_subscription_filter(subscription.requested()).is_some();
            let listening = if is_accepted { self.hosted() } else { NO_HANDLER }.listen(subscription);
            let either = async { select(listening, pin!(announcing)).await.factor_first().0 };
            // The stream has no end of its own, and would hold up a shutdown for ever.
            self.shutdown.begun.run_until_cancelled(either).await.unwrap_or(Ok(()))
        })
    }
}
