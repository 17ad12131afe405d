//! A registry's tools as the entries of `tools/list`.

use std::sync::OnceLock;

use foldhash::HashMap;
use rmcp::model::Tool;
use serde_json::Value;

use super::headers::names_a_header;
use super::served;
use crate::{Definition, Registry, json};

pub(super) struct Listing {
    /// Each tool's entry by its name, made when it is first listed.
    entries: HashMap<String, OnceLock<Entry>>,
    /// Whether some tool is external, and so left out.
    pub(super) has_external: bool,
    /// Whether some tool may ask the user a question.
    pub(super) may_ask: bool,
}

pub(super) struct Entry {
    pub(super) tool: Tool,
    /// Whether an HTTP client repeats one of its arguments in a header.
    pub(super) names_a_header: bool,
    /// `tool`, written out. `None` if that depends on the client: rmcp shows older ones only an object's schema.
    text: Option<String>,
}

impl Listing {
    pub(super) fn of(registry: &Registry) -> &Self {
        registry.cached(|| Self {
            entries: registry.iter().map(|tool| (tool.name().to_owned(), OnceLock::new())).collect(),
            has_external: registry.iter().any(|tool| tool.options().external),
            may_ask: registry.iter().any(|tool| tool.options().may_ask()),
        })
    }

    /// `tool` must be one of the registry's.
    pub(super) fn entry(&self, tool: &Definition) -> &Entry {
        self.entries[tool.name()].get_or_init(|| Entry::new(convert(tool)))
    }

    /// The entries of `tools`, joined by commas. `None` if there are none, or if one depends on the client.
    pub(super) fn text<'a>(&self, tools: impl Iterator<Item = &'a Definition>) -> Option<String> {
        let texts: Vec<_> = tools.map(|tool| self.entry(tool).text.as_deref()).collect::<Option<_>>()?;
        (!texts.is_empty()).then(|| texts.join(","))
    }
}

impl Entry {
    /// The entry of the tool `name`, if it is served.
    pub(super) fn named<'a>(registry: &'a Registry, name: &str) -> Option<&'a Self> {
        Some(Listing::of(registry).entry(served(registry, name)?))
    }

    fn new(tool: Tool) -> Self {
        let output = tool.output_schema.as_ref();
        let suits_all =
            output.is_none_or(|schema| schema.get("type").and_then(Value::as_str) == Some("object"));
        Self {
            text: suits_all.then(|| serde_json::to_string(&tool).expect("a tool is JSON")),
            names_a_header: tool.input_schema.get("properties").is_some_and(names_a_header),
            tool,
        }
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
