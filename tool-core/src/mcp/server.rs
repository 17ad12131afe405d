//! A registry as an rmcp `ServerHandler`.

use std::fmt;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::join;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::mpsc;

use super::approval::{self, Answered};
use super::shutdown::Shutdown;
use crate::json;
use crate::{CancellationToken, Context, Definition, Outcome, Progress, Registry, View, codes};

pub(super) type Request = RequestContext<RoleServer>;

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
    pub(super) registry: Registry,
    info: Arc<ServerConfig>,
    context: Context,
    narrow: Option<Arc<dyn Fn(View) -> View + Send + Sync>>,
    pub(super) shutdown: Shutdown,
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

    /// Sets what clients add to the model's prompt, such as a view's [`guidance`](View::guidance).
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
        self.view_for(self.caller(request)).with_memos().map(|(tool, listed)| listing(tool, listed)).collect()
    }

    /// Whether the registry has a tool called `name`.
    pub fn has_tool(&self, name: &str) -> bool {
        self.registry.definition(name).is_some()
    }

    /// The longest request that can hold acceptable arguments.
    pub(super) fn max_message(&self) -> usize {
        // An answer to a question also carries the arguments in its state, escaped and then in base64.
        let may_ask = self.registry.definitions().iter().any(|tool| tool.options().may_ask());
        self.registry.max_input().saturating_mul(if may_ask { 4 } else { 1 }).saturating_add(64 << 10)
    }

    #[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
    fn caller(&self, request: &Request) -> Context {
        #[cfg(feature = "mcp-http")]
        if let Some(context) = request
            .extensions
            .get::<http::request::Parts>()
            .and_then(|parts| parts.extensions.get::<Context>())
        {
            return context.clone();
        }
        self.context.clone()
    }

    fn view_for(&self, context: Context) -> View {
        self.narrow.iter().fold(self.registry.view(&context), |view, narrow| narrow(view))
    }

    fn result(&self, name: &str, outcome: Outcome) -> Result<CallToolResponse, ErrorData> {
        if let Some(error) = outcome.error() {
            if error.code() == codes::UNKNOWN_TOOL && outcome.attempts() == 0 {
                return Err(ErrorData::invalid_params(error.message().to_owned(), None));
            }
            // Some clients check structured content against the success schema even on an error.
            return Ok(CallToolResult::error(vec![ContentBlock::text(outcome.into_json())]).into());
        }
        let is_content = outcome.content().is_some()
            && self.registry.definition(name).is_some_and(Definition::returns_content);
        let structured = (!is_content).then(|| outcome.to_value());
        let mut result = CallToolResult::success(match outcome.content() {
            Some(content) => content.blocks().iter().map(super::blocks::to_mcp).collect(),
            None => vec![ContentBlock::text(outcome.into_json())],
        });
        result.structured_content = structured;
        Ok(result.into())
    }
}

fn listing(tool: &Definition, listed: &OnceLock<Tool>) -> Tool {
    let convert = || {
        let mut json = tool.to_mcp();
        // Another server's icons are the only part that is not ours, and so the only one that can be malformed.
        let icons = json::take(&mut json, "icons").and_then(|icons| serde_json::from_value(icons).ok());
        let mut tool: Tool = serde_json::from_value(json).expect("a registry's definition is an MCP tool");
        tool.icons = icons;
        tool
    };
    listed.get_or_init(convert).clone()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::clone(&self.info)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.registry.with_memo(name).map(|(tool, listed)| listing(tool, listed))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        request: Request,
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
        request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        let _running = self.shutdown.running();
        let mut context =
            self.caller(&request).call_id(request.id.to_string()).cancellation(request.ct.clone());
        let may_ask = self.registry.definition(&call.name).is_some_and(|tool| tool.options().may_ask());
        if may_ask && approval::client_can_ask(&request) {
            context = context.deferring_approval();
        }
        let mut reports = None;
        if request.meta.get_progress_token().is_some() {
            // A tool that reports faster than the client reads loses reports, and is never held up.
            let (sender, receiver) = mpsc::channel(256);
            context = context.on_progress(move |progress| drop(sender.try_send(progress)));
            reports = Some(receiver);
        }
        let view = self.view_for(context);
        let answer = approval::call(&view, &call, &request, &self.shutdown);
        let answer = match reports {
            Some(reports) => Box::pin(with_progress(answer, reports, &request)).await,
            None => answer.await,
        };
        match answer? {
            Answered::Outcome(outcome) => self.result(&call.name, outcome),
            Answered::Question(question) => Ok(question.into()),
        }
    }
}

/// Sends `reports` on while `work` runs, and all of them before it ends.
async fn with_progress<T>(
    work: impl Future<Output = T>,
    mut reports: mpsc::Receiver<Progress>,
    request: &Request,
) -> T {
    let finished = CancellationToken::new();
    let forward = async {
        let mut last = f64::NEG_INFINITY;
        loop {
            let report = match finished.run_until_cancelled(reports.recv()).await {
                Some(report) => report,
                None => {
                    // A tool that outlives its call may go on reporting.
                    reports.close();
                    reports.try_recv().ok()
                }
            };
            let (Some(report), Some(token)) = (report, request.meta.get_progress_token()) else { return };
            // The protocol demands that progress grows.
            if report.done.is_finite() && report.done > last {
                last = report.done;
                let mut notification = ProgressNotificationParam::new(token, report.done);
                (notification.total, notification.message) =
                    (report.total.filter(|total| total.is_finite()), report.message);
                if request.peer.notify_progress(notification).await.is_err() {
                    return;
                }
            }
        }
    };
    join(work.inspect(|_| finished.cancel()), forward).await.0
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("registry", &self.registry).finish_non_exhaustive()
    }
}
