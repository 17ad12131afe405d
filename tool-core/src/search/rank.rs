//! Scores the tools that a query touches, and picks the best.

use foldhash::{HashMap, HashSet};

use super::index::{Index, Postings};
use super::query::{self, Word};
use super::{lexicon, terms, words};

// What each kind of match is worth, beside 1 for the word itself.
const PIECE: f32 = 0.8;
const SYNONYM: f32 = 0.6;
const TYPO: f32 = 0.6;
const PREFIX: f32 = 0.4;
const PAIR: f32 = 0.35;

/// By tool. Each sum is made in the query's order, so the map's own order cannot change it.
type Scores = HashMap<usize, f32>;

impl Index {
    /// The positions of the `k` best tools among those that `keep` accepts, best first.
    pub(crate) fn search(&self, query: &str, k: usize, keep: impl Fn(usize) -> bool) -> Vec<usize> {
        let scores = self.scores(query);
        let mut found: Vec<(usize, f32)> = scores.into_iter().filter(|(tool, _)| keep(*tool)).collect();
        let best_first = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if k < found.len() {
            found.select_nth_unstable_by(k, best_first);
            found.truncate(k);
        }
        found.sort_unstable_by(best_first);
        found.into_iter().map(|(tool, _)| tool).collect()
    }

    /// The score of each tool that `query` touches. It is infinite for a tool whose name is the whole query.
    pub(super) fn scores(&self, query: &str) -> Scores {
        let words = query::read(query);
        let mut scores = Scores::default();
        self.score_words(&words, &mut scores);
        self.score_neighbours(&words, &mut scores);
        if let Some(named) = self.names.get(query.trim()) {
            scores.insert(*named, f32::INFINITY);
        }
        scores
    }

    fn score_words(&self, words: &[Word], scores: &mut Scores) {
        // A repeated word counts once, where it weighs most.
        let mut heaviest = HashMap::<&str, f32>::default();
        for word in words {
            let weight = heaviest.entry(&word.stem).or_default();
            *weight = weight.max(word.weight);
        }
        for word in words.iter().filter(|word| word.weight > 0.0) {
            if heaviest.get(&*word.stem) != Some(&word.weight) {
                continue;
            }
            heaviest.remove(&*word.stem);
            let mut best = Scores::default();
            for (postings, worth) in self.matches(word) {
                for (tool, score) in &postings.0 {
                    let best = best.entry(*tool).or_default();
                    *best = best.max(score * worth);
                }
            }
            add(scores, best, word.weight);
        }
    }

    /// Everything that `word` may stand for, with its worth.
    fn matches(&self, word: &Word) -> Vec<(&Postings, f32)> {
        let mut matches = Vec::new();
        let mut offer =
            |postings: Option<_>, worth| matches.extend(postings.map(|postings| (postings, worth)));
        let exact = self.whole(&word.stem);
        offer(exact, 1.0);
        if !word.is_topic {
            return matches;
        }
        offer(self.pieces.get(&word.stem), PIECE);
        let synonyms = lexicon::synonyms(&word.stem);
        for synonym in synonyms.into_iter().flatten() {
            offer(self.whole(synonym), SYNONYM);
            offer(self.pieces.get(synonym), SYNONYM * PIECE);
        }
        for prefix in terms::prefixes(&word.stem) {
            offer(self.whole(prefix), PREFIX);
        }
        for term in self.longer.get(&word.stem).into_iter().flatten() {
            offer(self.postings.get(*term), PREFIX);
        }
        if exact.is_none() && synonyms.is_none() {
            for term in
                terms::deletions(&word.text).iter().filter_map(|key| self.deletions.get(key)).flatten()
            {
                offer(self.postings.get(*term), TYPO);
            }
        }
        matches
    }

    /// Credits two words that a tool has side by side too, or writes as one: "time zone" and `timezone`.
    fn score_neighbours(&self, words: &[Word], scores: &mut Scores) {
        let terms: Vec<_> = words
            .iter()
            .filter(|word| word.weight > 0.0)
            .map(|word| self.terms.get(&word.stem).copied())
            .collect();
        let mut seen = HashSet::default();
        for pair in terms.windows(2).filter_map(|pair| pair[0].zip(pair[1])) {
            if let Some(postings) = self.pairs.get(&pair)
                && seen.insert(pair)
            {
                add(scores, postings.0.iter().copied(), PAIR);
            }
        }

        let mut seen: HashSet<_> = terms.into_iter().flatten().collect();
        // One letter is what is left of "it's" or "I'd", and two numbers do not make a third.
        let joinable = |pair: &&[Word]| pair[1].text.len() > 1 && !pair[1].text.starts_with(char::is_numeric);
        for pair in words.windows(2).filter(joinable) {
            if let Some(term) = self.terms.get(&words::stem(&format!("{}{}", pair[0].text, pair[1].text)))
                && seen.insert(*term)
            {
                add(scores, self.postings[*term].0.iter().copied(), 1.0);
            }
        }
    }

    fn whole(&self, stem: &str) -> Option<&Postings> {
        self.terms.get(stem).map(|term| &self.postings[*term])
    }
}

fn add(scores: &mut Scores, more: impl IntoIterator<Item = (usize, f32)>, weight: f32) {
    for (tool, score) in more {
        *scores.entry(tool).or_default() += score * weight;
    }
}
