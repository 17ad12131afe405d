//! From names and prose to words that can be compared.

use std::sync::OnceLock;

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};

/// The words of prose or of a name in snake, kebab or camel case, in lower case.
///
/// `getHTTPStatus2` gives `get`, `http`, `status` and `2`. Chinese and Japanese have no spaces to split at,
/// so each of their characters is a word.
pub(crate) fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric() && !is_accent(c)) {
        let letters: Vec<char> = run.chars().collect();
        let mut start = 0;
        for end in 1..=letters.len() {
            if end == letters.len() || starts_word(letters[end - 1], &letters[end..]) {
                words.push(String::from_iter(&letters[start..end]).to_lowercase());
                start = end;
            }
        }
    }
    words
}

fn starts_word(before: char, rest: &[char]) -> bool {
    let first = rest[0];
    let is_lower = |index: usize| rest.get(index).is_some_and(|c| c.is_lowercase());
    // The `s` of `URLs` is a plural, and starts no word.
    let ends_acronym = is_lower(1) && (rest[1] != 's' || is_lower(2));
    is_unspaced(before)
        || is_unspaced(first)
        || before.is_numeric() != first.is_numeric()
        || (first.is_uppercase() && (!before.is_uppercase() || ends_acronym))
}

pub(crate) fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}')
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// Whether a lower-case `word` is only grammar.
pub(crate) fn is_stop_word(word: &str) -> bool {
    static STOP: Vocabulary = Vocabulary::new(
        "a about an and are as at be been by can for from has have if in into is it its of on or s so that the
         their them then these they this those to was were what when which will with you your",
    );
    STOP.has(word)
}

/// The English stem of a lower-case `word`, so that "searches" meets "searching".
pub(crate) fn stem(word: &str) -> String {
    // The stemmer copies the word at each step, and no real word is this long.
    if word.len() > 64 {
        word.to_owned()
    } else {
        Stemmer::create(Algorithm::English).stem(word).into_owned()
    }
}

/// A fixed set of lower-case words, written with spaces between them.
pub(crate) struct Vocabulary {
    text: &'static str,
    set: OnceLock<HashSet<&'static str>>,
}

impl Vocabulary {
    pub(crate) const fn new(text: &'static str) -> Self {
        Self { text, set: OnceLock::new() }
    }

    pub(crate) fn has(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.text.split_whitespace().collect()).contains(word)
    }

    #[cfg(feature = "review")]
    pub(crate) fn has_any(&self, words: &[String]) -> bool {
        words.iter().any(|word| self.has(word))
    }
}
