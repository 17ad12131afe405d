//! Prints what a Rust type makes of a text, so that two readings can be compared.
//!
//! A [`Trace`] shows whether a type takes a value. Only the value itself shows what that means, and most argument
//! types lack `PartialEq`.

use std::cell::LazyCell;
use std::fmt::Debug;
use std::marker::PhantomData;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::read::Reader;
use super::rules::ANYTHING;
use super::{Argument, Trace};

/// A hashed set of two keeps its order through this many more prints once in 2^32 times.
const MOST_REPRINTS: usize = 32;

/// Reads a value of one parameter's type, and prints it. It is empty if the type has neither `Debug` nor `Serialize`.
#[derive(Clone, Copy, Debug)]
pub struct Printer(Option<fn(&mut Reader<'_>) -> Option<String>>);

impl Printer {
    /// This one, unless it is empty.
    pub const fn or(self, other: Self) -> Self {
        if self.0.is_some() { self } else { other }
    }

    /// Whether the type makes the same value of each of `others` as of `text`. It is `None` for one that the type
    /// refuses or cannot print, and for all if `text` is such a one.
    pub(crate) fn compare<const N: usize>(self, text: &str, others: [&str; N]) -> [Option<bool>; N] {
        // A field that `#[serde(skip)]` fills with a new id or the time says nothing about the text. If it is the same
        // before and after the others, it was so for them too.
        let Some(before) = self.print(text) else { return [None; N] };
        let others = others.map(|other| Some((other, self.print(other)?)));
        let Some(after) = self.print(text) else { return [None; N] };
        let own = LazyCell::new(|| [split(&before), split(&after)]);
        others.map(|other| {
            let (other, printed) = other?;
            Some(printed == before || self.differ_by_chance([text, other], &own, &split(&printed)))
        })
    }

    /// Whether each of `words` is a key or a value in the print of `text`, in any of serde's `rename_all` cases.
    pub(crate) fn shows<'w>(self, text: &str, words: impl IntoIterator<Item = &'w str>) -> bool {
        let letters = |word: &str| word.replace(|letter: char| !letter.is_alphanumeric(), "").to_lowercase();
        let printed = self.print(text).unwrap_or_default();
        let shown: HashSet<String> =
            split(&printed).into_iter().flat_map(|part| part.split(':')).map(letters).collect();
        words.into_iter().all(|word| shown.contains(&letters(word)))
    }

    /// Whether the print of the second text differs from two of the first only where prints vary by themselves.
    fn differ_by_chance(self, texts: [&str; 2], [before, after]: &[Vec<&str>; 2], other: &[&str]) -> bool {
        let mut counts = HashMap::<&str, [usize; 3]>::default();
        for (print, parts) in [before, after, other].into_iter().enumerate() {
            parts.iter().for_each(|part| counts.entry(part).or_default()[print] += 1);
        }
        if counts.values().any(|[before, after, other]| before.min(after) > other) {
            return false;
        }
        // Their order may still differ. That counts in a tuple, but not in a list that comes from a hashed set.
        let is_unlike = |&at: &usize| before.get(at) == after.get(at) && before.get(at) != other.get(at);
        let mut unlike: Vec<usize> = (0..before.len().max(other.len())).filter(is_unlike).collect();
        for (text, parts) in texts.into_iter().zip([before, other]).cycle().take(MOST_REPRINTS) {
            if unlike.is_empty() {
                break;
            }
            let Some(again) = self.print(text) else { break };
            let again = split(&again);
            unlike.retain(|&at| again.get(at) == parts.get(at));
        }
        unlike.is_empty()
    }

    /// What the type makes of `text`, with no rule in between.
    fn print(self, text: &str) -> Option<String> {
        let (print, mut printed) = (self.0?, None);
        Trace::watch(|rules| {
            printed = print(&mut Reader::new(text, rules, ANYTHING, usize::MAX));
            printed.is_some()
        });
        printed
    }
}

/// The printers of `T`. The compiler takes an inherent constant where its bounds hold, and [`Unprinted`]'s otherwise.
#[derive(Debug)]
pub struct Printers<T>(PhantomData<T>);

impl<T: Argument + Debug> Printers<T> {
    /// Prints with `Debug`.
    pub const DEBUG: Printer = Printer(Some(|reader| Some(format!("{:?}", T::read(reader).ok()?))));
}

impl<T: Argument + Serialize> Printers<T> {
    /// Prints as JSON.
    pub const JSON: Printer = Printer(Some(|reader| serde_json::to_string(&T::read(reader).ok()?).ok()));
}

/// The printers that a type lacks.
pub trait Unprinted {
    /// For a type without `Debug`.
    const DEBUG: Printer = Printer(None);
    /// For a type without `Serialize`.
    const JSON: Printer = Printer(None);
}

impl<T> Unprinted for Printers<T> {}

/// The fields and items of a printed value. Those between braces are sorted, as a hashed map has no fixed order.
fn split(printed: &str) -> Vec<&str> {
    const SEPARATORS: [char; 7] = [',', '{', '}', '[', ']', '(', ')'];
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_separator = |character: char| {
        is_quoted ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        !is_quoted && SEPARATORS.contains(&character)
    };
    // For each open bracket, where its entries start in `parts`.
    let (mut parts, mut open) = (Vec::new(), Vec::<Vec<usize>>::new());
    for piece in printed.split_inclusive(is_separator) {
        parts.push(piece.trim_end_matches(SEPARATORS).trim());
        match (piece.chars().next_back(), open.last_mut()) {
            (Some('{' | '[' | '('), _) => open.push(vec![parts.len()]),
            (Some(','), Some(starts)) => starts.push(parts.len()),
            (Some('}'), Some(starts)) => {
                let mut entries: Vec<_> = starts.iter().rev().map(|&start| parts.split_off(start)).collect();
                entries.sort_unstable();
                parts.extend(entries.into_iter().flatten());
                open.pop();
            }
            _ => drop(open.pop()),
        }
    }
    parts
}
