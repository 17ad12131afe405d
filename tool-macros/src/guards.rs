//! The guard options: what is checked of them, and how they are written into the definition.

use quote::ToTokens;

use crate::attributes::json_string;
use crate::check::Errors;
use crate::parse::{Parameter, Tool};
use crate::types::{self, Kind};

fn keys(tool: &Tool) -> impl Iterator<Item = &Parameter> {
    tool.arguments().filter(|argument| argument.settings.get("idempotency_key").is_some())
}

pub(crate) fn check(tool: &Tool, errors: &mut Errors) {
    let settings = &tool.settings;
    for limit in ["rate_limit", "caller_rate_limit"].into_iter().filter_map(|name| settings.text(name)) {
        let is_sound = limit.value().split_once('/').is_some_and(|(calls, unit)| {
            calls.trim().parse::<u32>().is_ok_and(|calls| calls > 0)
                && ["second", "minute", "hour", "day"].contains(&unit.trim())
        });
        if !is_sound {
            errors.at(limit, r#"write a rate limit as "10/hour", with second, minute, hour or day"#);
        }
    }
    if let Some(retries) = settings.get("retries")
        && settings.get("read_only").or(settings.get("idempotent")).is_none()
        && keys(tool).next().is_none()
    {
        errors.at(&retries.key, "a retry could repeat this tool's effect; mark the tool `read_only` or `idempotent`, or an argument `#[arg(idempotency_key)]`");
    }
    if let Some(template) = settings.text("confirm")
        && let Err(problem) = question(tool, &template.value())
    {
        errors.at(template, problem);
    }
    for (position, key) in keys(tool).enumerate() {
        let is_optional = ["Option", "Patch"].iter().any(|wrapper| types::inside(&key.ty, wrapper).is_some());
        if let Some(second) = key.settings.get("idempotency_key").filter(|_| position > 0) {
            errors.at(&second.key, "a tool has one idempotency key; remove this one");
        } else if let Some(default) = key.settings.get("default") {
            errors.at(
                &default.key,
                "every call without a key would share the default, and so one result; remove it",
            );
        } else if !key.is_flattened()
            && (is_optional || types::kind(&key.ty).is_some_and(|kind| kind != Kind::Text))
        {
            errors.at(&key.ty, "an idempotency key is a required string; use `String` or `&str`");
        }
    }
}

/// `template` with each placeholder's Rust name replaced by the argument's name in JSON.
fn question(tool: &Tool, template: &str) -> Result<String, String> {
    // Hiding the doubled braces leaves only those of placeholders.
    let template = template.replace("{{", "\0");
    let mut pieces = template.split('{');
    let lone = "a brace that is not part of a `{placeholder}` must be doubled";
    let text = |text: &str| {
        if text.replace("}}", "").contains('}') { Err(lone) } else { Ok(text.replace('\0', "{{")) }
    };
    let mut question = text(pieces.next().unwrap_or_default())?;
    for piece in pieces {
        let (name, rest) = piece.split_once('}').ok_or(lone)?;
        let is_named = |argument: &&Parameter| {
            argument.label() == name || tool.json_name(argument).is_some_and(|json| json == name)
        };
        let json_name = match tool.arguments().find(is_named).and_then(|argument| tool.json_name(argument)) {
            Some(json_name) => json_name,
            // Only `build()` can see a flattened struct's fields.
            None if tool.arguments().any(Parameter::is_flattened) => name.to_owned(),
            None => {
                let names: Vec<String> =
                    tool.arguments().map(|argument| format!("`{{{}}}`", argument.label())).collect();
                let fix = if names.is_empty() {
                    "remove it".to_owned()
                } else {
                    format!("use {}", names.join(", "))
                };
                return Err(format!("`{{{name}}}` is not one of this tool's arguments; {fix}"));
            }
        };
        question.push_str(&format!("{{{json_name}}}{}", text(rest)?));
    }
    Ok(question)
}

/// The guards that a definition does not show as they were written, as JSON members.
pub(crate) fn members(tool: &Tool) -> impl Iterator<Item = String> {
    let settings = &tool.settings;
    let members = [
        ("confirm", settings.text("confirm").and_then(|template| question(tool, &template.value()).ok())),
        (
            "confirm_with",
            settings.path("confirm_with").map(|path| path.to_token_stream().to_string().replace(' ', "")),
        ),
        ("idempotency_key", keys(tool).next().and_then(|key| tool.json_name(key))),
    ];
    members.into_iter().filter_map(|(name, text)| Some(format!("\"{name}\":{}", json_string(&text?))))
}
