//! The words that search compares, and the other shapes that a word may take.

use super::words;

/// Longer runs of letters are data. Their pieces would also cost more than linear time.
const LONGEST_WORD: usize = 40;
const LONGEST_PIECE: usize = 14;

/// The words of `text`, without accents, which people often do not type.
pub(super) fn split(text: &str) -> Vec<String> {
    let mut words = words::split(text);
    for word in words.iter_mut().filter(|word| !word.is_ascii()) {
        *word = word.replace('ß', "ss").chars().filter(|c| !words::is_accent(*c)).map(unaccented).collect();
    }
    words.retain(|word| !word.is_empty());
    words
}

fn unaccented(c: char) -> char {
    match c {
        'à'..='å' | 'ā' | 'ă' | 'ą' => 'a',
        'ç' | 'ć' | 'č' => 'c',
        'ď' | 'đ' => 'd',
        'è'..='ë' | 'ē' | 'ė' | 'ę' | 'ě' => 'e',
        'ğ' => 'g',
        'ì'..='ï' | 'ī' | 'ı' => 'i',
        'ł' => 'l',
        'ñ' | 'ń' | 'ň' => 'n',
        'ò'..='ö' | 'ø' | 'ō' | 'ő' => 'o',
        'ř' => 'r',
        'ś' | 'ş' | 'š' | 'ș' => 's',
        'ţ' | 'ť' | 'ț' => 't',
        'ù'..='ü' | 'ū' | 'ů' | 'ű' => 'u',
        'ý' | 'ÿ' => 'y',
        'ź' | 'ż' | 'ž' => 'z',
        'ё' => 'е',
        other => other,
    }
}

fn is_word(word: &str) -> bool {
    word.chars().count() <= LONGEST_WORD && word.chars().all(char::is_alphabetic)
}

/// The words that may be glued together in `word`, such as `quality` in `airqualityforecast`.
pub(super) fn pieces(word: &str) -> impl Iterator<Item = &str> {
    let length = if word.is_ascii() && is_word(word) { word.len() } else { 0 };
    let spans = (0..length)
        .flat_map(move |start| (start + 3..=length.min(start + LONGEST_PIECE)).map(move |end| start..end));
    // Three letters turn up inside a word by chance, and one letter before a piece is no word.
    spans
        .filter(move |span| span.start != 1 && (span.len() > 3 || span.start == 0 || span.end == length))
        .map(|span| &word[span])
}

/// The beginnings of `stem` that are long enough to mean something.
pub(super) fn prefixes(stem: &str) -> impl Iterator<Item = &str> {
    // A Korean character is a whole syllable.
    let shortest = if stem.starts_with(|c| matches!(c, '가'..='힣')) { 2 } else { 4 };
    let stem = if is_word(stem) { stem } else { "" };
    stem.char_indices().skip(shortest).map(|(end, _)| &stem[..end])
}

/// `word`, whole and less each letter but the first. Two words one typo apart have one of these in common.
pub(super) fn deletions(word: &str) -> Vec<String> {
    if !is_word(word) || word.chars().count() < 5 {
        return Vec::new();
    }
    let shortened =
        word.char_indices().skip(1).map(|(at, c)| [&word[..at], &word[at + c.len_utf8()..]].concat());
    shortened.chain([word.to_owned()]).collect()
}
