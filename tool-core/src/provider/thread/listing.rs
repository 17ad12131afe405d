//! Which tools a request lists, so that the list changes as seldom as the provider allows.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::Thread;
use super::recover::Feature;
use crate::json::items;
use crate::provider::wire::list_mut;
use crate::provider::{Export, Provider, Server, ToolChoice};
use crate::{Definition, View};

/// The tools that the conversation may come to use, and those of one step.
struct StepTools<'a> {
    whole: &'a View,
    offered: &'a View,
}

fn names(view: &View) -> impl Iterator<Item = &str> {
    view.definitions().map(Definition::name)
}

pub(super) fn has_search(view: &View) -> bool {
    view.definitions().any(|tool| tool.options().finds_tools)
}

impl Thread {
    /// The export for the next request. The history then loads no tool but those on offer.
    pub(super) fn list(&mut self, whole: &View, offered: &View, choice: &ToolChoice) -> Export {
        // A tool that this step's caller has no scope for is not shown at all.
        let mut whole = whole.clone().with_context(offered.context().clone());
        let is_of_whole = |tool: &Definition| {
            whole.offers(tool.name())
                && whole.registry().definition(tool.name()).is_some_and(|own| std::ptr::eq(own, tool))
        };
        if !offered.definitions().all(is_of_whole) {
            whole = offered.searchable();
        }
        // A history that was handed over may refer to our tools already.
        let handed_over: Vec<String> = self
            .index()
            .loaded
            .keys()
            .filter(|name| whole.registry().definition(name).is_some())
            .cloned()
            .collect();
        self.state.loaded.extend(handed_over);

        let step = StepTools { whole: &whole, offered };
        let loads_later = has_search(&whole) && self.can_use(Feature::LoadingLater);
        let export = match self.provider {
            Provider::Anthropic if loads_later => self.list_with_deferred(&step),
            Provider::OpenAiResponses if loads_later && !self.has_server_state() => {
                self.list_with_additional(&step, choice)
            }
            _ => None,
        };
        export.unwrap_or_else(|| self.list_up_front(&step))
    }

    fn can_use(&self, feature: Feature) -> bool {
        self.options.target.server == Server::Official && !self.state.lacks.contains(&feature)
    }

    fn export(&self, view: &View) -> Export {
        let export =
            if self.options.strict { view.export_strict(self.provider) } else { view.export(self.provider) };
        let mut export = export.target(self.options.target);
        export.listing.marks_cache = self.options.cache_tools;
        export.listing.is_bare = self.options.bare || self.state.lacks.contains(&Feature::Extras);
        export.turn_number = self.state.turns;
        export
    }

    /// Anthropic gets every tool each time. It shows the model a deferred one from the result that refers to it.
    fn list_with_deferred(&mut self, step: &StepTools<'_>) -> Option<Export> {
        self.unload(|name, _| step.offered.offers(name));
        let loaded = &self.index().loaded;
        let up_front: Vec<String> =
            names(step.offered).filter(|name| !loaded.contains_key(*name)).map(str::to_owned).collect();
        // Anthropic refuses a list of nothing but deferred tools.
        if up_front.is_empty() {
            return None;
        }
        let is_deferred = |name: &&str| !step.offered.offers(name) || loaded.contains_key(*name);
        let deferred = names(step.whole).filter(is_deferred).map(str::to_owned).collect();
        let mut export = self.export(step.whole);
        export.listing.deferred = deferred;
        export.listing.hidden =
            names(step.whole).filter(|name| !step.offered.offers(name)).map(str::to_owned).collect();
        self.state.listed = up_front;
        self.state.used.insert(Feature::LoadingLater);
        Some(export)
    }

    /// Responses keeps its first list, and gets each later tool in an item of the history.
    fn list_with_additional(&mut self, step: &StepTools<'_>, choice: &ToolChoice) -> Option<Export> {
        let listed: HashSet<&str> = self.state.listed.iter().map(String::as_str).collect();
        let later: HashSet<String> =
            names(step.offered).filter(|name| !listed.contains(name)).map(str::to_owned).collect();
        // Most models refuse a choice, or a list of allowed tools, that names a tool of such an item.
        let chooses_later = matches!(choice, ToolChoice::Tool(name) if later.contains(name));
        if listed.is_empty() || later.is_empty() || chooses_later || self.narrowed_out(step).next().is_some()
        {
            return None;
        }
        let mut export = self.export(step.offered);
        let mut tools = export.tools_where(|name| later.contains(name));
        self.unload(|_, loaded| tools.contains(loaded));
        let loaded = &self.index().loaded;
        tools.retain(|tool| !loaded.contains_key(tool["name"].as_str().unwrap_or_default()));
        if !tools.is_empty() {
            self.append(vec![json!({"type": "additional_tools", "role": "developer", "tools": tools})]);
        }
        self.state.listed.retain(|name| step.offered.offers(name));
        self.state.loaded.extend(later.iter().cloned());
        self.state.used.insert(Feature::LoadingLater);
        export.listing.unlisted = later;
        Some(export)
    }

