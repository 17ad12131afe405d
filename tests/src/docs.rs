//! Makes each Rust block of the manual a doctest. The guide builds one crate, which `examples/guide` tests.

#[doc = include_str!("../../docs/agent.md")]
mod agent {}

#[doc = include_str!("../../docs/architecture.md")]
mod architecture {}

#[doc = include_str!("../../docs/arguments.md")]
mod arguments {}

#[doc = include_str!("../../docs/client.md")]
mod client {}

#[doc = include_str!("../../docs/from-rmcp.md")]
mod from_rmcp {}

#[doc = include_str!("../../docs/guards.md")]
mod guards {}

#[doc = include_str!("../../docs/history.md")]
mod history {}

#[doc = include_str!("../../docs/lint.md")]
mod lint {}

#[doc = include_str!("../../docs/mcp.md")]
mod mcp {}

#[doc = include_str!("../../docs/mcp-transports.md")]
mod mcp_transports {}

#[doc = include_str!("../../docs/mcp-import.md")]
mod mcp_import {}

#[doc = include_str!("../../docs/monitoring.md")]
mod monitoring {}

#[doc = include_str!("../../docs/providers.md")]
mod providers {}

#[doc = include_str!("../../docs/results.md")]
mod results {}

#[doc = include_str!("../../docs/review.md")]
mod review {}

#[doc = include_str!("../../docs/routing.md")]
mod routing {}

#[doc = include_str!("../../docs/schemas.md")]
mod schemas {}

#[doc = include_str!("../../docs/stores.md")]
mod stores {}

#[doc = include_str!("../../docs/streams.md")]
mod streams {}

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/cli.md")]
mod cli {}

#[doc = include_str!("../../docs/wrapping.md")]
mod wrapping {}
