//! rmcp's `ToolRouter`, with the route that `#[tool_router]` writes and no transport in the way.

use std::sync::Arc;

use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, RequestId, Tool};
use rmcp::service::{RequestContext, RunningService, serve_directly};
use rmcp::{RoleServer, ServerHandler};
use serde_json::{Map, Value};
use tokio::io::DuplexStream;

use super::{Library, Style, TOOL, object, parse, to_text};
use crate::measure::RUNTIME;
use crate::workloads::Workload;

struct Server;

impl ServerHandler for Server {}

pub struct Rmcp {
    router: ToolRouter<Server>,
    /// A call needs a peer, and only a running service has one.
    service: RunningService<RoleServer, Server>,
    _client: DuplexStream,
}

fn listing() -> Tool {
    Tool::new(TOOL, "Does the work.", Arc::new(Map::new()))
}

impl Rmcp {
    pub fn new<W: Workload>(style: Style) -> Self {
        Self::with(match style {
            Style::Tuned => ToolRoute::new(listing(), |Parameters(arguments): Parameters<W::Args>| async {
                to_text(&W::run(arguments).await)
            }),
            Style::Typed => ToolRoute::new(listing(), |Parameters(arguments): Parameters<W::Args>| async {
                Json(W::run(arguments).await)
            }),
        })
    }

    pub fn dynamic<W: Workload<Args = Value, Output = Value>>(style: Style) -> Self {
        Self::with(ToolRoute::new_dyn(listing(), move |call: ToolCallContext<'_, Server>| {
            Box::pin(async move {
                let output = W::run(Value::Object(call.arguments.unwrap_or_default())).await;
                Ok(CallToolResponse::from(match style {
                    Style::Tuned => CallToolResult::success(vec![ContentBlock::text(to_text(&output))]),
                    Style::Typed => CallToolResult::structured(output),
                }))
            })
        }))
    }

    fn with(route: ToolRoute<Server>) -> Self {
        let _runtime = RUNTIME.enter();
        let (transport, _client) = tokio::io::duplex(64);
        let service = serve_directly(Server, transport, None);
        Self { router: ToolRouter::new().with_route(route), service, _client }
    }

    async fn route(&self, arguments: Map<String, Value>) -> CallToolResponse {
        let call = CallToolRequestParams::new(TOOL).with_arguments(arguments);
        let request = RequestContext::new(RequestId::Number(1), self.service.peer().clone());
        self.router.call(ToolCallContext::new(&Server, call, request)).await.unwrap()
    }
}

impl Library for Rmcp {
    type Reply = CallToolResponse;

    async fn call(&self, arguments: &str) -> CallToolResponse {
        self.route(serde_json::from_str(arguments).unwrap()).await
    }

    async fn call_value(&self, arguments: Value) -> CallToolResponse {
        self.route(object(arguments)).await
    }

    fn result(reply: CallToolResponse) -> Value {
        let CallToolResponse::Complete(result) = reply else { panic!("rmcp gave no result") };
        parse(&result.content[0].as_text().expect("the result is text").text)
    }
}
