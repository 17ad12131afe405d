//! Rules on what a definition gives away to every model and client that reads it.

use std::net::Ipv4Addr;

use serde_json::Value;

use super::secrets::{redact, secrets};
use super::subject::{Property, Subject, shown};
use crate::json::text::listed;
use crate::search::words::Vocabulary;

/// Every text of a definition, with the part that holds it. Defaults, examples and keys count too.
fn texts<'a>(tool: &Subject<'a>) -> Vec<(&'static str, &'a str)> {
    let (definition, options) = (tool.definition, tool.options());
    let mut texts = vec![("name", definition.name()), ("description", definition.description())];
    texts.extend(options.title.as_deref().map(|title| ("title", title)));
    texts.extend(options.confirm.as_deref().map(|question| ("approval question", question)));
    let mut pending = vec![("result schema", definition.returns()), ("arguments", definition.parameters())];
    pending.extend(options.meta.as_ref().map(|meta| ("`meta`", meta)));
    while let Some((part, value)) = pending.pop() {
        match value {
            Value::String(text) => texts.push((part, text)),
            Value::Array(items) => pending.extend(items.iter().map(|item| (part, item))),
            Value::Object(fields) => {
                texts.extend(fields.keys().map(|key| (part, key.as_str())));
                pending.extend(fields.values().map(|field| (part, field)));
            }
            _ => {}
        }
    }
    texts
}

pub(super) fn secret(tool: &Subject<'_>) -> Option<String> {
    let leaking = texts(tool).into_iter().filter(|(_, text)| !secrets(text).is_empty());
    let mut parts: Vec<String> = leaking.map(|(part, _)| format!("its {part}")).collect();
    for Property { name, schema, .. } in tool.properties() {
        let default = schema["default"].as_str();
        if default.is_some_and(|value| !secrets(&format!("{name}={value}")).is_empty()) {
            parts.push(format!("the default of {}", shown(name)));
        }
    }
    parts.dedup();
    (!parts.is_empty()).then(|| format!("there is a credential in {}", listed(parts, "and")))
}

pub(super) fn internal_url(tool: &Subject<'_>) -> Option<String> {
    let address = pattern!(
        r"[a-z]://(?:[^\s/@]*@)?([A-Za-z0-9_.-]+)",
        r"|((?:[A-Za-z0-9-]+\.)+(?:internal|corp|intranet|cluster\.local))(?:[\s:/,)]|\.\s|\.?$)",
    );
    // `meta` is for the client, and no model reads it.
    let mut read = texts(tool).into_iter().filter(|(part, text)| *part != "`meta`" && address.is_match(text));
    read.find_map(|(part, text)| {
        let text = redact(text);
        let mut sentences = pattern!(r"\n|\.\s+\p{Lu}").split(&text);
        sentences.find_map(|sentence| {
            let example = pattern!(r"(?i-u)e\.g\.|for example|example:|such as|z\. ?b\.").find(sentence);
            let stated = &sentence[..example.map_or(sentence.len(), |example| example.start())];
            let mut hosts = address.captures_iter(stated).filter_map(|found| found.get(1).or(found.get(2)));
            let host = hosts.find(|host| is_internal(host.as_str()))?.as_str().trim_end_matches('.');
            Some(format!("the internal host {} is in its {part}", shown(host)))
        })
    })
}

fn is_internal(host: &str) -> bool {
    static LABELS: Vocabulary = Vocabulary::new("internal intern intranet corp staging localhost");
    static ENDINGS: Vocabulary = Vocabulary::new("local lan svc private");
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    match host.parse::<Ipv4Addr>() {
        Ok(address) => address.is_private() || address.is_loopback() || address.is_link_local(),
        Err(_) => {
            host.split(['.', '-']).any(|label| LABELS.has(label))
                || host.rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.has(ending))
        }
    }
}
