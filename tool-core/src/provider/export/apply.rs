//! Writing the tools and the choice into a request.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Export, Exported};
use crate::View;
use crate::json::items;
use crate::json::text::code;
use crate::provider::wire::Offer;
use crate::provider::{ProviderError, Server, ToolChoice};

/// How an export's tools go into a request.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::provider) struct Listing {
    pub(in crate::provider) marks_cache: bool,
    /// Whether output schemas and examples are left out.
    pub(in crate::provider) is_bare: bool,
    /// The tools that the model sees only once a result refers to them.
    pub(in crate::provider) deferred: HashSet<String>,
    /// Those of `deferred` that no result refers to.
    pub(in crate::provider) hidden: HashSet<String>,
    /// The tools that the history declares, and the list does not.
    pub(in crate::provider) unlisted: HashSet<String>,
    /// The tools that may be called, if not all may.
    pub(in crate::provider) allowed: Option<Vec<String>>,
}

impl Export {
    /// The names of the tools that the model is offered. A [`Thread`](crate::provider::Thread) may list more, so that
    /// the list stays the same.
    pub fn offered(&self) -> Vec<String> {
        let names = self.tools.iter().map(|tool| &tool.name);
        let shown = names.filter(|name| !self.listing.hidden.contains(*name));
        self.listing.allowed.clone().unwrap_or_else(|| shown.cloned().collect())
    }

    /// Marks the end of the tools as that of a prefix to cache, on Anthropic and Bedrock. The others need no marker.
    ///
    /// Anthropic takes four markers in a request, and not every model on Bedrock takes this one.
    #[must_use]
    pub fn cache_tools(mut self) -> Self {
        self.listing.marks_cache = true;
        self
    }

    /// Leaves out the tools' output schemas and examples, which cost tokens.
    #[must_use]
    pub fn bare(mut self) -> Self {
        self.listing.is_bare = true;
        self
    }

    /// The request's `tools` array.
    pub fn tools(&self) -> Vec<Value> {
        self.tools_where(|name| !self.listing.unlisted.contains(name))
    }

    pub(in crate::provider) fn tools_where(&self, is_listed: impl Fn(&str) -> bool) -> Vec<Value> {
        let listed = self.tools.iter().filter(|tool| is_listed(&tool.name));
        let wire = self.provider.wire();
        let mut tools = wire.list(listed.map(|tool| self.listed_form(tool)).collect());
        if self.listing.marks_cache {
            wire.mark_for_cache(&mut tools);
        }
        tools
    }

    fn listed_form(&self, tool: &Exported) -> Value {
        let mut json = tool.json.clone();
        if let Some(extra) = tool.extra.as_ref().filter(|_| self.lists_extras()) {
            json[extra.field] = extra.value.clone();
        }
        if self.listing.deferred.contains(&tool.name) {
            json["defer_loading"] = true.into();
        }
        json
    }

    /// Whether any tool goes out with an output schema or examples.
    pub(in crate::provider) fn has_extras(&self) -> bool {
        self.lists_extras() && self.tools.iter().any(|tool| tool.extra.is_some())
    }

    /// A copy to compare later exports with, which does not keep the registry alive.
    pub(in crate::provider) fn without_registry(&self) -> Self {
        Self { registry: None, ..self.clone() }
    }

    /// Whether `other` lists the same tools in the same way. A registry converts each tool once, so addresses tell.
    pub(in crate::provider) fn lists_like(&self, other: &Self) -> bool {
        self.tools.iter().map(Arc::as_ptr).eq(other.tools.iter().map(Arc::as_ptr))
            && self.listing == other.listing
            && self.is_strict == other.is_strict
            && self.target == other.target
    }

    fn lists_extras(&self) -> bool {
        !self.listing.is_bare && self.get_target().server == Server::Official
    }

    /// Adds the tools to `request`, after any others that it has, and sets the tool choice. They replace those that an
    /// earlier export of the same registry put there.
    ///
    /// Not every server holds the model to a choice, so run the calls in [`ToolChoice::callable`].
    pub fn apply(&self, request: &mut Value, choice: &ToolChoice) -> Result<(), ProviderError> {
        let calls = &self.provider.wire().layout().calls;
        let has_calls =
            items(&request[self.provider.history_field()]).iter().any(|message| calls.any(message));
        self.apply_beside(request, choice, has_calls)
    }

    /// As [`apply`](Self::apply), for a request whose history is kept apart.
    pub(in crate::provider) fn apply_beside(
        &self,
        request: &mut Value,
        choice: &ToolChoice,
        history_has_calls: bool,
    ) -> Result<(), ProviderError> {
        if !request.is_object() {
            return Err(ProviderError::not_an_object());
        }
        choice.check(self.tools.iter().map(|tool| tool.name.as_str()))?;
        let (tools, choice) = match (self.get_target().server, choice) {
            // These ignore the name, so the list must say it.
            (Server::Ollama | Server::LlamaCpp, ToolChoice::Tool(chosen)) => {
                (self.tools_where(|name| name == chosen), &ToolChoice::Required)
            }
            (Server::Ollama, ToolChoice::None) => (Vec::new(), choice),
            _ => (self.tools(), choice),
        };

        let names: HashSet<&str> = self.tools.iter().map(|tool| tool.name.as_str()).collect();
        let mut descriptions = HashMap::default();
        // Only a request that has tools already can have stale ones.
        if request.get("tools").is_some() || request.get("toolConfig").is_some() {
            let known = self.registry.iter().flat_map(|registry| registry.iter());
            descriptions.extend(known.map(|tool| (tool.name(), tool.description())));
        }
        let schema = self.provider.wire().layout().schema;
        let is_ours = |tool: &Value| {
            let fields = tool.get("function").or(tool.get("toolSpec")).unwrap_or(tool);
            let name = fields["name"].as_str().unwrap_or_default();
            let description = fields["description"].as_str().unwrap_or_default();
            // The request's own tool may share its name with one that the view leaves out.
            tool.pointer(schema).is_some()
                && (names.contains(name)
                    || descriptions.get(name).is_some_and(|own| description.starts_with(own)))
        };
        let allowed = self.listing.allowed.as_deref();
        let offer =
            Offer { tools, is_ours: &is_ours, choice, allowed, is_strict: self.is_strict, history_has_calls };
        self.provider.wire().apply(request, offer)
    }
}

impl ToolChoice {
    /// Whether the choice can be met with the tools that have these names.
    pub(in crate::provider) fn check<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str>,
    ) -> Result<(), ProviderError> {
        match self {
            Self::Tool(chosen) if !names.any(|name| name == chosen) => {
                Err(ProviderError::new(format!("the chosen tool {} is not on offer", code(chosen))))
            }
            Self::Required if names.next().is_none() => {
                Err(ProviderError::new("a tool is required, but none is on offer"))
            }
            _ => Ok(()),
        }
    }

    /// The tools of `view` that can run under this choice. Some servers ignore a choice, so run a turn's calls in
    /// this view.
    pub fn callable(&self, view: View) -> View {
        match self {
            Self::Auto | Self::Required => view,
            Self::None => view.filter(|_| false),
            // A chosen search must still find the others.
            Self::Tool(name) => view.searchable().shortlist(|tool| tool.name() == name && view.offers(name)),
        }
    }
}
