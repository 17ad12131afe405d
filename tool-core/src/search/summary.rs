//! The start of a tool's description, where the whole would be too long.

use crate::Definition;
use crate::json::text::{clip, printable};

/// The first sentence of a tool's description, on one line and safe to print.
pub(crate) fn summary(tool: &Definition) -> String {
    // The descriptions of dynamic tools may be wrapped.
    let words: Vec<&str> = first_sentence(tool.description()).split_whitespace().collect();
    printable(&clip(&words.join(" "), 200))
}

/// `text` up to the end of its first sentence or paragraph.
pub(crate) fn first_sentence(text: &str) -> &str {
    let text = text.trim();
    let mut rest = text;
    while let Some(length) = rest.find(char::is_whitespace) {
        let (word, after) = rest.split_at(length);
        rest = after.trim_start();
        let gap = &after[..after.len() - rest.len()];
        let ends_paragraph = gap.matches('\n').count() > 1;
        let is_abbreviation = matches!(word.trim_start_matches('('), "e.g." | "i.e." | "vs." | "U.S.");
        let ends_sentence =
            word.ends_with(['.', '!', '?']) && !is_abbreviation && rest.starts_with(char::is_uppercase);
        if ends_paragraph || ends_sentence {
            return &text[..text.len() - after.len()];
        }
    }
    text
}
