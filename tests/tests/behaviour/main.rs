//! The public API, as a downstream crate uses it. One binary, because linking is most of a test's build.

mod agent;
mod aliases;
mod arguments;
mod attributes;
mod bfcl;
mod building;
mod defaults;
mod definitions;
mod diff;
mod docs;
mod json;
mod lint;
mod loading;
mod lossy_types;
mod pausing;
mod properties;
mod results;
mod routing;
mod running;
mod schemas;
mod scripted;
mod search;
mod snapshots;
mod support;
mod wrapping;
