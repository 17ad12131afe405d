//! Changes outside the schemas: description, effect, guards and other options.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Change, Severity, wording};
use crate::{Definition, Limits, Options, RateLimit, Timeout};

pub(super) fn changes(old: &Definition, new: &Definition) -> Vec<Change> {
    // Unless both are known, only the limits that the tools state are compared.
    let (old_limits, new_limits) = old.limits().zip(new.limits()).unzip();
    let (before, after) = (settings(old, old_limits.as_ref()), settings(new, new_limits.as_ref()));
    let mut changes = Vec::new();
    for name in super::pairs::keys(&before, &after)
        .filter(|name| !wording::is_same(name, &before[name], &after[name]))
    {
        if name == "execution" {
            changes.push(if after[name]["taskSupport"] == "required" {
                Change::new(Severity::Breaking, "it can now only be called as a task")
            } else {
                Change::new(Severity::Compatible, "it no longer has to be called as a task")
            });
            continue;
        }
        let weakens_guard = weakens(name, &before, &after, old.options(), new.options());
        let what = wording::change(name, before.get(name), after.get(name));
        let severity = match name {
            "title" | "meta" | "icons" => Severity::Compatible,
            "max_input" | "max_depth" if !weakens_guard => Severity::Breaking,
            "ignored_keys" if !wording::missing(&before[name], &after[name]).is_empty() => Severity::Breaking,
            _ => Severity::Review,
        };
        let message = if weakens_guard { format!("GUARD WEAKENED: {what}") } else { what };
        changes.push(Change { weakens_guard, ..Change::new(severity, message) });
    }
    changes
}

fn settings(tool: &Definition, limits: Option<&Limits>) -> Value {
    let mut settings = Map::from_iter([("description".to_owned(), tool.description().into())]);
    if let Value::Object(options) = json!(tool.options()) {
        settings.extend(options);
    }
    if let Value::Object(limits) = json!(limits) {
        settings.extend(limits);
    }
    for (name, value) in tool.mcp() {
        settings.entry(name).or_insert_with(|| value.clone());
    }
    // Reported by MCP's name, whether it is our option or another server's hint.
    if settings.shift_remove("additive").is_some() {
        settings.insert("destructiveHint".to_owned(), false.into());
    }
    settings.into()
}

fn weakens(name: &str, before: &Value, after: &Value, old: &Options, new: &Options) -> bool {
    match name {
        "scopes" => old.scopes.iter().any(|scope| !new.scopes.contains(scope)),
        "asks" => old.asks.iter().any(|argument| !new.asks.contains(argument)),
        "confirm" => new.confirm.is_none(),
        "confirm_with" => old.confirm_with.is_some() && new.confirm_with.is_none() && new.confirm.is_none(),
        "rate_limit" => admits_more(old.rate_limit, new.rate_limit),
        "caller_rate_limit" => admits_more(old.caller_rate_limit, new.caller_rate_limit),
        "idempotency_key" => new.idempotency_key.is_none(),
        "timeout" => {
            let allowed = |settings: &Value| {
                let timeout: Timeout = settings[name].as_str()?.parse().ok()?;
                Some(timeout.duration().unwrap_or(Duration::MAX))
            };
            allowed(after) == Some(Duration::MAX)
                || allowed(before).is_some() && allowed(after) > allowed(before)
        }
        "max_input" | "max_depth" | "max_output" | "max_media" => {
            before[name].is_u64() && after[name].as_u64() > before[name].as_u64()
        }
        // Hosts ask less often about, and repeat more freely, a tool that claims to be milder.
        "read_only" | "idempotent" | "destructiveHint" => before.get(name).is_none(),
        "destructive" => after.get(name).is_none(),
        _ => false,
    }
}

/// Whether `new` admits more calls than `old` in some window of `old`'s length.
fn admits_more(old: Option<RateLimit>, new: Option<RateLimit>) -> bool {
    old.is_some_and(|old| {
        new.is_none_or(|new| {
            u64::from(new.calls()) * old.window().as_secs().div_ceil(new.window().as_secs())
                > old.calls().into()
        })
    })
}
