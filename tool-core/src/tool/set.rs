//! Groups of tools.

use std::sync::Arc;

use super::generated::{Specs, ToolsetBlockWithoutPartOption};
use super::{Definition, Shared, Spec, Tool};

/// A list of tools, which [`tools!`](crate::tools) makes and a crate can export.
///
/// ```
/// use tool_core::{Tools, agent_tool, tools};
///
/// /// Counts the open orders.
/// #[agent_tool(read_only)]
/// pub async fn count_orders() -> u32 {
///     3
/// }
///
/// pub fn shop_tools() -> Tools {
///     tools![count_orders].prefix("shop")
/// }
///
/// assert_eq!(shop_tools().definitions()[0].name(), "shop_count_orders");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Tools(Vec<Tool>);

impl Tools {
    #[doc(hidden)]
    pub fn from_specs(specs: &[&'static Spec]) -> Self {
        specs.iter().map(|spec| Tool::declared(spec)).collect()
    }

    /// Puts `prefix` and an underscore before each name.
    pub fn prefix(self, prefix: &str) -> Self {
        self.map(|tool| {
            let name = format!("{prefix}_{}", tool.definition.name);
            tool.name(name)
        })
    }

    /// Changes each tool, as in `.map(|tool| tool.tags(["shop"]))`.
    pub fn map(self, change: impl FnMut(Tool) -> Tool) -> Self {
        self.into_iter().map(change).collect()
    }

    /// Adds `more` after these.
    pub fn and(mut self, more: impl IntoIterator<Item = Tool>) -> Self {
        self.0.extend(more);
        self
    }

    /// The definitions, in order. This needs no state and no runtime. Each has its tool's
    /// [`problems`](Definition::problems).
    pub fn definitions(&self) -> Vec<Definition> {
        self.0
            .iter()
            .map(|tool| Definition { problems: tool.problems(), ..tool.definition.clone() })
            .collect()
    }
}

impl FromIterator<Tool> for Tools {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        Self(tools.into_iter().collect())
    }
}

impl IntoIterator for Tools {
    type Item = Tool;
    type IntoIter = std::vec::IntoIter<Tool>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// A type whose methods are tools. [`#[toolset]`](macro@crate::toolset) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a toolset",
    label = "needs `#[toolset]`, `Send` and `Sync`",
    note = "put `#[toolset]` on the `impl` block that holds its `#[agent_tool]` methods",
    note = "if it is there, make the type `Send` and `Sync`: use `Arc` for `Rc`, and put a `Cell`, a `RefCell` or a connection behind a `Mutex`"
)]
pub trait Toolset: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    const BLOCKS: &'static [Specs];

    /// The definitions, in order. This needs no value of the type.
    fn definitions() -> Vec<Definition> {
        Tools::from_specs(&Self::BLOCKS.concat()).definitions()
    }

    /// The tools, bound to this value.
    fn into_tools(self) -> Tools {
        let receiver: Shared = Arc::new(self);
        Tools::from_specs(&Self::BLOCKS.concat())
            .map(|tool| Tool { receiver: Some(Arc::clone(&receiver)), ..tool })
    }
}

#[diagnostic::do_not_recommend]
impl<T: ToolsetBlockWithoutPartOption> Toolset for T {
    const BLOCKS: &'static [Specs] = <T as ToolsetBlockWithoutPartOption>::BLOCKS;
}

/// Lists tools by the paths of their functions, and gives a [`Tools`].
///
/// ```
/// use tool_core::{agent_tool, tools};
///
/// mod clock {
///     /// Tells the time, in seconds since 1970.
///     #[tool_core::agent_tool(read_only)]
///     pub async fn get_time() -> u64 {
///         1_800_000_000
///     }
/// }
///
/// let tools = tools![clock::get_time, #[cfg(any())] admin::wipe];
/// assert_eq!(tools.definitions().len(), 1);
/// ```
#[macro_export]
macro_rules! tools {
    ($($(#[$condition:meta])* $function:path),* $(,)?) => {
        $crate::Tools::from_specs(&[$($(#[$condition])* <$function as $crate::__private::Declared>::SPEC),*])
    };
}
