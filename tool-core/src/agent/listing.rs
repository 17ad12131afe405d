//! Which tools a request lists, where the model can search for the others.

use crate::{Definition, Outcome, View, json};

/// Whether `tool` is listed without having been found.
pub(super) fn is_always_listed(tool: &Definition) -> bool {
    tool.options().finds_tools || tool.options().ends_turn
}

/// If `view` has a search tool: only that, `ends_turn` tools and the wanted ones, with all of `view` searchable.
pub(super) fn narrowed(view: View, is_wanted: impl Fn(&str) -> bool) -> View {
    if !view.definitions().any(|tool| tool.options().finds_tools) {
        return view;
    }
    view.shortlist(|tool| is_always_listed(tool) || is_wanted(tool.name()))
}

/// The names that a successful search found.
pub(super) fn found(outcome: &Outcome) -> Vec<String> {
    let result = outcome.to_value();
    json::items(&result["result"])
        .iter()
        .filter_map(|tool| tool["name"].as_str())
        .map(str::to_owned)
        .collect()
}
