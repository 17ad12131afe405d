//! A registry as an rmcp `ServerHandler`.

mod approval;
mod blocks;
mod call;
#[cfg(feature = "mcp-http")]
pub(super) mod http;
mod listing;
mod progress;
#[cfg(feature = "mcp-http")]
mod session;
mod shutdown;
mod stdio;

use std::fmt;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::{Context, Registry, View};
use listing::Listing;
use shutdown::Shutdown;

/// Serves a registry over MCP, for protocol versions 2025-06-18, 2025-11-25 and 2026-07-28.
///
/// It is an rmcp [`ServerHandler`]. To add it to a handler of your own, call [`tools`](Self::tools) from
/// your `list_tools`, and pass on each call for which [`has_tool`](Self::has_tool) holds.
///
/// ```no_run
/// # async fn serve(registry: tool_core::Registry) -> std::io::Result<()> {
/// use tool_core::{Context, mcp::Server};
///
/// let server = Server::new(registry).name("shop", "1.0.0").context(Context::new().principal("ann").scopes(["orders:write"]));
/// server.serve_stdio().await
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Server {
    registry: Registry,
    info: Arc<ServerConfig>,
    context: Context,
    narrow: Option<Arc<dyn Fn(View) -> View + Send + Sync>>,
    shutdown: Shutdown,
}

impl Server {
    /// A server named after this program, whose caller is the principal `local` with no scopes.
    pub fn new(registry: Registry) -> Self {
        let program = std::env::current_exe()
            .ok()
            .and_then(|path| Some(path.file_stem()?.to_string_lossy().into_owned()));
        let info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        let server = Self {
            registry,
            info: Arc::new(info),
            context: Context::new().principal("local"),
            narrow: None,
            shutdown: Shutdown::default(),
        };
        server.name(program.unwrap_or_else(|| "tool-core".to_owned()), "0.0.0")
    }

    /// Sets the name and version that clients show.
    pub fn name(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.info).server_info = Implementation::new(name, version);
        self
    }

    /// Sets what clients add to the model's prompt, such as what `View::guidance` writes.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.info).instructions = Some(instructions.into());
        self
    }

    /// Sets who calls, wherever no HTTP hook says so.
    pub fn context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// Narrows what each caller can list and call, as in `|view| view.tags(["public"])`.
    pub fn view(self, narrow: impl Fn(View) -> View + Send + Sync + 'static) -> Self {
        Self { narrow: Some(Arc::new(narrow)), ..self }
    }

    /// The tools on offer to the caller of `request`, in the registry's order.
    pub fn tools(&self, request: &RequestContext<RoleServer>) -> Vec<Tool> {
        let listing = Listing::of(&self.registry);
        self.view_for(&self.caller(request)).definitions().map(|tool| listing.entry(tool)).collect()
    }

    /// Whether the registry has a tool called `name`.
    pub fn has_tool(&self, name: &str) -> bool {
        self.registry.definition(name).is_some()
    }

    /// Stops this server and its clones, and waits for the calls that are running.
    ///
    /// New HTTP requests get 503, calls that wait for a person's approval end unapproved, and then the event streams
    /// that clients hold open end. The `serve` methods do this themselves. An application that mounts this server
    /// awaits it in its shutdown signal, or those streams keep it from ending.
    pub async fn finish_running(&self) {
        self.shutdown.begun.cancel();
        self.shutdown.calls.close();
        self.shutdown.calls.wait().await;
        self.registry.finish_running().await;
        self.shutdown.finished.cancel();
    }

    /// The longest request that can hold acceptable arguments.
    fn max_message(&self) -> usize {
        // An answer to a question also carries the arguments in its state, escaped and then in base64.
        let may_ask = self.registry.iter().any(|tool| tool.options().may_ask());
        self.registry.max_input().saturating_mul(if may_ask { 4 } else { 1 }).saturating_add(64 << 10)
    }

    #[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
    fn caller(&self, request: &RequestContext<RoleServer>) -> Context {
        #[cfg(feature = "mcp-http")]
        if let Some(context) = request
            .extensions
            .get::<::http::request::Parts>()
            .and_then(|parts| parts.extensions.get::<Context>())
        {
            return context.clone();
        }
        self.context.clone()
    }

    fn view_for(&self, context: &Context) -> View {
        let view = self.registry.view(context);
        match &self.narrow {
            Some(narrow) => narrow(view),
            None => view,
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::clone(&self.info)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        Some(Listing::of(&self.registry).entry(self.registry.definition(name)?))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some()) {
            return Err(ErrorData::invalid_params(
                "this server lists every tool on one page, and gave no cursor",
                None,
            ));
        }
        Ok(ListToolsResult::with_all_items(self.tools(&request)))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.call(&call, &request).await
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("registry", &self.registry).finish_non_exhaustive()
    }
}
