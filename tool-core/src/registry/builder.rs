//! Collects tools, state and limits, and checks that they fit together.

use std::any::{Any, type_name};
use std::collections::hash_map;
use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashMapExt};

use super::{Entry, Inner, Memos, Registry, View};
use crate::codec::write::Form;
use crate::json::text::{counted, nearest};
use crate::tool::{Binding, Need, NeedKind, Shared};
use crate::{Timeout, Tool, ToolError, Toolset};

/// Deeper arguments could overflow a worker thread's stack.
const DEEPEST: usize = 200;

type Override = Box<dyn FnOnce(Tool) -> Tool + Send>;

/// Builds a [`Registry`].
#[must_use]
pub struct RegistryBuilder {
    /// All but the tools.
    pub(super) inner: Inner,
    tools: Vec<Tool>,
    overrides: Vec<(String, Override)>,
    states: Vec<Shared>,
    timeout: Timeout,
    max_media: usize,
    pub(super) problems: Vec<String>,
}

impl Default for RegistryBuilder {
    fn default() -> Self {
        Self {
            inner: Inner::default(),
            tools: Vec::new(),
            overrides: Vec::new(),
            states: Vec::new(),
            timeout: Duration::from_secs(60).into(),
            max_media: 16 << 20,
            problems: Vec::new(),
        }
    }
}

impl RegistryBuilder {
    /// Adds the tools that [`tools!`](crate::tools) lists, or any others.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Adds one tool, such as a [dynamic](Tool::dynamic) one.
    pub fn tool(self, tool: Tool) -> Self {
        self.tools([tool])
    }

    /// Adds the methods of a [`#[toolset]`](macro@crate::toolset), bound to `value`.
    pub fn toolset(self, value: impl Toolset) -> Self {
        self.tools(value.into_tools())
    }

    /// Changes the options of the tool `name`, so that limits can come from configuration.
    ///
    /// ```
    /// # use tool_core::{Registry, agent_tool, tools};
    /// # /// Sends.
    /// # #[agent_tool(rate_limit = "10/hour")] async fn send_email() {}
    /// let limit = std::env::var("EMAIL_LIMIT").unwrap_or("50/day".into());
    /// let registry = Registry::builder().tools(tools![send_email]).configure("send_email", |tool| tool.rate_limit(limit)).build()?;
    /// # Ok::<(), tool_core::BuildError>(())
    /// ```
    pub fn configure(
        mut self,
        name: impl Into<String>,
        change: impl FnOnce(Tool) -> Tool + Send + 'static,
    ) -> Self {
        self.overrides.push((name.into(), Box::new(change)));
        self
    }

    /// Gives `value` to every `#[state]` parameter of its type. An `Arc<T>` also serves `&T`.
    pub fn state<T: Any + Send + Sync>(mut self, value: T) -> Self {
        if self.states.iter().any(|state| state.is::<T>()) {
            let name = type_name::<T>();
            self.problems
                .push(format!("state of type `{name}` was given twice; wrap one in a type of its own"));
        }
        self.states.push(Arc::new(value));
        self
    }

    /// Sets the deadline of tools that have none of their own. The default is 60 seconds.
    pub fn timeout(mut self, timeout: impl TryInto<Timeout, Error: Display>) -> Self {
        match timeout.try_into() {
            Ok(timeout) => self.timeout = timeout,
            Err(problem) => self.problems.push(problem.to_string()),
        }
        self
    }

    /// Sets the longest arguments accepted, in bytes. The default is 4 MiB.
    pub fn max_input(mut self, bytes: usize) -> Self {
        self.inner.max_input = bytes;
        self
    }

    /// Sets how deeply arguments may nest, up to 200 levels. The default is 128.
    pub fn max_depth(mut self, levels: usize) -> Self {
        if !(1..=DEEPEST).contains(&levels) {
            self.problems.push(format!("`max_depth` must be from 1 to {DEEPEST}, got {levels}"));
        }
        self.inner.settings.max_depth = levels;
        self
    }

    /// Sets the output limit of tools that have none of their own, in bytes. The default is 256 KiB.
    pub fn max_output(mut self, bytes: usize) -> Self {
        self.inner.max_output = bytes;
        self
    }

    /// Sets the most bytes of images, audio and binary resources in one result. The default is 16 MiB.
    pub fn max_media(mut self, bytes: usize) -> Self {
        self.max_media = bytes;
        self
    }

    /// Sets how many read-only calls of one batch run at a time. The default is 16.
    pub fn max_concurrency(mut self, calls: usize) -> Self {
        self.inner.max_concurrency = calls.max(1);
        self
    }

    /// Drops these keys where they would be refused as unknown, for clients that add their own.
    pub fn ignore_keys(mut self, keys: impl IntoIterator<Item: Into<String>>) -> Self {
        self.inner.settings.ignored_keys.extend(keys.into_iter().map(Into::into));
        self
    }

