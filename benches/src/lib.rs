//! What the benchmark and the programs that it starts have in common.

#![expect(async_fn_in_trait, reason = "no future is sent between threads")]

pub mod libraries;
pub mod measure;
pub mod process;
pub mod suites;
pub mod table;
pub mod workloads;
