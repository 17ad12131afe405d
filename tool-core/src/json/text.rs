//! Small helpers for the text that goes into messages.

use std::borrow::Cow;
use std::error::Error;
use std::fmt::Display;

/// The most characters of a caller's input that a message repeats.
pub const ECHO: usize = 80;

/// The first `limit` characters of `text`, with an ellipsis if more followed.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// `text`, clipped, as a JSON string.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(clip(text, ECHO)).to_string()
}

/// `requirement`, then the start of the JSON text that came.
pub(crate) fn but_got(requirement: &str, written: &str) -> String {
    format!("{requirement}, got {}", clip(written, ECHO))
}

/// Joins as a sentence does: "a, b or c". A long list ends in a count.
pub fn listed(items: impl IntoIterator<Item: Display>, conjunction: &str) -> String {
    const SHOWN: usize = 30;
    let (mut shown, mut more) = (Vec::new(), 0);
    for item in items {
        if shown.len() < SHOWN {
            shown.push(item.to_string());
        } else {
            more += 1;
        }
    }
    joined(shown, more, conjunction)
}

fn joined(mut shown: Vec<String>, more: usize, conjunction: &str) -> String {
    if more > 0 {
        shown.push(format!("{more} more"));
    }
    match shown.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

/// "1 item", "2 items".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The names that `wanted` may be a misspelling or a decorated form of, likeliest first.
pub fn nearest<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    nearest_of(wanted, &mut names.into_iter())
}

/// It is not generic, so that it is compiled once.
fn nearest_of<'a>(wanted: &str, names: &mut dyn Iterator<Item = &'a str>) -> Vec<&'a str> {
    fn letters(name: &str) -> String {
        name.chars().take(2 * ECHO).filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    }
    const NEAR: f64 = 0.6;
    let wanted = letters(wanted);
    let bucket = |c: char| c as usize % 128;
    let (wanted_length, mut wanted_counts) = (wanted.chars().count(), [0_i16; 128]);
    wanted.chars().for_each(|c| wanted_counts[bucket(c)] += 1);
    let contains = |whole: &str, part: &str| part.len() >= 3 && whole.contains(part);
    let mut near: Vec<(f64, &str)> = names
        .filter_map(|name| {
            let known = letters(name);
            let length = known.chars().count();
            let longest = length.max(wanted_length) as f64;
            if contains(&wanted, &known) || contains(&known, &wanted) {
                return Some((length.min(wanted_length) as f64 / longest, name));
            }
            // Edit distance takes quadratic time, and names that share too few letters cannot be near.
            let mut unmatched = wanted_counts;
            let shared = known.chars().filter(|c| {
                unmatched[bucket(*c)] -= 1;
                unmatched[bucket(*c)] >= 0
            });
            if (shared.count() as f64) < (NEAR * longest).floor() {
                return None;
            }
            let likeness = strsim::normalized_damerau_levenshtein(&wanted, &known);
            (likeness >= NEAR).then_some((likeness, name))
        })
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().map(|(_, name)| name).collect()
}

/// `text` with every character escaped that could move a cursor, start a line, or hide or reorder text.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        // `escape_debug` knows which characters do not print. It also escapes combining marks, except
        // after a letter, and those are ordinary text in many scripts.
        let prints = c.is_ascii_graphic() || String::from_iter(['a', c]).escape_debug().eq(['a', c]);
        match c {
            _ if prints => safe.push(c),
            '\n' | '\r' | '\t' => safe.extend(c.escape_default()),
            _ => safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    safe
}

/// Someone else's `text` between backticks, where it stays text in a terminal and in Markdown.
pub fn code(text: &str) -> String {
    format!("`{}`", if text.is_empty() { " ".to_owned() } else { printable(text).replace('`', "'") })
}

/// A rough count of tokens: a quarter of the bytes.
pub fn estimated_tokens(text: &str) -> usize {
    text.len().div_ceil(4)
}

/// The text of `error` and of each of its causes.
pub fn chain(error: &dyn Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
