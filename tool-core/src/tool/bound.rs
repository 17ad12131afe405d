//! A tool in a registry: bound to its state, its limits and its middleware.

use std::borrow::Cow;
use std::time::Duration;

use super::handler::Decider;
use super::layer::Layer;
use super::{Binding, Env, Handler, Need, NeedKind, Shared, Tool};
use crate::codec::Settings;
use crate::codec::write::Form;
use crate::{Context, Definition, Options, Session, Timeout, ToolError};

/// What a registry gives each of its tools.
#[derive(Clone)]
pub(crate) struct Provided {
    /// A later one hides an earlier one of its type.
    pub(crate) states: Vec<Shared>,
    pub(crate) middleware: Vec<Layer>,
    pub(crate) timeout: Timeout,
    pub(crate) max_media: usize,
}

pub(crate) struct BoundTool {
    pub(crate) tool: Tool,
    binding: Binding,
    /// Its `#[context]` parameters.
    pub(crate) context_needs: Vec<Need>,
    /// The registry's middleware, then its own.
    pub(crate) layers: Vec<Layer>,
    pub(crate) timeout: Option<Duration>,
    /// Whether anything stands between its valid arguments and its one attempt.
    pub(crate) is_guarded: bool,
}

impl BoundTool {
    /// Fails with all that is wrong with `tool`.
    pub(crate) fn new(tool: Tool, provided: &Provided, max_output: usize) -> Result<Self, Vec<String>> {
        let mut problems = tool.problems();
        let (mut states, mut context_needs) = (Vec::new(), Vec::new());
        for need in &tool.needs {
            let NeedKind::State(fits) = need.kind else {
                context_needs.push(*need);
                continue;
            };
            match tool.receiver.iter().chain(provided.states.iter().rev()).find(|given| fits(&***given)) {
                Some(state) => states.push(state.clone()),
                None if need.is::<Session>() || need.is::<Context>() => {
                    problems
                        .push(format!("`{}` differs from call to call; mark it `#[context]`", need.ident));
                }
                None => problems.push(format!(
                    "`{}` needs state of type `{}`; give it to the builder's `.state(..)`",
                    need.ident,
                    (need.type_name)()
                )),
            }
        }
        if !problems.is_empty() {
            let (name, source) = (tool.definition.name(), &tool.source);
            return Err(problems
                .iter()
                .map(|problem| format!("tool `{name}` ({source}): {problem}"))
                .collect());
        }
        let options = tool.definition.options();
        let form = Form {
            envelope: tool.envelope,
            max_media: provided.max_media,
            max_bytes: options.max_output.unwrap_or(max_output),
        };
        let layers = [&provided.middleware[..], &tool.layers].concat();
        let is_guarded = options.may_pause()
            || options.rate_limit.or(options.caller_rate_limit).is_some()
            || options.idempotency_key.is_some()
            || options.retries > 0
            || !layers.is_empty();
        let timeout = options.timeout.unwrap_or(provided.timeout).duration();
        Ok(Self { tool, binding: Binding { states, form }, context_needs, layers, timeout, is_guarded })
    }

    /// How its arguments are read. Middleware and a `confirm_with` closure judge a call by its JSON, and a value that
    /// only the Rust type understands, such as `"yes"` for `true`, would get past them.
    pub(crate) fn settings<'a>(&self, of_registry: &'a Settings) -> Cow<'a, Settings> {
        if self.layers.is_empty() && !matches!(self.handler().decider, Some(Decider::Given(_))) {
            return Cow::Borrowed(of_registry);
        }
        Cow::Owned(Settings { is_lenient: false, ..of_registry.clone() })
    }

    #[inline]
    pub(crate) fn definition(&self) -> &Definition {
        &self.tool.definition
    }

    pub(crate) fn name(&self) -> &str {
        self.definition().name()
    }

    #[inline]
    pub(crate) fn options(&self) -> &Options {
        &self.tool.definition.options
    }

    #[inline]
    pub(crate) fn handler(&self) -> &Handler {
        &self.tool.handler
    }

    #[inline]
    pub(crate) fn form(&self) -> &Form {
        &self.binding.form
    }

    #[inline]
    pub(crate) fn env<'a>(&'a self, context: &'a Context) -> Env<'a> {
        Env::new(&self.binding, context)
    }

    #[inline]
    pub(crate) fn takes_context(&self) -> bool {
        !self.context_needs.is_empty()
    }

    #[inline]
    pub(crate) fn takes_view(&self) -> bool {
        self.context_needs.iter().any(Need::is::<crate::View>)
    }

    #[inline]
    pub(crate) fn is_permitted(&self, context: &Context) -> bool {
        self.options().scopes.iter().all(|scope| context.has_scope(scope))
    }

    /// Checks that `context` has a value for each `#[context]` parameter.
    #[inline]
    pub(crate) fn check_context(&self, context: &Context) -> Result<(), ToolError> {
        let is_missing = |need: &&Need| matches!(need.kind, NeedKind::Context(has) if !has(context));
        let Some(need) = self.context_needs.iter().find(is_missing) else { return Ok(()) };
        let (ident, name) = (need.ident, (need.type_name)());
        Err(ToolError::internal(format!("`{ident}` needs a `{name}`; add it with `Context::with(..)`")))
    }
}
