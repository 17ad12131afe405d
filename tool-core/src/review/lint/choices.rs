//! Finds allowed values that are listed in prose, where nothing checks them.

use super::secrets::redact;
use super::subject::{Field, Subject, shown};
use crate::json::text::listed;
use crate::search::words::Vocabulary;

pub(super) fn enum_in_prose(tool: &Subject<'_>) -> Option<String> {
    let root = tool.definition.parameters();
    let lists = tool.properties().into_iter().filter_map(|property| {
        let (name, schema) = (property.name, property.schema);
        let field = Field::new(name, schema, root);
        let items = field.forms.iter().find_map(|form| form.get("items"));
        if !items.map_or(field.is_free_text(), |items| Field::new(name, items, root).is_free_text()) {
            return None;
        }
        let description = redact(field.description());
        let values = listed(values(&field, &description)?.into_iter().map(shown), "or");
        Some(format!("{} takes any string, but its description allows only {values}", property.shown()))
    });
    Some(lists.take(10).collect::<Vec<_>>().join("; ")).filter(|message| !message.is_empty())
}

fn values<'a>(field: &Field<'_>, description: &'a str) -> Option<Vec<&'a str>> {
    static CHOICES: Vocabulary = Vocabulary::new(
        "action category direction format kind level method mode operation order priority role severity sort
         state status type unit units visibility",
    );
    let open_ended = pattern!(
        r"(?i-u)\b(?:e\.?g\b|etc\b|examples?\b|for instance|such as|like\b|includ|z\. ?b\.|usw\b|any other|or other",
        r"|and so on|comma[ -]separated|custom\b)|\.\.\.",
    );
    if open_ended.is_match(description) {
        return None;
    }
    let cue = pattern!(
        r"(?i-u)(\b(?:one of(?: the following)?|choose (?:from|between)|(?:values|options|choices|werte)(?: are| sind|:)",
        r"|(?:allowed|valid|possible|supported|accepted|available) [a-z]+(?: are|:)):?)",
        r"|\b(?:(?:can|must|should|could) be(?: either)?|either):?|[:(]|, ",
    );
    let is_choice = field.words.last().is_some_and(|word| CHOICES.has(word));
    // A list comes early or not at all, and the bound keeps a long text from being read once for each comma.
    cue.captures_iter(description).take(12).find_map(|found| {
        let (cue, announced) = (found.get(0)?, found.get(1).is_some());
        let rest = &description[cue.end()..];
        if announced && let Some(values) = bullets(rest) {
            return Some(values);
        }
        let list = pattern!(r"[.;](?:\s|$)|[()\n]").split(rest.trim_start()).next()?;
        let separator = pattern!(r"\s*(?:,\s*(?:(?:or|and|oder|und) )?|\|| (?:or|and|oder|und) )\s*");
        let items: Vec<&str> = separator.split(list.trim()).collect();
        let values: Vec<&str> = items.iter().map(|item| value(item)).collect::<Option<_>>()?;
        let all_quoted = items.iter().all(|item| item.starts_with(QUOTES));
        let has_or = list.contains(" or ") || list.contains(" oder ") || list.contains('|');
        // "(username or email)" names kinds of value, so bare words need more evidence than quoted ones.
        let is_closed = match cue.as_str() {
            ", " => all_quoted && has_or && !description[..cue.start()].contains(QUOTES),
            _ => announced || all_quoted || is_choice || (has_or && values.len() >= 3 && cue.as_str() == ":"),
        };
        (values.len() >= 2 && is_closed).then_some(values)
    })
}

const QUOTES: [char; 3] = ['\'', '"', '`'];

/// `item` if it is one word or a short quotation, and not a template such as `YYYY-MM-DD`.
fn value(item: &str) -> Option<&str> {
    let is_value = pattern!(r#"^(?:[\w+-]+|['"`][\w +./-]+['"`])$"#).is_match(item);
    (is_value && item.len() <= 40 && !item.to_lowercase().contains("yyyy")).then(|| item.trim_matches(QUOTES))
}

/// The values of a list with one "- value: meaning" on each line.
fn bullets(text: &str) -> Option<Vec<&str>> {
    let bullet = pattern!(r#"^\s*[-*] +['"`]?([\w-]+)['"`]?(?::| - | \(|\s*$)"#);
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let values: Vec<&str> = lines.map_while(|line| Some(bullet.captures(line)?.get(1)?.as_str())).collect();
    (values.len() >= 2).then_some(values)
}
