//! Makes tools of the entries of `tools/list`.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::TryFutureExt;
use serde_json::Value;

use super::call::Remote;
use super::link::Link;
use super::listing::Listing;
use super::{Skipped, result, schema};
use crate::json::text::{listed, printable};
use crate::{Definition, Tool, Tools};

pub(super) struct Found {
    pub(super) tools: Tools,
    pub(super) skipped: Vec<Skipped>,
}

pub(super) fn tools(link: &Arc<Link>, listing: &Listing, pinned: Option<&[Definition]>) -> Found {
    let (mut tools, mut skipped, mut names) = (Vec::new(), Vec::new(), HashSet::new());
    for entry in &listing.tools {
        let name = entry["name"].as_str().unwrap_or_default();
        let usable = tool(link, entry).and_then(|tool| {
            if listing.unroutable.contains(name) {
                return Err("its schema has an invalid `x-mcp-header`".to_owned());
            }
            if let Some(pinned) = pinned {
                check_pin(tool.definition(), pinned)?;
            }
            if !names.insert(tool.definition().name().to_owned()) {
                return Err("another tool has this name".to_owned());
            }
            Ok(tool)
        });
        match usable {
            Ok(tool) => tools.push(tool),
            Err(reason) => {
                let reason = printable(&reason);
                tracing::warn!(prefix = link.settings.prefix, name, reason, "a tool was not imported");
                skipped.push(Skipped { name: name.to_owned(), reason });
            }
        }
    }
    Found { tools: tools.into_iter().collect(), skipped }
}

/// Makes a tool of one entry, or says why it cannot be used.
fn tool(link: &Arc<Link>, entry: &Value) -> Result<Tool, String> {
    let settings = &link.settings;
    let Some(name) = entry["name"].as_str().filter(|name| !name.is_empty()) else {
        return Err("it has no name".to_owned());
    };
    if entry["execution"]["taskSupport"] == "required" {
        return Err("it can only be called as a task".to_owned());
    }
    let mut parameters = schema::repaired(&entry["inputSchema"]);
    if !settings.keeps_objects_open {
        crate::schema::close_objects(&mut parameters).map_err(|error| error.to_string())?;
    }
    let mut fitted = entry.clone();
    fitted["inputSchema"] = parameters;
    let definition = Definition::from_mcp(&fitted);

    let mut options = definition.options().clone();
    if !settings.trusts_hints {
        (options.read_only, options.idempotent, options.closed_world) = (false, false, false);
    }
    options.meta = options.meta.filter(Value::is_object);
    let descriptions = [Some(definition.description()), options.title.as_deref()];
    let description = descriptions.into_iter().flatten().find(|text| !text.trim().is_empty());
    let description = description.unwrap_or(name).to_owned();
    let pinned_entry = settings.pinned.is_some().then(|| entry.clone());
    let remote = Arc::new(Remote { link: Arc::clone(link), name: name.to_owned(), pinned_entry });

    let tool = if definition.returns().is_object() {
        Tool::from_definition(definition, move |arguments, context| {
            Arc::clone(&remote).call(arguments, context).and_then(async |sent| result::structured(sent))
        })
    } else {
        Tool::from_definition(definition, move |arguments, context| {
            Arc::clone(&remote).call(arguments, context).and_then(async |sent| result::content(sent))
        })
    };
    let prefix = &settings.prefix;
    let tool = tool
        .name(settings.name_start() + &portable(name))
        .description(description)
        .edit_options(|own| *own = options)
        .imported()
        .origin(format!("imported from `{prefix}`"));
    let problems = tool.problems();
    if problems.is_empty() { Ok(tool) } else { Err(problems.join("; ")) }
}

/// `name`, in the characters that every provider takes.
pub(super) fn portable(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// Whether the tool of `entry` would pass a pin on the tool of `pinned_entry`.
pub(super) fn keeps_pin(link: &Arc<Link>, pinned_entry: &Value, entry: &Value) -> bool {
    if entry == pinned_entry {
        return true;
    }
    let (Ok(old), Ok(new)) = (tool(link, pinned_entry), tool(link, entry)) else { return false };
    check_pin(new.definition(), std::slice::from_ref(old.definition())).is_ok()
}

/// Compares only what the server decides, so that the host's own guards in a snapshot do not count.
fn check_pin(new: &Definition, pinned: &[Definition]) -> Result<(), String> {
    let Some(old) = pinned.iter().find(|old| old.name() == new.name()) else {
        return Err("it is held back, since it is not among the pinned tools".to_owned());
    };
    let hints = |tool: &Definition| {
        let options = tool.options();
        [options.read_only, options.idempotent, options.destructive, options.additive, options.closed_world]
    };
    let parts = [
        ("title", old.options().title == new.options().title),
        ("description", old.description() == new.description()),
        ("input schema", old.parameters() == new.parameters()),
        ("output schema", old.returns() == new.returns()),
        ("hints", hints(old) == hints(new)),
    ];
    let changed: Vec<_> = parts.into_iter().filter(|(_, is_same)| !is_same).map(|(part, _)| part).collect();
    if changed.is_empty() {
        return Ok(());
    }
    Err(format!("it is held back, since its {} changed after it was pinned", listed(changed, "and")))
}
