//! A registry's tools as the entries of `tools/list`.

use std::sync::OnceLock;

use foldhash::HashMap;
use rmcp::model::Tool;

use crate::{Definition, Registry, json};

pub(super) struct Listing {
    /// Each tool's entry by its name, made when it is first listed.
    entries: HashMap<String, OnceLock<Tool>>,
    /// Whether some tool is external, and so left out.
    pub(super) has_external: bool,
}

impl Listing {
    pub(super) fn of(registry: &Registry) -> &Self {
        registry.cached(|| Self {
            entries: registry.iter().map(|tool| (tool.name().to_owned(), OnceLock::new())).collect(),
            has_external: registry.iter().any(|tool| tool.options().external),
        })
    }

    /// `tool` must be one of the registry's.
    pub(super) fn entry(&self, tool: &Definition) -> Tool {
        self.entries[tool.name()].get_or_init(|| convert(tool)).clone()
    }
}

fn convert(tool: &Definition) -> Tool {
    let mut json = tool.to_mcp();
    // Another server's icons are the only part that is not ours, and so the only one that can be malformed.
    let icons = json::take(&mut json, "icons").and_then(|icons| serde_json::from_value(icons).ok());
    let mut tool: Tool = serde_json::from_value(json).expect("a registry's definition is an MCP tool");
    tool.icons = icons;
    tool
}
