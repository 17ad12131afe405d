//! Collects tools, state and limits, and checks that they fit together.

use std::any::{Any, type_name};
use std::fmt::{self, Display};
use std::sync::Arc;

use foldhash::HashMap;

use super::catalog::Catalog;
use super::{Inner, Registry};
use crate::call::Runtime;
use crate::json::text::{counted, nearest};
use crate::store::StoreError;
use crate::tool::Provided;
use crate::{Limits, Timeout, Tool, ToolError, Toolset};

/// Deeper arguments could overflow a worker thread's stack.
const DEEPEST: usize = 200;

type Override = Box<dyn FnOnce(Tool) -> Tool + Send>;

/// Builds a [`Registry`].
#[must_use]
pub struct RegistryBuilder {
    tools: Vec<Tool>,
    overrides: Vec<(String, Override)>,
    pub(super) runtime: Runtime,
    pub(super) provided: Provided,
    /// How many of the states came with [`Registry::edit`], and so may be replaced.
    inherited_states: usize,
    pub(super) problems: Vec<String>,
}

impl Default for RegistryBuilder {
    fn default() -> Self {
        let Limits { timeout, max_media, .. } = Limits::default();
        let provided = Provided { states: Vec::new(), middleware: Vec::new(), timeout, max_media };
        Self::new(Runtime::default(), provided)
    }
}

impl RegistryBuilder {
    pub(super) fn new(runtime: Runtime, provided: Provided) -> Self {
        let inherited_states = provided.states.len();
        Self {
            tools: Vec::new(),
            overrides: Vec::new(),
            runtime,
            provided,
            inherited_states,
            problems: Vec::new(),
        }
    }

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

    /// Takes out the tool `name`, which was added before. Another of that name can then be added.
    pub fn remove(mut self, name: impl AsRef<str>) -> Self {
        match self.tools.iter().position(|tool| tool.definition.name() == name.as_ref()) {
            Some(position) => drop(self.tools.remove(position)),
            None => self.problems.push(no_such_tool("remove", name.as_ref(), &self.tools)),
        }
        self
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
        if self.provided.states[self.inherited_states..].iter().any(|state| state.is::<T>()) {
            let name = type_name::<T>();
            self.problems
                .push(format!("state of type `{name}` was given twice; wrap one in a type of its own"));
        }
        self.provided.states.push(Arc::new(value));
        self
    }

    /// Sets the deadline of tools that have none of their own. The default is 60 seconds.
    pub fn timeout(mut self, timeout: impl TryInto<Timeout, Error: Display>) -> Self {
        match timeout.try_into() {
            Ok(timeout) => self.provided.timeout = timeout,
            Err(problem) => self.problems.push(problem.to_string()),
        }
        self
    }

    /// Sets the longest arguments accepted, in bytes. The default is 4 MiB.
    pub fn max_input(mut self, bytes: usize) -> Self {
        self.runtime.max_input = bytes;
        self
    }

    /// Sets how deeply arguments may nest, up to 200 levels. The default is 128.
    pub fn max_depth(mut self, levels: usize) -> Self {
        if !(1..=DEEPEST).contains(&levels) {
            self.problems.push(format!("`max_depth` must be from 1 to {DEEPEST}, got {levels}"));
        }
        self.runtime.settings.max_depth = levels;
        self
    }

    /// Sets the output limit of tools that have none of their own, in bytes. The default is 256 KiB.
    pub fn max_output(mut self, bytes: usize) -> Self {
        self.runtime.max_output = bytes;
        self
    }

    /// Sets the most bytes of images, audio and binary resources in one result. The default is 16 MiB.
    pub fn max_media(mut self, bytes: usize) -> Self {
        self.provided.max_media = bytes;
        self
    }

    /// Sets how many read-only calls of one batch run at a time. The default is 16.
    pub fn max_concurrency(mut self, calls: usize) -> Self {
        self.runtime.max_concurrency = calls.max(1);
        self
    }

    /// Drops these keys where they would be refused as unknown, for clients that add their own.
    pub fn ignore_keys(mut self, keys: impl IntoIterator<Item: Into<String>>) -> Self {
        self.runtime.settings.ignored_keys.extend(keys.into_iter().map(Into::into));
        self
    }

    /// Rewrites every error before the model sees it.
    pub fn map_error(mut self, rewrite: impl Fn(ToolError) -> ToolError + Send + Sync + 'static) -> Self {
        self.runtime.map_error = Some(Arc::new(rewrite));
        self
    }

    /// Checks everything, and reports every problem at once.
    pub fn build(self) -> Result<Registry, BuildError> {
        let Self { mut tools, overrides, runtime, provided, mut problems, .. } = self;
        if runtime.signing_key.is_some() && !runtime.store.is_durable() {
            let problem = "with a `signing_key`, an approval could run again after a restart or in another process, \
                           since this store does not last; use `SqlStore` or `RedisStore`, or remove the key";
            problems.push(problem.to_owned());
        }
        apply(overrides, &mut tools, &mut problems);
        let limits = Limits {
            timeout: provided.timeout,
            max_input: runtime.max_input,
            max_depth: runtime.settings.max_depth,
            max_output: runtime.max_output,
            max_media: provided.max_media,
            ignored_keys: runtime.settings.ignored_keys.clone(),
        };
        for tool in &mut tools {
            tool.definition.set_registry_limits(limits.clone());
        }
        let catalog = Catalog::new(tools, &provided, runtime.max_output, &mut problems);
        if !problems.is_empty() {
            return Err(BuildError { problems });
        }
        Ok(Registry(Arc::new(Inner { catalog, runtime: Arc::new(runtime), provided })))
    }
}

fn apply(overrides: Vec<(String, Override)>, tools: &mut [Tool], problems: &mut Vec<String>) {
    if overrides.is_empty() {
        return;
    }
    let positions: HashMap<String, usize> =
        tools.iter().map(|tool| tool.definition.name().to_owned()).zip(0..).collect();
    for (name, change) in overrides {
        match positions.get(&name) {
            Some(&position) => tools[position] = change(tools[position].clone()),
            None => problems.push(no_such_tool("configure", &name, tools)),
        }
    }
}

fn no_such_tool(method: &str, name: &str, tools: &[Tool]) -> String {
    let near = nearest(name, tools.iter().map(|tool| tool.definition.name()));
    let hint = near.first().map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    format!("`{method}` names the tool `{name}`, which does not exist{hint}")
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

/// So that one function can open a store and build a registry with `?`.
impl From<BuildError> for StoreError {
    fn from(error: BuildError) -> Self {
        Self::new(error)
    }
}
