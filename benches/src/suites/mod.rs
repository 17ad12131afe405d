//! One module for each suite.

pub mod dispatch;
