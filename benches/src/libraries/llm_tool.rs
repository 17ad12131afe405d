//! llm-tool's `ToolRegistry`, with the impl that `#[llm_tool]` writes.

use std::marker::PhantomData;

use llm_tool::{RustTool, ToolContext, ToolError, ToolOutput, ToolRegistry};
use serde_json::Value;

use super::{Library, Style, TOOL, parse};
use crate::workloads::Workload;

/// By default a result also becomes metadata, and its text is scanned for chat-template tokens.
struct Adapter<W, const TYPED: bool>(PhantomData<W>);

impl<W: Workload, const TYPED: bool> RustTool for Adapter<W, TYPED> {
    type Params = W::Args;
    const NAME: &'static str = TOOL;
    const DESCRIPTION: &'static str = "Does the work.";
    const SANITIZE_OUTPUT: bool = TYPED;

    async fn call(&self, arguments: W::Args, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let output = W::run(arguments).await;
        if TYPED { ToolOutput::from_metadata(&output) } else { ToolOutput::json(&output) }
    }
}

pub struct LlmTool(ToolRegistry, ToolContext);

impl LlmTool {
    pub fn new<W: Workload>(style: Style) -> Self {
        let registry = match style {
            Style::Tuned => ToolRegistry::new().with_tool(Adapter::<W, false>(PhantomData)),
            Style::Typed => ToolRegistry::new().with_tool(Adapter::<W, true>(PhantomData)),
        };
        Self(registry, ToolContext::new())
    }
}

impl Library for LlmTool {
    type Reply = ToolOutput;

    async fn call(&self, arguments: &str) -> ToolOutput {
        self.0.dispatch_str(TOOL, arguments, &self.1).await.unwrap()
    }

    async fn call_value(&self, arguments: Value) -> ToolOutput {
        self.0.dispatch(TOOL, arguments, &self.1).await.unwrap()
    }

    fn result(reply: ToolOutput) -> Value {
        parse(reply.content())
    }
}
