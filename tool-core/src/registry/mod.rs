//! The registry, and the one pipeline that every call goes through.

mod attempt;
mod batch;
mod builder;
mod detach;
mod dispatch;
mod for_mcp;
mod guard_options;
mod guarded;
mod middleware;
mod record;
mod view;

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use foldhash::HashMap;

use crate::codec::Settings;
use crate::guard::Guards;
use crate::tool::{Binding, Handler, Need};
use crate::{Definition, Observer, ToolError};
pub use batch::{Batch, ToolCall};
pub use builder::{BuildError, RegistryBuilder};
pub use middleware::Next;
pub use view::View;

/// A set of tools, ready to be called. Cloning it is cheap.
///
/// ```
/// use tool_core::{Context, Registry, agent_tool, tools};
///
/// struct Greeting(String);
///
/// /// Greets a person by name.
/// #[agent_tool(read_only)]
/// async fn greet(#[arg(min_len = 1)] name: &str, #[state] greeting: &Greeting) -> String {
///     format!("{}, {name}!", greeting.0)
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let registry = Registry::builder().state(Greeting("Hello".into())).tools(tools![greet]).build()?;
///
/// let outcome = registry.call("greet", r#"{"name": "Ann"}"#, &Context::new()).await;
/// assert_eq!(outcome.json(), r#"{"ok":true,"result":"Hello, Ann!"}"#);
/// let outcome = registry.call("greet", r#"{"name": ""}"#, &Context::new()).await;
/// assert_eq!(outcome.code(), Some("VALIDATION_ERROR"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    entries: Vec<Entry>,
    positions: HashMap<Box<str>, usize>,
    memos: Memos,
    settings: Settings,
    max_input: usize,
    max_output: usize,
    max_concurrency: usize,
    map_error: Option<MapError>,
    guards: Guards,
    middleware: Vec<middleware::Middleware>,
    observers: Vec<Box<dyn Observer>>,
    records_content: bool,
    /// Has a receiver for each keyed call that is running.
    running: tokio::sync::watch::Sender<()>,
}

impl Default for Inner {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            positions: HashMap::default(),
            memos: Memos::default(),
            settings: Settings::default(),
            max_input: 4 << 20,
            max_output: 256 << 10,
            max_concurrency: 16,
            map_error: None,
            guards: Guards::default(),
            middleware: Vec::new(),
            observers: Vec::new(),
            records_content: false,
            running: tokio::sync::watch::Sender::new(()),
        }
    }
}

type MapError = Box<dyn Fn(ToolError) -> ToolError + Send + Sync>;

/// A tool, bound to its state and limits.
struct Entry {
    definition: Definition,
    handler: Handler,
    binding: Arc<Binding>,
    /// Its `#[context]` parameters.
    context_needs: Vec<Need>,
    timeout: Option<Duration>,
    /// Whether anything stands between its valid arguments and its one attempt.
    is_guarded: bool,
    /// Whether it takes its caller's [`View`] as context.
    needs_view: bool,
    memos: Memos,
}

/// What the layers above work out from a definition once, by its type.
#[derive(Default)]
struct Memos(OnceLock<(Box<dyn Any + Send + Sync>, Box<Memos>)>);

impl Memos {
    fn get<T: Any + Send + Sync + Default>(&self) -> &T {
        let (value, others) = self.0.get_or_init(|| (Box::<T>::default(), Box::default()));
        value.downcast_ref().unwrap_or_else(|| others.get())
    }
}

impl Registry {
    /// Starts an empty registry.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
    }

    /// Every tool's definition, in the order they were added.
    pub fn definitions(&self) -> Vec<Definition> {
        self.0.entries.iter().map(|entry| entry.definition.clone()).collect()
    }

    /// The definition of the tool called `name`.
    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.entry(name).map(|entry| &entry.definition)
    }

    /// Every tool's definition, by reference.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Definition> + Clone {
        self.0.entries.iter().map(|entry| &entry.definition)
    }

    /// The registry's one `T`, which `make` gives the first time that it is asked for.
    pub fn cached<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> &T {
        self.0.memos.get::<OnceLock<T>>().get_or_init(make)
    }

    /// The longest arguments accepted, in bytes.
    pub fn max_input(&self) -> usize {
        self.0.max_input
    }

    #[inline]
    fn entry(&self, name: &str) -> Option<&Entry> {
        self.0.positions.get(name).map(|position| &self.0.entries[*position])
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Registry ")?;
        f.debug_list().entries(self.0.entries.iter().map(|entry| entry.definition.name())).finish()
    }
}
