//! Every library behind one interface: arguments in, JSON text out.
//!
//! A peer runs in two [styles](Style), since what its documentation shows is not its fastest path.

mod llm_tool;
mod rig;
mod rmcp;
mod turbomcp;

use std::hint::black_box;
use std::marker::PhantomData;

use serde_json::{Map, Value};
use tool_core::{Context, Outcome, Registry, Tool};

pub use self::llm_tool::LlmTool;
pub use self::rig::Rig;
pub use self::rmcp::Rmcp;
pub use self::turbomcp::Turbomcp;
use crate::measure::{RUNTIME, Runner};
use crate::workloads::Workload;

pub const PEERS: [&str; 4] = ["rmcp", "rig", "llm-tool", "turbomcp"];

/// The name of the one tool that each library is given.
const TOOL: &str = "work";

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// The tool serialises its own result, which spares the library a `Value`. Optional work is switched off.
    Tuned,
    /// The tool returns its Rust type, with the library's default settings.
    Typed,
}

impl Style {
    pub fn label(self, peer: &str) -> String {
        if self == Self::Tuned { peer.into() } else { format!("{peer}-typed") }
    }
}

pub enum Input {
    Text(String),
    Value(Value),
}

impl Input {
    pub fn to_text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Value(value) => value.to_string(),
        }
    }
}

pub trait Library {
    /// Whatever holds the result's text, so that nobody pays for a copy.
    type Reply;

    async fn call(&self, arguments: &str) -> Self::Reply;

    async fn call_value(&self, arguments: Value) -> Self::Reply;

    /// For checking only.
    fn result(reply: Self::Reply) -> Value;
}

/// A library that is ready to race, and the result that it gave.
pub struct Entrant<'a> {
    pub name: String,
    pub result: Value,
    pub runner: Runner<'a>,
}

pub fn enter<'a, L: Library + 'a>(name: impl Into<String>, library: L, input: &'a Input) -> Entrant<'a> {
    let name = name.into();
    let (reply, runner) = match input {
        Input::Text(text) => (
            RUNTIME.block_on(library.call(text)),
            Runner::new(&name, async move || library.call(black_box(text)).await),
        ),
        Input::Value(value) => (
            RUNTIME.block_on(library.call_value(value.clone())),
            Runner::consuming(&name, || value.clone(), async move |value| library.call_value(value).await),
        ),
    };
    Entrant { name, result: L::result(reply), runner }
}

/// Bare serde_json around the tool's body.
pub struct Floor<W>(pub PhantomData<W>);

impl<W: Workload> Library for Floor<W> {
    type Reply = String;

    async fn call(&self, arguments: &str) -> String {
        to_text(&W::run(serde_json::from_str(arguments).unwrap()).await)
    }

    async fn call_value(&self, arguments: Value) -> String {
        to_text(&W::run(serde_json::from_value(arguments).unwrap()).await)
    }

    fn result(reply: String) -> Value {
        parse(&reply)
    }
}

/// The tool's body on a clone of its arguments: the allocations and the work that no library can save.
pub fn without_json<'a, W: Workload>(name: &str, input: &Input) -> Runner<'a> {
    let arguments: W::Args = serde_json::from_str(&input.to_text()).unwrap();
    Runner::new(name, async move || W::run(black_box(arguments.clone())).await)
}

pub struct ToolCore(Registry, Context);

impl ToolCore {
    pub fn new(tool: Tool) -> Self {
        Self(Registry::builder().tool(tool.name(TOOL)).build().unwrap(), Context::new())
    }
}

impl Library for ToolCore {
    type Reply = Outcome;

    async fn call(&self, arguments: &str) -> Outcome {
        self.0.call(TOOL, arguments, &self.1).await
    }

    async fn call_value(&self, arguments: Value) -> Outcome {
        let text = tool_core::json::to_text(&arguments);
        drop(arguments);
        self.call(&text).await
    }

    fn result(reply: Outcome) -> Value {
        unwrap_envelope(parse(reply.json()))
    }
}

/// Takes tool-core's `ok` away, so that its result can be compared with the others'.
pub fn unwrap_envelope(envelope: Value) -> Value {
    assert_eq!(envelope["ok"], true, "the call failed: {envelope}");
    let mut fields = object(envelope);
    fields.remove("ok");
    fields.remove("result").unwrap_or(Value::Object(fields))
}

pub fn to_text(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap()
}

pub fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text:.300}"))
}

fn object(value: Value) -> Map<String, Value> {
    let Value::Object(fields) = value else { panic!("{value} is no object") };
    fields
}
