//! Checks the effect and the guards, by the rules that `build()` has too.

use crate::errors::Errors;
use crate::parse::{Literal, Tool, Written};
use crate::rules::{self, Claims};
use crate::types::{self, Kind};

pub(super) fn check(tool: &Tool, errors: &mut Errors) {
    effect(tool, errors);
    let options = &tool.options;
    let rates = [&options.rate_limit, &options.caller_rate_limit].into_iter().flatten();
    let rates = rates.map(|Written { value, .. }| (value, rules::rate_limit(&value.value()).err()));
    let timeout =
        options.timeout.iter().map(|Written { value, .. }| (value, rules::timeout(&value.value()).err()));
    for (text, fault) in timeout.chain(rates) {
        if let Some(fault) = fault {
            errors.at(text, format!("write a {} as {}", fault.limit(), fault.forms()));
        }
    }
    if let Some(template) = &options.confirm
        && let Err(problem) = tool.question(&template.value.value())
    {
        errors.at(&template.value, problem);
    }
    keys(tool, errors);
}

fn effect(tool: &Tool, errors: &mut Errors) {
    let options = &tool.options;
    let claims = Claims {
        read_only: options.read_only.is_some(),
        idempotent: options.idempotent.is_some(),
        destructive: options.destructive.is_some(),
        additive: options.additive.is_some(),
        has_key: tool.keys().next().is_some(),
    };
    if let Some([first, second]) = claims.conflict() {
        let key = options.keys.iter().find(|key| *key == second);
        errors.at(key, format!("a `{first}` tool cannot be `{second}`; remove one"));
    }
    // A computed number is left to `build()`.
    if let Some(Written { key, value }) = &options.retries
        && let Some(retries) = Literal::of(value).and_then(|literal| literal.number())
        && !claims.allow_retries(retries)
    {
        errors.at(key, "a retry could repeat this tool's effect; mark the tool `read_only` or `idempotent`, or an argument `#[arg(idempotency_key)]`");
    }
}

fn keys(tool: &Tool, errors: &mut Errors) {
    for (position, key) in tool.keys().enumerate() {
        let is_optional = ["Option", "Patch"].iter().any(|wrapper| types::inside(&key.ty, wrapper).is_some());
        if let Some(second) = &key.options.idempotency_key
            && position > 0
        {
            errors.at(&second.key, "a tool has one idempotency key; remove this one");
        } else if let Some(default) = &key.options.default {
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
