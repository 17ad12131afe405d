//! The table of rules.

use super::{Finding, Level, Subject, arguments, choices, effects, form, leaks, overlap, power, purpose};

pub(super) struct Rule {
    pub(super) name: &'static str,
    level: Level,
    pub(super) check: Check,
    help: &'static str,
}

/// What a rule looks at. Each gives the message of its finding.
pub(super) enum Check {
    Each(fn(&Subject<'_>) -> Option<String>),
    /// Compares tools, and answers once for each.
    Pairs(fn(&[&Subject<'_>]) -> Vec<Option<String>>),
    /// Judges the set, so any one tool can allow it.
    All(fn(&[Subject<'_>]) -> Option<String>),
}

impl Rule {
    pub(super) fn finding(&self, tool: &str, message: String) -> Finding {
        let tool = super::secrets::redact(tool).into_owned();
        Finding { tool, rule: self.name, level: self.level, message, help: self.help.to_owned() }
    }
}

pub(super) const RULES: &[Rule] = &[
    Rule {
        name: "invalid-schema",
        level: Level::Error,
        check: Check::Each(form::invalid_schema),
        help: "Correct the schema. A client may drop every tool of a server over one bad schema.",
    },
    Rule {
        name: "non-portable-name",
        level: Level::Error,
        check: Check::Each(form::non_portable_name),
        help: "Use 1 to 64 ASCII letters, digits, `_` or `-`, and start with a letter or `_`.",
    },
    Rule {
        name: "secret",
        level: Level::Error,
        check: Check::Each(leaks::secret),
        help: "Remove it and rotate it. Pass credentials as state, which no model sees.",
    },
    Rule {
        name: "long-name",
        level: Level::Warning,
        check: Check::Each(form::long_name),
        help: "Shorten it to 48 characters or fewer.",
    },
    Rule {
        name: "root-union",
        level: Level::Warning,
        check: Check::Each(form::root_union),
        help: "Move the union into one named argument, or make a tool of each form.",
    },
    Rule {
        name: "not-strict",
        level: Level::Warning,
        check: Check::Each(form::not_strict),
        help: "It goes out non-strict, and its calls are still validated. For strict mode, use fixed, typed fields.",
    },
    Rule {
        name: "internal-url",
        level: Level::Warning,
        check: Check::Each(leaks::internal_url),
        help: "Say what the tool does, and leave out where it does it.",
    },
    Rule {
        name: "raw-power",
        level: Level::Warning,
        check: Check::Each(power::raw_power),
        help: "Offer narrow tools with typed arguments. If this power is the point, sandbox it and allow the rule.",
    },
    Rule {
        name: "do-everything",
        level: Level::Warning,
        check: Check::Each(purpose::do_everything),
        help: "Split it into tools with one job each, so that each can be chosen and guarded alone.",
    },
    Rule {
        name: "overlap",
        level: Level::Warning,
        check: Check::Pairs(overlap::overlaps),
        help: "Merge them, or name the other tool in the description and say when to use which.",
    },
    Rule {
        name: "vague-name",
        level: Level::Warning,
        check: Check::Each(purpose::vague_name),
        help: "Name the action and its object, as in `search_products`.",
    },
    Rule {
        name: "vague-description",
        level: Level::Warning,
        check: Check::Each(purpose::vague_description),
        help: "Say what the tool does, what it returns and when to use it.",
    },
    Rule {
        name: "undescribed-parameter",
        level: Level::Warning,
        check: Check::Each(arguments::undescribed),
        help: "Say what each value means, with its unit or format. In Rust, put a doc comment on the argument.",
    },
    Rule {
        name: "catch-all-argument",
        level: Level::Warning,
        check: Check::Each(arguments::catch_all),
        help: "Give each fact that the tool needs its own typed argument.",
    },
    Rule {
        name: "untyped-field",
        level: Level::Warning,
        check: Check::Each(arguments::untyped),
        help: "Give it a type, or a union of types. Some clients send untyped values as strings, or refuse the tool.",
    },
    Rule {
        name: "enum-in-prose",
        level: Level::Warning,
        check: Check::Each(choices::enum_in_prose),
        help: "Make it an `enum`, so that the values are checked.",
    },
    Rule {
        name: "unkeyed-write",
        level: Level::Warning,
        check: Check::Each(effects::unkeyed_write),
        help: "Take an idempotency key. If a repeat is harmless, declare `idempotent` or `read_only` (in MCP, `idempotentHint` or `readOnlyHint`).",
    },
    Rule {
        name: "unconfirmed-destructive",
        level: Level::Warning,
        check: Check::Each(effects::unconfirmed_destructive),
        help: "Declare it `destructive` with `confirm` or `confirm_with`. In MCP, set `destructiveHint` so that clients ask.",
    },
    Rule {
        name: "too-many-tools",
        level: Level::Warning,
        check: Check::All(overlap::too_many),
        help: "Offer only the tools that a task needs, or merge tools that differ in one argument.",
    },
    Rule {
        name: "unknown-allow",
        level: Level::Warning,
        check: Check::Each(form::unknown_allow),
        help: "Correct the name or remove it.",
    },
];
