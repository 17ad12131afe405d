//! The public API, as a downstream crate uses it. One binary, because linking is most of a test's build.

mod arguments;
mod bfcl;
mod building;
mod diff;
mod docs;
mod lint;
mod loading;
mod properties;
mod results;
mod running;
mod schemas;
mod search;
mod snapshots;
mod support;
