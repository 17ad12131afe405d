//! Rules on what clients, providers and the lint itself can read.

use serde_json::Value;

use super::secrets::redact;
use super::subject::{MAX_DEPTH, Subject, shown};
use super::{leaks, lint_rules};
use crate::json::text::{clip, code, listed, nearest};
use crate::schema::validator;

pub(super) fn invalid_schema(tool: &Subject<'_>) -> Option<String> {
    if tool.too_deep {
        return Some(format!("a schema nests more than {MAX_DEPTH} levels deep"));
    }
    let fault = |which: &str, schema: &Value| {
        let cause = validator::compile(schema).err()?.to_string();
        // The validator quotes the schema, escaped in ways that could hide a secret from redaction.
        Some(match leaks::secret(tool) {
            Some(_) => format!("the schema of its {which} is invalid"),
            None => format!("the schema of its {which} is invalid: {}", code(&clip(&cause, 300))),
        })
    };
    let (parameters, returns) = (tool.definition.parameters(), tool.definition.returns());
    let not_object = r#"the schema of its arguments does not have `"type": "object"`"#;
    fault("arguments", parameters)
        .or_else(|| (parameters["type"] != "object").then(|| not_object.to_owned()))
        .or_else(|| if returns.is_null() { None } else { fault("result", returns) })
}

pub(super) fn non_portable_name(tool: &Subject<'_>) -> Option<String> {
    (!tool.definition.has_portable_name())
        .then(|| "some providers refuse a whole request that holds this name".to_owned())
}

pub(super) fn long_name(tool: &Subject<'_>) -> Option<String> {
    let length = tool.definition.name().len();
    (49..=64).contains(&length).then(|| {
        format!("its name takes {length} of 64 characters, and MCP clients add a prefix like `mcp__server__`")
    })
}

pub(super) fn root_union(tool: &Subject<'_>) -> Option<String> {
    let root = tool.definition.parameters();
    let keyword = ["oneOf", "anyOf", "allOf"].into_iter().find(|keyword| root.get(keyword).is_some())?;
    Some(format!("its arguments have `{keyword}` at the root, for which some MCP clients drop the tool"))
}

pub(super) fn unknown_allow(tool: &Subject<'_>) -> Option<String> {
    let unknown = tool.options().allow.iter().filter(|name| lint_rules().all(|rule| rule != *name));
    let named: Vec<String> = unknown
        .map(|name| match nearest(name, lint_rules()).first() {
            Some(rule) => format!("{} (did you mean `{rule}`?)", shown(name)),
            None => shown(name),
        })
        .collect();
    (!named.is_empty()).then(|| format!("no rule is named {}", listed(named, "or")))
}

pub(super) fn not_strict(tool: &Subject<'_>) -> Option<String> {
    // Another server's tools may never be sent in strict mode, and a broken schema has its own finding.
    if !tool.is_own() || invalid_schema(tool).is_some() {
        return None;
    }
    let (provider, reason) = crate::provider::why_not_strict(tool.definition.parameters()).next()?;
    let provider = if provider == crate::provider::Provider::Anthropic { "Anthropic's" } else { "OpenAI's" };
    Some(format!("it cannot use {provider} strict mode: {}", redact(&reason)))
}
