//! The trace that a call is part of.

/// The W3C trace context that a client sent in a call's `_meta`. A tool finds it with `context.get()`.
///
/// The client wrote it, and nothing here has checked it. An imported tool passes on the one in its context, without
/// the baggage, which is not for other servers to read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceContext {
    /// The trace, and the client's span in it.
    pub traceparent: String,
    /// What tracing vendors add.
    pub tracestate: Option<String>,
    /// What the application adds.
    pub baggage: Option<String>,
}

impl TraceContext {
    /// The context of the span `traceparent`, to put in a call's [`Context`](crate::Context::with).
    pub fn new(traceparent: impl Into<String>) -> Self {
        Self { traceparent: traceparent.into(), tracestate: None, baggage: None }
    }
}
