//! The inverted index, with each term's BM25F score for each tool worked out in advance.

use foldhash::HashMap;

use super::{fields, lexicon, terms, words};
use crate::Definition;

/// BM25's `k1`: how long repeats of a term keep adding to its score.
const K1: f32 = 2.0;
/// BM25's `b`: how far a long field dilutes its terms.
const B: f32 = 0.75;

/// How rare a term is that is in `holders` of the `tools`.
pub(super) fn idf(holders: usize, tools: usize) -> f32 {
    ((tools.saturating_sub(holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p()
}

/// The number of a stem.
pub(super) type Term = usize;

/// The positions of the tools that have a term, in order, each with its score.
#[derive(Default)]
pub(super) struct Postings(pub(super) Vec<(usize, f32)>);

impl Postings {
    fn add(&mut self, tool: usize, frequency: f32) {
        match self.0.last_mut() {
            Some((last, sum)) if *last == tool => *sum += frequency,
            _ => self.0.push((tool, frequency)),
        }
    }

    /// Turns frequencies into scores, for a term that is in `holders` of the `tools`.
    fn score(&mut self, holders: usize, tools: usize) {
        let idf = idf(holders, tools);
        for (_, value) in &mut self.0 {
            *value *= idf * (K1 + 1.0) / (*value + K1);
        }
    }
}

#[derive(Default)]
pub(crate) struct Index {
    pub(super) names: HashMap<String, usize>,
    pub(super) terms: HashMap<String, Term>,
    /// By term.
    pub(super) postings: Vec<Postings>,
    /// Neighbouring terms.
    pub(super) pairs: HashMap<(Term, Term), Postings>,
    /// By the stem of a piece of a glued name.
    pub(super) pieces: HashMap<String, Postings>,
    /// The terms that begin with a prefix.
    pub(super) longer: HashMap<String, Vec<Term>>,
    /// By each of a word's [deletions](terms::deletions), the word's term. Typos are found through it.
    pub(super) deletions: HashMap<String, Vec<Term>>,
}

impl Index {
    pub(crate) fn new<'a>(tools: impl IntoIterator<Item = &'a Definition>) -> Self {
        let tools: Vec<&Definition> = tools.into_iter().collect();
        let mut index = Self::default();
        index.add_fields(&tools);
        for (position, tool) in tools.iter().enumerate() {
            index.names.entry(tool.name().to_owned()).or_insert(position);
            index.add_pieces(position, tool.name());
        }
        for (stem, postings) in &mut index.pieces {
            // A common word does not become rare by being glued to another.
            let whole = index.terms.get(stem).map_or(0, |term| index.postings[*term].0.len());
            postings.score(postings.0.len().max(whole), tools.len());
        }
        for postings in index.postings.iter_mut().chain(index.pairs.values_mut()) {
            postings.score(postings.0.len(), tools.len());
        }
        index
    }

    fn add_fields(&mut self, tools: &[&Definition]) {
        let mut seen = HashMap::default();
        let mut read = |text: &str| -> Vec<Term> {
            let words = terms::split(text).into_iter().filter(|word| !words::is_stop_word(word));
            words.map(|word| *seen.entry(word).or_insert_with_key(|word| self.add_word(word))).collect()
        };
        let tools: Vec<[(f32, Vec<Vec<Term>>); fields::COUNT]> = tools
            .iter()
            .map(|tool| {
                fields::of(tool).map(|field| (field.weight, field.texts.into_iter().map(&mut read).collect()))
            })
            .collect();

        let length = |texts: &[Vec<Term>]| texts.iter().map(Vec::len).sum::<usize>();
        // Only among the tools that have the field, or a rare field would always seem long.
        let averages: [f32; fields::COUNT] = std::array::from_fn(|field| {
            let lengths = tools.iter().map(|tool| length(&tool[field].1)).filter(|length| *length > 0);
            lengths.clone().sum::<usize>().max(1) as f32 / lengths.count().max(1) as f32
        });
        for (position, tool) in tools.iter().enumerate() {
            for ((weight, texts), average) in tool.iter().zip(averages) {
                let frequency = weight / (1.0 - B + B * length(texts) as f32 / average);
                for term in texts.iter().flatten() {
                    self.postings[*term].add(position, frequency);
                }
                for pair in texts.iter().flat_map(|text| text.windows(2)) {
                    self.pairs.entry((pair[0], pair[1])).or_default().add(position, frequency);
                }
            }
        }
    }

    fn add_word(&mut self, word: &str) -> Term {
        let term = *self.terms.entry(words::stem(word)).or_insert_with_key(|stem| {
            let term = self.postings.len();
            self.postings.push(Postings::default());
            for prefix in terms::prefixes(stem) {
                self.longer.entry(prefix.to_owned()).or_default().push(term);
            }
            term
        });
        for deletion in terms::deletions(word) {
            self.deletions.entry(deletion).or_default().push(term);
        }
        term
    }

    fn add_pieces(&mut self, position: usize, name: &str) {
        for word in terms::split(name) {
            let whole = words::stem(&word);
            // An everyday word is not glued: `translate` has nothing to do with being late.
            if lexicon::synonyms(&whole).is_some() {
                continue;
            }
            for stem in terms::pieces(&word).map(words::stem).filter(|stem| *stem != whole) {
                let postings = self.pieces.entry(stem).or_default();
                // Several pieces of one word share a stem.
                if postings.0.last().is_none_or(|(last, _)| *last != position) {
                    postings.add(position, fields::NAME);
                }
            }
        }
    }
}
