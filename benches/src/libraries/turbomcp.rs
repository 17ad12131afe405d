//! turbomcp's `WithTools::call_tool`, which is the path that skips its validation.

use serde_json::{Map, Value};
use turbomcp::neutral::{CallToolParams, CallToolResult, Content};
use turbomcp::{CallToolContext, ProtocolVersion, RequestContext, WithTools};

use super::{Library, Style, object, parse};

pub struct Turbomcp<S> {
    server: S,
    tool: &'static str,
    context: CallToolContext,
}

impl<S: WithTools> Turbomcp<S> {
    /// `server` comes from `workload!`, and has a tool for each style.
    pub fn new(server: S, style: Style) -> Self {
        let context = CallToolContext::new(RequestContext::new(ProtocolVersion::V2025_11_25));
        Self { server, tool: if style == Style::Tuned { "tuned" } else { "typed" }, context }
    }

    async fn route(&self, arguments: Map<String, Value>) -> CallToolResult {
        self.server.call_tool(&self.context, CallToolParams::new(self.tool, arguments)).await.unwrap()
    }
}

impl<S: WithTools> Library for Turbomcp<S> {
    type Reply = CallToolResult;

    async fn call(&self, arguments: &str) -> CallToolResult {
        self.route(serde_json::from_str(arguments).unwrap()).await
    }

    async fn call_value(&self, arguments: Value) -> CallToolResult {
        self.route(object(arguments)).await
    }

    fn result(reply: CallToolResult) -> Value {
        let Content::Text { text, .. } = &reply.content[0] else { panic!("turbomcp gave no text") };
        parse(text)
    }
}
