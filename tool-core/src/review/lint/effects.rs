//! Rules on what a call can do to the world.
//!
//! A tool made with this crate is held to what it declares. Anyone else's cannot declare guards, and its
//! silence on effects means nothing, so it is judged by its name.

use super::subject::{Field, Subject, shown};
use super::verbs::{self, Kind};
use crate::search::words::{Vocabulary, is_stop_word};

/// Whether the definition is in this crate's own form, where guards can be stated.
fn can_state_guards(tool: &Subject<'_>) -> bool {
    let options = tool.options();
    let states_some = !options.scopes.is_empty() || !options.tags.is_empty() || options.may_ask();
    tool.is_own() || (states_some && !tool.definition.is_imported())
}

/// Whether the words say that it only reads, as in `order_search` or "Gets the status of an order".
fn seems_to_read(tool: &Subject<'_>) -> bool {
    let last = tool.name.last().and_then(|word| verbs::plain(word)).filter(|verb| verb.meaning == "search");
    [tool.verb(), last, tool.summary_verb()].iter().flatten().any(|verb| verb.kind == Kind::Reads)
}

pub(super) fn unkeyed_write(tool: &Subject<'_>) -> Option<String> {
    let options = tool.options();
    let keyed = options.idempotency_key.is_some() || tool.arguments.iter().any(is_key);
    if options.is_repeatable() || options.ends_turn || keyed {
        return None;
    }
    if !seems_to_read(tool) && duplicates(tool) {
        Some(
            "a repeated call may do its work twice: it is not declared idempotent and takes no key"
                .to_owned(),
        )
    } else {
        can_state_guards(tool).then(|| {
            "it counts as a write, since it is not `read_only`, and is neither idempotent nor keyed"
                .to_owned()
        })
    }
}

fn is_key(field: &Field<'_>) -> bool {
    let name = field.words.concat();
    ["idempoten", "dedup"].iter().any(|part| name.contains(part))
        || ["requestid", "requesttoken", "clienttoken", "nonce"].iter().any(|end| name.ends_with(end))
        || field.description().to_lowercase().contains("idempoten")
}

/// Whether the name says that each call makes one more of something that lasts.
fn duplicates(tool: &Subject<'_>) -> bool {
    static RECORDS: Vocabulary = Vocabulary::new(
        "account appointment booking charge comment contact customer email event invoice issue message note order
         page payment post record refund reply reservation row subscription task ticket transaction user",
    );
    let Some(verb) = tool.verb() else { return false };
    let declared_write = tool.options().destructive || tool.options().additive;
    let overwrites = tool.name.windows(2).any(|pair| pair == ["or", "update"] || pair == ["or", "replace"]);
    match verb.kind {
        // `book_flight`, and not `book_summary` or `heat_transfer`.
        Kind::Commits => {
            declared_write || verb.meaning == "send" || tool.summary_verb().is_some_and(|verb| verb.writes())
        }
        Kind::Makes => {
            let lasts = RECORDS.has_any(&tool.name) || tool.summary_words.iter().any(|word| word == "new");
            (declared_write || lasts) && !overwrites && !exists_once(tool)
        }
        _ => false,
    }
}

/// Whether what the tool makes can exist only once, so that a repeat is refused or changes nothing.
fn exists_once(tool: &Subject<'_>) -> bool {
    static UNIQUE: Vocabulary = Vocabulary::new(
        "assignee branch bucket collection database directory favorite file folder index label labels like member
         namespace reaction repo repository star table tag tags",
    );
    let mut from_verb = tool.name.iter().map(String::as_str).skip_while(|word| verbs::plain(word).is_none());
    let verb = from_verb.next();
    let object: Vec<&str> = from_verb.take_while(|word| !is_stop_word(word)).collect();
    // `add_sub_task(sub_task_id)` links a task that is there already.
    let id = format!("{}id", object.concat());
    object.last().is_some_and(|noun| UNIQUE.has(noun))
        || (verb == Some("add") && tool.arguments.iter().any(|field| field.words.concat() == id))
        || (verb == Some("submit") && matches!(object.first(), Some(&("draft" | "pending"))))
}

pub(super) fn unconfirmed_destructive(tool: &Subject<'_>) -> Option<String> {
    static STORES: Vocabulary = Vocabulary::new("collection database db index schema table");
    let options = tool.options();
    if options.may_ask() || options.read_only {
        return None;
    }
    if options.destructive {
        // In MCP the hint is all that a server can say: asking is the client's job.
        return can_state_guards(tool).then(|| "it is destructive, and runs without approval".to_owned());
    }
    let drops =
        tool.name.windows(2).any(|pair| matches!(&*pair[0], "drop" | "truncate") && STORES.has(&pair[1]));
    let deletes = tool.verb().is_some_and(|verb| verb.kind == Kind::Destroys) && !seems_to_read(tool);
    let what = if drops || deletes {
        "its name says that it deletes".to_owned()
    } else {
        let (selector, operations) = tool.operations()?;
        operations.iter().flatten().find(|verb| verb.kind == Kind::Destroys)?;
        format!("a value of {} deletes", shown(selector.name))
    };
    Some(format!("{what}, but it is not declared destructive and asks for no approval"))
}
