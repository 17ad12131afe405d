//! Turns documented Rust functions into validated tools for LLM agents.
//!
//! ```
//! use tool_core::{Context, Registry, ToolError, agent_tool, tools};
//!
//! /// Splits a bill evenly.
//! #[agent_tool(read_only)]
//! async fn split_bill(
//!     /// The total, in cents.
//!     cents: u32,
//!     /// How many people share it.
//!     #[arg(min = 1, max = 50)] people: u32,
//! ) -> Result<u32, ToolError> {
//!     Ok(cents.div_ceil(people))
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
//! let registry = Registry::builder().tools(tools![split_bill]).build()?;
//! let outcome = registry.call("split_bill", r#"{"cents": 900, "people": 4}"#, &Context::new()).await;
//! assert_eq!(outcome.json(), r#"{"ok":true,"result":225}"#);
//! # Ok(()) }
//! ```
//!
//! Start with [`agent_tool`] and [`Registry`]. The modules `provider` and `agent` connect a registry to a model API.
//!
//! | Feature | Adds |
//! |---|---|
//! | `validator` (default) | Checks of patterns, formats and run-time schemas |
//! | `provider` (default) | Tools, calls and results in the JSON of each model API |
//! | `search` (default) | Finding tools by what they do, and the `search_tools` tool |
//! | `agent` (default) | The agent loop |
//! | `review` | The diff and the lint, as library calls |
//! | `snapshot` | `assert_tools_snapshot!` |
//! | `cli` | Commands for your own binary |
//! | `mcp`, `mcp-http` | Serving over stdio, and over Streamable HTTP |
//! | `mcp-client` | Importing other MCP servers' tools |
//! | `sqlite`, `postgres`, `redis` | Stores that survive a restart, and that processes share |
//! | `store-suite` | The tests that every store must pass |

#![cfg_attr(docsrs, feature(doc_cfg))]

// The core. Each module uses only those before it.
mod vocabulary;

pub mod json;

pub mod schema;

mod codec;

mod tool;

pub mod store;

mod call;

mod monitor;
mod registry;

// The features, which use only the core's public API.
#[cfg(feature = "agent")]
pub mod agent;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(any(feature = "mcp", feature = "mcp-client"))]
pub mod mcp;
#[cfg(feature = "provider")]
pub mod provider;
#[cfg(feature = "review")]
pub mod review;
#[cfg(feature = "search")]
pub mod search;

pub use codec::write::content::{Clipped, Structured};
pub use codec::write::foreign::IntoContent;
pub use monitor::{Alert, Monitor, Totals};
pub use registry::{Batch, BuildError, Registry, RegistryBuilder, ToolCall, View};
pub use tokio_util::sync::CancellationToken;
pub use tool::{Next, Tool, Tools, Toolset};
pub use vocabulary::annotations::{Annotations, Audience};
pub use vocabulary::approval::{ApprovalRequest, Confirm, Decision, PendingApproval, UnmentionedArgument};
pub use vocabulary::codes;
pub use vocabulary::content::{Block, Content, Link, Media};
pub use vocabulary::context::{Amount, Context, Interruption, Progress, Session};
pub use vocabulary::definition::{Definition, Effect, Options, Returns};
pub use vocabulary::enforced::Limits;
pub use vocabulary::error::{Issue, OrInternal, OrToolError, ShowError, ToolError};
pub use vocabulary::event::{CallEvent, Observer};
pub use vocabulary::limits::{ParseLimitError, RateLimit, Timeout};
pub use vocabulary::outcome::{Outcome, Repair, RepairKind};
pub use vocabulary::patch::Patch;
pub use {schemars, serde, serde_json};

/// Turns a documented function into a tool. The function stays an ordinary function.
///
/// Its docs become the description, its argument types the JSON Schema, and its `Result` the ok/error union.
#[doc = include_str!("agent_tool.md")]
pub use tool_core_macros::agent_tool;

/// Makes the `#[agent_tool]` methods of an `impl` block tools, which share `&self`.
///
/// It implements [`Toolset`], and takes `crate = path` as [`agent_tool`] does.
///
/// ```
/// use tool_core::{Context, Registry, agent_tool, toolset};
///
/// struct Shop {
///     stock: u32,
/// }
///
/// #[toolset]
/// impl Shop {
///     /// Counts the items in stock.
///     #[agent_tool(read_only)]
///     async fn count_stock(&self) -> u32 {
///         self.stock
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let registry = Registry::builder().toolset(Shop { stock: 7 }).build()?;
/// assert_eq!(registry.call("count_stock", "{}", &Context::new()).await.json(), r#"{"ok":true,"result":7}"#);
/// # Ok(()) }
/// ```
///
/// # Several blocks
///
/// Give each further block a name with `part`, and list the names on the main block, which needs no tools of its own.
/// The blocks can be in any modules of the crate, and share one value. The main block's tools come first, then each
/// part's, as listed. A part that is not listed is a compile error. A name in the list can have a `#[cfg]`.
///
/// ```
/// use tool_core::{Toolset, toolset};
///
/// struct Shop;
///
/// #[toolset(parts(orders, #[cfg(any())] admin))]
/// impl Shop {}
///
/// mod orders {
///     #[tool_core::toolset(part = orders)]
///     impl super::Shop {
///         /// Counts the open orders.
///         #[tool_core::agent_tool(read_only)]
///         async fn count_orders(&self) -> u32 {
///             3
///         }
///     }
/// }
///
/// # fn main() {
/// assert_eq!(Shop::definitions()[0].name(), "count_orders");
/// # }
/// ```
pub use tool_core_macros::toolset;

/// For generated code only. It may change in any release.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "snapshot")]
    pub use crate::review::snapshot::{CallSite, assert_snapshots};
    pub use crate::tool::generated::*;
}
