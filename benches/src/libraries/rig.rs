//! rig's `ToolSet`, with the impl that `#[rig_tool]` writes.

use std::convert::Infallible;
use std::marker::PhantomData;

use rig_agent::core::completion::message::ToolName;
use rig_agent::tool::{DynamicTool, Tool, ToolContext, ToolOutput, ToolResult, ToolSet};
use serde_json::{Value, json};

use super::{Library, Style, TOOL, parse, to_text};
use crate::workloads::Workload;

struct Adapter<W: Workload, T>(fn(W::Output) -> T, PhantomData<W>);

impl<W: Workload, T: serde::Serialize + 'static> Tool for Adapter<W, T> {
    const NAME: &'static str = TOOL;
    type Args = W::Args;
    type Output = T;
    type Error = Infallible;

    fn description(&self) -> String {
        "Does the work.".into()
    }

    // rig never reads the schema during a call, but it may clone it, so the smallest one is the fastest.
    fn parameters(&self) -> Value {
        json!({"type": "object"})
    }

    async fn call(&self, _: &mut ToolContext, arguments: W::Args) -> Result<T, Infallible> {
        Ok(self.0(W::run(arguments).await))
    }
}

pub struct Rig(ToolSet);

impl Rig {
    pub fn new<W: Workload>(style: Style) -> Self {
        Self(match style {
            Style::Tuned => ToolSet::from_tools(vec![Adapter::<W, _>(|out| to_text(&out), PhantomData)]),
            Style::Typed => ToolSet::from_tools(vec![Adapter::<W, _>(|out| out, PhantomData)]),
        })
    }

    pub fn dynamic<W: Workload<Args = Value, Output = Value>>(style: Style) -> Self {
        let (name, schema) = (ToolName::new(TOOL).unwrap(), json!({"type": "object"}));
        let mut tools = ToolSet::default();
        tools.add_dynamic_tool(DynamicTool::new(name, "Does the work.", schema, move |arguments| {
            Box::pin(async move {
                let output = W::run(arguments).await;
                Ok(match style {
                    Style::Tuned => ToolOutput::text(to_text(&output)),
                    Style::Typed => ToolOutput::json(output),
                })
            })
        }));
        Self(tools)
    }

    async fn execute(&self, arguments: String) -> Result<ToolResult, String> {
        let result = self.0.execute(TOOL, arguments, &mut ToolContext::new()).await;
        if result.output().as_text().is_some() { Ok(result) } else { Err(result.output().render()) }
    }
}

impl Library for Rig {
    /// A result that is text already, or else its rendering.
    type Reply = Result<ToolResult, String>;

    async fn call(&self, arguments: &str) -> Self::Reply {
        self.execute(arguments.to_owned()).await
    }

    async fn call_value(&self, arguments: Value) -> Self::Reply {
        self.execute(to_text(&arguments)).await
    }

    fn result(reply: Self::Reply) -> Value {
        parse(&reply.map_or_else(|rendered| rendered, |result| result.output().render()))
    }
}
