//! Reads a question: its words, and how much each says about the tool that is wanted.

use super::{lexicon, terms, words};

const CHATTER: f32 = 0.2;
// Numbers and quoted text are more often a call's arguments than its subject.
const NUMBER: f32 = 0.3;
const QUOTED: f32 = 0.5;

pub(super) struct Word {
    pub(super) text: String,
    pub(super) stem: String,
    /// Zero for a stop word.
    pub(super) weight: f32,
    /// Whether words that resemble it count too.
    pub(super) is_topic: bool,
}

pub(super) fn read(query: &str) -> Vec<Word> {
    let mut found = Vec::new();
    for (passage, weight) in passages(query) {
        found.extend(terms::split(passage).into_iter().map(|text| {
            let (weight, is_topic) = if words::is_stop_word(&text) {
                (0.0, false)
            } else if lexicon::is_chatter(&text) {
                (CHATTER, false)
            } else if text.chars().all(char::is_numeric) {
                (NUMBER, false)
            } else {
                (weight, true)
            };
            Word { stem: words::stem(&text), text, weight, is_topic }
        }));
    }
    found
}

/// `query` cut at its quotation marks, with the weight of each part.
fn passages(query: &str) -> Vec<(&str, f32)> {
    let mut passages = Vec::new();
    let (mut start, mut closer) = (0, None);
    for (at, c) in query.char_indices() {
        // A mark inside a word is an apostrophe.
        if closer == Some(c) && !query[at + c.len_utf8()..].starts_with(char::is_alphanumeric) {
            passages.push((&query[start..at], QUOTED));
            (start, closer) = (at, None);
        } else if closer.is_none()
            && let Some(mark) = closing_mark(c)
            && !query[..at].ends_with(char::is_alphanumeric)
        {
            passages.push((&query[start..at], 1.0));
            (start, closer) = (at, Some(mark));
        }
    }
    passages.push((&query[start..], 1.0));
    passages
}

fn closing_mark(opening: char) -> Option<char> {
    match opening {
        '"' | '\'' => Some(opening),
        '“' => Some('”'),
        '‘' => Some('’'),
        _ => None,
    }
}
