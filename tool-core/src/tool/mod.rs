//! A tool before it joins a registry: its definition, and the way to run it.

mod aliases;
mod ask;
mod bound;
mod declared;
mod defaults;
mod dynamic;
mod external;
pub(crate) mod generated;
pub(crate) mod handler;
pub(crate) mod layer;
mod options;
pub(crate) mod question;
mod set;
mod wrap;

use std::fmt;

use serde_json::Value;

use crate::codec::Rules;
use crate::codec::write::Envelope;
use crate::vocabulary::rules::Claims;
use crate::{Definition, schema};
pub(crate) use bound::{BoundTool, Provided};
pub(crate) use defaults::{FixedArguments, Read, default_changed};
pub(crate) use external::ProvidedResult;
pub(crate) use generated::{Binding, NeedKind, Shared};
pub(crate) use generated::{Env, Need, Spec, Work};
pub(crate) use handler::Handler;
pub use layer::Next;
pub use set::{Tools, Toolset};

/// One tool. [`tools!`](crate::tools) makes them from functions, and [`Tool::dynamic`] at run time.
///
/// Its methods set the options of [`agent_tool`](crate::agent_tool). A mistake in one is reported by
/// [`build()`](crate::RegistryBuilder::build), with all the others.
#[derive(Clone)]
#[must_use]
pub struct Tool {
    pub(crate) definition: Definition,
    /// Where it was written, for error messages.
    pub(crate) source: String,
    pub(crate) handler: Handler,
    pub(crate) envelope: Envelope,
    pub(crate) needs: Vec<Need>,
    /// The value of `&self`.
    pub(crate) receiver: Option<Shared>,
    layers: Vec<layer::Layer>,
}

impl Tool {
    /// The tool's definition.
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    /// Everything that is wrong with the tool on its own. [`build()`](crate::RegistryBuilder::build) fails with these.
    pub fn problems(&self) -> Vec<String> {
        let Definition { description, parameters, options, .. } = &self.definition;
        let mut problems = self.definition.problems.clone();
        let mut require = |holds: bool, problem: &str| problems.extend((!holds).then(|| problem.to_owned()));
        require(
            self.definition.has_portable_name(),
            "a name has 1 to 64 ASCII letters, digits, `_` or `-`, and starts with a letter or `_`",
        );
        require(!description.trim().is_empty(), "it has no description, and a model chooses a tool by that");
        let claims = Claims {
            read_only: options.read_only,
            idempotent: options.idempotent,
            destructive: options.destructive,
            // The host's own word overrules another server's hint.
            additive: options.additive && !self.definition.additive_is_hint,
            has_key: options.idempotency_key.is_some(),
        };
        if let Some([first, second]) = claims.conflict() {
            require(false, &format!("it cannot be both `{first}` and `{second}`"));
        }
        require(
            options.confirm_with.is_none() || self.handler.decider.is_some(),
            "`confirm_with` is set, but the tool has no such function",
        );
        require(
            !options.external || (options.idempotency_key.is_none() && options.retries == 0),
            "the host runs an external tool, so it can have no idempotency key and no retries",
        );
        require(
            options.asks.iter().eq(self.handler.asked().map(|(name, _)| name)),
            "`asks` was edited; only `#[ask]` and `ask_argument` can set it",
        );
        require(options.meta.as_ref().is_none_or(Value::is_object), "its `meta` must be a JSON object");
        require(
            claims.allow_retries(options.retries),
            "`retries` could repeat its effect; it must be `read_only`, `idempotent` or have an idempotency key",
        );
        require(
            options.idempotency_key.as_ref().is_none_or(|key| {
                parameters["properties"][key]["type"] == "string" && schema::is_required(parameters, key)
            }),
            "its idempotency key must be a required string argument",
        );
        let argument = |name: &str| {
            (parameters["properties"].get(name).is_some() || self.handler.hides(name)).then(String::new)
        };
        if let Some(Err(problem)) =
            options.confirm.as_ref().map(|template| question::fill(template, argument))
        {
            problems.push(format!("its `confirm` question {problem}"));
        }
        if let Some(defaults) = self.handler.defaults.as_ref().filter(|_| options.may_ask()) {
            problems.extend(defaults.approval_problems(&self.handler.layout));
        }
        problems
    }
}

/// Stands in for the rules of a tool whose schema has a problem. No registry takes such a tool.
fn no_rules() -> Rules {
    Rules::compile(&serde_json::json!({})).expect("the empty schema compiles")
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.definition.name)
            .field("source", &self.source)
            .finish_non_exhaustive()
    }
}
