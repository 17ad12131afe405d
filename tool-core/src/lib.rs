//! Turns documented Rust functions into validated tools for LLM agents.
//!
//! A function's docs become the tool's description, and its argument types a JSON Schema that is enforced. The same
//! tools then serve MCP clients and the models of OpenAI, Anthropic, Gemini, Bedrock and compatible servers.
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
//! # Writing tools
//!
//! [`#[agent_tool]`](macro@agent_tool) makes a function a tool. Its page has
//! [the rules for doc comments](macro@agent_tool#doc-comments), every option, and how a tool gets
//! [state and its caller](macro@agent_tool#state-and-context). [`#[toolset]`](macro@toolset) does the same for methods
//! that share `&self`. A [`Tool`] can also be [made at run time](Tool::dynamic), or changed afterwards, for example to
//! [hide an argument](Tool::hide_argument).
//!
//! A tool returns any serialisable value, or [`Content`] for text and media. It fails with a [`ToolError`], whose code and
//! message the model reads. The text of any other error goes to the logs, and never to the model.
//!
//! # Calling them
//!
//! A [`Registry`] holds the tools, and its [builder](RegistryBuilder) takes their state and limits. [`Registry::call`]
//! validates the arguments against the schema, [repairs](RepairKind) what can be repaired without loss, and gives an
//! [`Outcome`]: a result, or an error with one of the [`codes`] or one of your own. A [`Context`] says who is calling, and a
//! [`View`] is the tools on offer to that caller. [`Registry::call_batch`] runs all the calls of a model's turn.
//!
//! # Guarding them
//!
//! Guards are [options on a tool](macro@agent_tool#options-on-the-function), so they hold wherever it is called from. A
//! tool can demand scopes, limit its rate, and run only once for an idempotency key. With `confirm`, each call waits for a
//! [`Decision`], which the registry's [approver](RegistryBuilder::approver) gives at once, or a person gives later by way of
//! a [`PendingApproval`]. Keys, limits and used approvals are kept in a [`store`].
//!
//! [Middleware](RegistryBuilder::middleware) puts your own code around a tool, and an [`Observer`], such as a [`Monitor`],
//! hears of each call.
//!
//! # Giving them to a model or an MCP client
//!
//! An [`agent::Agent`] runs the whole loop: it sends a conversation to a model, runs the calls in the reply, and sends the
//! results back. It sends with a [`provider::Client`], or with any HTTP client of yours. For a loop of your own,
//! [`provider`] writes tools and results in each model API's JSON, and reads its responses. Where there are too many tools
//! to list, [`search`] finds the ones that a question needs.
//!
//! An [`mcp::Server`] serves a registry over the Model Context Protocol, and an [`mcp::Import`] puts another server's tools
//! into one.
//!
//! # Reviewing changes
//!
//! [`assert_tools_snapshot!`] locks each tool's [`Definition`] in a test. When one changes, [`review`] grades the change as
//! breaking, for review or compatible, and it also lints the tools' design. [`cli`] gives your own binary commands to list,
//! call, compare and serve them.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `validator` (default) | Checks of patterns, formats and run-time schemas. Without it, a tool that needs one fails `build()`. |
//! | `provider` (default) | [`provider`] |
//! | `search` (default) | [`search`] |
//! | `agent` (default) | [`agent::Agent`] and the rest of its module |
//! | `client` | [`provider::Client`] |
//! | `mcp` | [`mcp::Server`], on stdio |
//! | `mcp-http` | The same, on Streamable HTTP too |
//! | `mcp-client` | [`mcp::Import`] |
//! | `review` | [`review`] |
//! | `snapshot` | [`assert_tools_snapshot!`] |
//! | `cli` | [`cli`] |
//! | `sqlite`, `postgres`, `redis` | A [`store`] that survives a restart, and that processes can share |
//! | `store-suite` | The tests that every store must pass, for the author of another |
//!
//! Whatever the features, this crate switches on `serde_json`'s `preserve_order` for your whole build.
//!
// A link to an item whose feature is off leads to the table of features.
#![cfg_attr(not(feature = "agent"), doc = "[`agent::Agent`]: #features")]
#![cfg_attr(not(feature = "cli"), doc = "[`cli`]: #features")]
#![cfg_attr(not(feature = "client"), doc = "[`provider::Client`]: #features")]
#![cfg_attr(not(feature = "mcp"), doc = "[`mcp::Server`]: #features")]
#![cfg_attr(not(feature = "mcp-client"), doc = "[`mcp::Import`]: #features")]
#![cfg_attr(not(feature = "provider"), doc = "[`provider`]: #features")]
#![cfg_attr(not(feature = "review"), doc = "[`review`]: #features")]
#![cfg_attr(not(feature = "search"), doc = "[`search`]: #features")]
#![cfg_attr(not(feature = "snapshot"), doc = "[`assert_tools_snapshot!`]: #features")]
// On docs.rs, this marks each item with the features that it needs.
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
/// Use it where several tools work on one thing, such as a database pool. It implements [`Toolset`] for the type, and
/// [`RegistryBuilder::toolset`] takes the value that `self` will be. Each tool is written as for
/// [`#[agent_tool]`](macro@agent_tool), and stays an ordinary method. Methods without that attribute are left alone.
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
/// Every caller and every MCP session shares the one value, and calls run at the same time. So the type must be
/// `Send + Sync + 'static`, a method cannot take `&mut self` or `self`, and what changes goes behind a lock. Keep one
/// client's data in its [`Session`], not in a field.
///
/// [`Toolset::definitions`] needs no value, so a snapshot test needs no database. If you have renamed `tool_core`,
/// write `#[toolset(crate = path)]`.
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
