//! The suites. Each prints one table or more.

pub mod build;
pub mod dispatch;
pub mod guards;
pub mod import;
pub mod mcp;
pub mod scaling;
pub mod shapes;
pub mod startup;
pub mod stores;
pub mod turns;