    /// Lists what is on offer. Where the provider can be told which tools are allowed, the others stay listed too.
    fn list_up_front(&mut self, step: &StepTools<'_>) -> Export {
        self.unload(|_, _| false);
        let has_allowed_lists = !matches!(self.provider, Provider::Anthropic | Provider::Bedrock);
        let mut listed = step.offered.clone();
        if has_allowed_lists && self.can_use(Feature::AllowedTools) {
            let wider = if has_search(step.whole) {
                step.whole.clone().names(names(step.offered).chain(self.narrowed_out(step)))
            } else {
                step.whole.clone()
            };
            if names(&wider).count() + self.own_tools().len() <= self.provider.most_tools() {
                listed = wider;
            }
        }
        let mut export = self.export(&listed);
        self.state.listed = names(&listed).map(str::to_owned).collect();
        if self.state.listed.len() > names(step.offered).count() {
            export.listing.allowed = Some(names(step.offered).map(str::to_owned).collect());
            self.state.used.insert(Feature::AllowedTools);
        }
        export
    }

    /// The tools of the last list that this step could not even find.
    fn narrowed_out<'a>(&'a self, step: &'a StepTools<'_>) -> impl Iterator<Item = &'a str> {
        let searchable = step.offered.searchable();
        self.state
            .listed
            .iter()
            .map(String::as_str)
            .filter(move |name| step.whole.offers(name) && !searchable.offers(name))
    }

    fn own_tools(&self) -> &[Value] {
        self.settings.get("tools").map_or(&[], items)
    }

    /// Takes the tools that `keep` refuses out of the history. It gets each one's name and what loaded it.
    fn unload(&mut self, keep: impl Fn(&str, &Value) -> bool) {
        // What the host has loaded for tools of its own is not ours to take out.
        let ours = self.state.loaded.clone();
        let is_kept =
            |tool: &Value| loaded_name(tool).is_none_or(|name| !ours.contains(name) || keep(name, tool));
        if self.index().loaded.values().all(is_kept) {
            return;
        }
        self.history.retain_mut(|message| {
            if message["type"] == "additional_tools" {
                let Some(tools) = list_mut(message, "tools") else { return true };
                tools.retain(is_kept);
                return !tools.is_empty();
            }
            for result in list_mut(message, "content").into_iter().flatten() {
                let Some(blocks) = list_mut(result, "content").filter(|blocks| !blocks.is_empty()) else {
                    continue;
                };
                let gone: Vec<Value> = blocks
                    .extract_if(.., |block| block["type"] == "tool_reference" && !is_kept(block))
                    .collect();
                if blocks.is_empty() {
                    let found: Vec<Value> =
                        gone.iter().map(|block| json!({"name": block["tool_name"]})).collect();
                    result["content"] = json!({"ok": true, "result": found}).to_string().into();
                }
            }
            true
        });
        self.index = None;
    }

    /// Turns the `result` of a search into references, which make Anthropic load the deferred tools among `found`.
    pub(super) fn refer_to(&mut self, found: &[String], result: &mut Value) {
        if self.provider != Provider::Anthropic || !self.state.used.contains(&Feature::LoadingLater) {
            return;
        }
        let deferred = found.iter().filter(|name| !self.state.listed.contains(name));
        self.state.loaded.extend(deferred.clone().cloned());
        let references: Vec<Value> =
            deferred.map(|name| json!({"type": "tool_reference", "tool_name": name})).collect();
        // Anthropic takes nothing else beside them.
        if !references.is_empty() {
            result["content"] = references.into();
        }
    }
}

/// The references and declarations with which `message` loads tools.
pub(super) fn loaded_by(message: &Value) -> impl Iterator<Item = &Value> {
    let declared = if message["type"] == "additional_tools" { items(&message["tools"]) } else { &[] };
    let in_results = items(&message["content"]).iter().flat_map(|result| items(&result["content"]));
    declared.iter().chain(in_results.filter(|block| block["type"] == "tool_reference"))
}

pub(super) fn loaded_name(tool: &Value) -> Option<&str> {
    tool["tool_name"].as_str().or(tool["name"].as_str())
}
