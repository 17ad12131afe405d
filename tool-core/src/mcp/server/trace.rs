//! The span of a `tools/call`, and the client's trace that it is part of.

use tracing::level_filters::LevelFilter;
use tracing::{Level, Span};

use super::hosted::Request;
use crate::mcp::TraceContext;

impl TraceContext {
    pub(super) fn of(request: &Request) -> Option<Self> {
        Some(Self {
            traceparent: request.meta.get_traceparent()?.to_owned(),
            tracestate: request.meta.get_tracestate().map(str::to_owned),
            baggage: request.meta.get_baggage().map(str::to_owned),
        })
    }
}

/// `tool` is `None` for a name that the client made up, since those are unbounded in number.
pub(super) fn span(tool: Option<&str>, request: &Request) -> Span {
    // With tracing's `log` feature, the fields are worked out even if nobody listens.
    if LevelFilter::current() < Level::INFO {
        return Span::none();
    }
    tracing::info_span!(
        "tools/call",
        otel.name = tool.map(|tool| format!("tools/call {tool}")),
        otel.kind = "server",
        mcp.method.name = "tools/call",
        mcp.protocol.version = request.protocol_version().as_ref().map(|version| version.as_str()),
        jsonrpc.request.id = request.id.to_string(),
        gen_ai.tool.name = tool,
        traceparent = request.meta.get_traceparent(),
    )
}