    /// Rewrites every error before the model sees it.
    pub fn map_error(mut self, rewrite: impl Fn(ToolError) -> ToolError + Send + Sync + 'static) -> Self {
        self.inner.map_error = Some(Box::new(rewrite));
        self
    }

    /// Checks everything, and reports every problem at once.
    pub fn build(mut self) -> Result<Registry, BuildError> {
        let mut problems = std::mem::take(&mut self.problems);
        let mut tools = std::mem::take(&mut self.tools);
        apply(std::mem::take(&mut self.overrides), &mut tools, &mut problems);
        let mut positions: HashMap<Box<str>, usize> = HashMap::with_capacity(tools.len());
        for (position, tool) in tools.iter().enumerate() {
            match positions.entry(tool.definition.name().into()) {
                hash_map::Entry::Vacant(free) => drop(free.insert(position)),
                hash_map::Entry::Occupied(taken) => problems.push(format!(
                    "two tools are named `{}`: {} and {}; rename one, or use `.prefix(..)`",
                    taken.key(),
                    tools[*taken.get()].source,
                    tool.source
                )),
            }
        }
        let entries = tools.into_iter().filter_map(|tool| self.bind(tool, &mut problems)).collect();
        if !problems.is_empty() {
            return Err(BuildError { problems });
        }
        Ok(Registry(Arc::new(Inner { entries, positions, ..self.inner })))
    }

    fn bind(&self, tool: Tool, problems: &mut Vec<String>) -> Option<Entry> {
        let mut own = tool.problems();
        let (mut states, mut context_needs) = (Vec::new(), Vec::new());
        for need in &tool.needs {
            let NeedKind::State(fits) = need.kind else {
                context_needs.push(*need);
                continue;
            };
            match tool.receiver.iter().chain(&self.states).find(|given| fits(&***given)) {
                Some(state) => states.push(Arc::clone(state)),
                None => own.push(format!(
                    "`{}` needs state of type `{}`; give it to the builder's `.state(..)`",
                    need.ident,
                    (need.type_name)()
                )),
            }
        }
        let Tool { definition, source, handler, envelope, .. } = tool;
        problems
            .extend(own.iter().map(|problem| format!("tool `{}` ({source}): {problem}", definition.name())));
        let options = definition.options();
        let form = Form {
            envelope,
            max_media: self.max_media,
            max_bytes: options.max_output.unwrap_or(self.inner.max_output),
        };
        let timeout = options.timeout.unwrap_or(self.timeout).duration();
        let is_guarded = options.may_ask()
            || options.rate_limit.or(options.caller_rate_limit).is_some()
            || options.idempotency_key.is_some()
            || options.retries > 0
            || !self.inner.middleware.is_empty();
        Some(Entry {
            memos: Memos::default(),
            needs_view: context_needs.iter().any(Need::is::<View>),
            is_guarded,
            definition,
            handler,
            binding: Arc::new(Binding { states, form }),
            context_needs,
            timeout,
        })
    }
}

fn apply(overrides: Vec<(String, Override)>, tools: &mut [Tool], problems: &mut Vec<String>) {
    let positions: HashMap<String, usize> =
        tools.iter().map(|tool| tool.definition.name().to_owned()).zip(0..).collect();
    for (name, change) in overrides {
        if let Some(tool) = positions.get(&name).map(|position| &mut tools[*position]) {
            *tool = change(tool.clone());
        } else {
            let hint = nearest(&name, tools.iter().map(|tool| tool.definition.name()))
                .first()
                .map(|near| format!("; did you mean `{near}`?"));
            problems.push(format!(
                "`configure` names the tool `{name}`, which does not exist{}",
                hint.unwrap_or_default()
            ));
        }
    }
}

impl fmt::Debug for RegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RegistryBuilder").field("tools", &self.tools).finish_non_exhaustive()
    }
}

/// Everything that kept a registry from being built.
///
/// ```
/// # use tool_core::{Registry, agent_tool, tools};
/// struct Database;
///
/// /// Counts the users.
/// #[agent_tool(read_only)]
/// async fn count_users(#[state] _database: &Database) -> u32 {
///     0
/// }
///
/// let error = Registry::builder().tools(tools![count_users]).build().unwrap_err();
/// assert!(error.problems()[0].contains("needs state of type"));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError {
    problems: Vec<String>,
}

impl BuildError {
    /// One sentence for each problem.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }
}

impl Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the tool registry has {}:", counted(self.problems.len(), "problem"))?;
        self.problems.iter().try_for_each(|problem| write!(f, "\n- {problem}"))
    }
}

// `unwrap` and `?` in `main` print this form, so it is the readable one too.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for BuildError {}
