//! Any number of tools.

use serde_json::json;
use tool_core::{Registry, Tool};

use super::Declared;
use super::shop::{Order, Search};

const VERBS: [&str; 10] =
    ["get", "list", "find", "count", "check", "create", "update", "send", "move", "delete"];
const NOUNS: [&str; 10] = [
    "invoice", "customer", "parcel", "ticket", "booking", "report", "contract", "payment", "device",
    "article",
];
const KINDS: [&str; 10] = [
    "draft", "archived", "shared", "foreign", "urgent", "monthly", "signed", "private", "pending", "regional",
];

pub fn registry(tools: impl IntoIterator<Item = Tool>) -> Registry {
    Registry::builder().tools(tools).build().unwrap()
}

/// The shop's two tools, and then copies of them under other names.
pub fn shop(count: usize) -> impl Iterator<Item = Tool> {
    (0..count).map(|n| {
        let tool = if n % 2 == 0 { Search::tool() } else { Order::tool() };
        tool.name(shop_name(n))
    })
}

pub fn shop_name(n: usize) -> String {
    let name = ["search_products", "quote_order"][n % 2];
    if n < 2 { name.into() } else { format!("{name}_{n}") }
}

/// Run-time tools that differ in name, wording and schema, so that no cache can answer for another tool.
///
/// Each takes a `limit` of at most `most` plus its position. A lower `most` breaks every one of them.
pub fn varied(count: usize, most: usize) -> impl Iterator<Item = Tool> {
    (0..count).map(move |n| {
        let (verb, noun, kind, team) = (VERBS[n % 10], NOUNS[n / 10 % 10], KINDS[n / 100 % 10], n / 1000);
        let parameters = json!({
            "type": "object",
            "properties": {
                format!("{noun}_id"): {"type": "string", "minLength": 1, "maxLength": 64, "description": format!("The {noun}'s id.")},
                "limit": {"type": "integer", "minimum": 1, "maximum": most + n, "description": "The most to touch."},
                "order": {"type": "string", "enum": ["newest", "oldest"], "description": "Which come first."},
                "labels": {"type": "array", "items": {"type": "string"}, "maxItems": 10, "description": "Labels to match."},
            },
            "required": [format!("{noun}_id")],
            "additionalProperties": false,
        });
        let description = format!("Lets you {verb} the {kind} {noun} records of team {team}, by id or by label.");
        let name = format!("{verb}_{kind}_{noun}_{team}");
        let tool = Tool::dynamic(name, description, parameters, |arguments, _| async { Ok(arguments) });
        if n % 10 < 5 { tool.read_only() } else { tool }
    })
}
