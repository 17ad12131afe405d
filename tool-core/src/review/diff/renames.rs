//! Guesses which added tool is a removed one under a new name.

use std::collections::{HashMap, HashSet};

use crate::Definition;
use crate::schema;
use crate::search::words;

/// The share of their words that two tools must have in common.
const ALIKE: f64 = 0.6;
/// Beyond this many pairs, only equal names and descriptions are looked for.
const MOST_PAIRS: usize = 250_000;

/// The successor of each removed tool that has one, by its old name. No tool succeeds two.
pub(super) fn guess<'a>(
    mut removed: Vec<&'a Definition>,
    mut added: Vec<&'a Definition>,
) -> HashMap<&'a str, &'a Definition> {
    let mut successors = HashMap::new();
    let keys: [fn(&Definition) -> String; 2] = [letters_of_name, |tool| tool.description().to_owned()];
    for key in keys {
        let mut by_key: HashMap<String, Vec<&Definition>> = HashMap::new();
        for tool in added.iter().rev() {
            by_key.entry(key(tool)).or_default().push(tool);
        }
        by_key.remove("");
        for tool in &removed {
            successors.extend(by_key.get_mut(&key(tool)).and_then(Vec::pop).map(|next| (tool.name(), next)));
        }
        let taken: HashSet<&str> = successors.values().map(|tool| tool.name()).collect();
        removed.retain(|tool| !successors.contains_key(tool.name()));
        added.retain(|tool| !taken.contains(tool.name()));
    }
    if removed.len() * added.len() <= MOST_PAIRS {
        let mut taken = HashSet::new();
        for (before, after) in alike(&removed, &added) {
            if !successors.contains_key(before.name()) && taken.insert(after.name()) {
                successors.insert(before.name(), after);
            }
        }
    }
    successors
}

/// What `getTinyImage` and `get-tiny-image` share.
fn letters_of_name(tool: &Definition) -> String {
    tool.name().chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The pairs that use mostly the same words, the most alike first.
fn alike<'a>(removed: &[&'a Definition], added: &[&'a Definition]) -> Vec<(&'a Definition, &'a Definition)> {
    let added: Vec<_> = added.iter().map(|tool| (*tool, words_of(tool))).collect();
    let mut pairs = Vec::new();
    for before in removed {
        let own = words_of(before);
        for (after, theirs) in &added {
            let shared = own.intersection(theirs).count();
            let likeness = shared as f64 / (own.len() + theirs.len() - shared) as f64;
            if likeness >= ALIKE {
                pairs.push((likeness, *before, *after));
            }
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs.into_iter().map(|(_, before, after)| (before, after)).collect()
}

fn words_of(tool: &Definition) -> HashSet<String> {
    let arguments = schema::properties(tool.parameters()).map(|(name, _)| name.as_str());
    let all = [tool.name(), tool.description()].into_iter().chain(arguments).flat_map(words::split);
    all.filter(|word| !words::is_stop_word(word)).map(|word| words::stem(&word)).collect()
}
