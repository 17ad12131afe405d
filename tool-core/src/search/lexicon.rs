//! What search knows of English.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::words::{Vocabulary, stem};

/// Whether `word` is the small talk around a request.
pub(super) fn is_chatter(word: &str) -> bool {
    static CHATTER: Vocabulary = Vocabulary::new(
        "i me my mine we us our he she him his her am do does did doing don doesn didn isn aren t ll d m re ve
         could would should shall may might must please thanks thank hi hello hey how why where who whats there
         here any some anything something somewhere anyone just really very also too but not no had being need
         want wanna like know tell give help let got get looking wondering good nice great ok okay maybe much
         many up out now right able kindly tool plugin",
    );
    CHATTER.has(word)
}

/// The stems that a tool may use for what a person calls `term`, if it is an everyday word.
pub(super) fn synonyms(term: &str) -> Option<&'static [String]> {
    static TABLE: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
        let mut table = HashMap::<String, Vec<String>>::default();
        let lines = include_str!("synonyms.txt").lines().filter(|line| !line.starts_with('#'));
        for (topic, hints) in lines.filter_map(|line| line.split_once(':')) {
            let topic: Vec<String> = topic.split_whitespace().map(stem).collect();
            for term in hints.split_whitespace().map(stem).chain(topic.iter().cloned()) {
                let others = topic.iter().filter(|other| **other != term).cloned();
                table.entry(term.clone()).or_default().extend(others);
            }
        }
        table
    });
    TABLE.get(term).map(Vec::as_slice)
}
