//! Rules on whether a model can tell the tools apart.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::subject::{Subject, shown};
use super::verbs::{self, Verb};
use crate::search::words;

const MAX_TOOLS: usize = 20;
/// How many earlier tools one is compared with for each index. This keeps the time linear.
const CANDIDATES: usize = 32;
/// The share of their terms that two tools must have in common.
const LIKENESS: f64 = 0.6;

pub(super) fn too_many(tools: &[Subject<'_>]) -> Option<String> {
    (tools.len() > MAX_TOOLS).then(|| {
        format!("{} tools are on offer, and models choose less well among over {MAX_TOOLS}", tools.len())
    })
}

/// What a tool is about, in stems, with synonymous verbs made one.
struct Meaning<'a> {
    tool: &'a Subject<'a>,
    /// The name's terms, sorted unless their order matters.
    name: Vec<String>,
    /// The name's terms without its verb.
    objects: Vec<String>,
    /// The whole description's terms, in order.
    description: Vec<String>,
    /// The terms of the name and the first sentence.
    terms: BTreeSet<String>,
    /// What could be the names of other tools in the description.
    mentions: HashSet<&'a str>,
}

fn terms(words: &[String]) -> Vec<String> {
    let term = |word: &String| words::stem(verbs::inflected(word).map_or(word, |verb| verb.meaning));
    words.iter().filter(|word| !words::is_stop_word(word)).map(term).collect()
}

impl<'a> Meaning<'a> {
    fn new(tool: &'a Subject<'a>) -> Self {
        let description = tool.definition.description();
        let mut name = terms(&tool.name);
        let verb = tool.verb().map(|verb| words::stem(verb.meaning));
        let objects = name.iter().filter(|term| Some(*term) != verb.as_ref()).cloned().collect();
        if !has_direction(tool) {
            name.sort();
        }
        Self {
            tool,
            terms: name.iter().cloned().chain(terms(&tool.summary_words)).collect(),
            name,
            objects,
            description: terms(&words::split(description)),
            mentions: description.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect(),
        }
    }

    fn refers_to(&self, other: &Self) -> bool {
        other.tool.name.len() > 1 && self.mentions.contains(other.tool.definition.name())
    }

    /// Why a model would confuse the two.
    fn confusion(&self, other: &Self) -> Option<&'static str> {
        let (ours, theirs) = (self.tool, other.tool);
        if self.refers_to(other) || other.refers_to(self) {
            return None;
        }
        if ours.definition.description() == theirs.definition.description() && self.description.len() > 1 {
            return Some("they have the same description");
        }
        // `get_user` and `get_users`, or `usd_to_eur` and `eur_to_usd`.
        let is_plural = |tool: &Subject<'_>| tool.name.last().is_some_and(|word| word.ends_with('s'));
        let one_and_many = is_plural(ours) != is_plural(theirs) && ours.name.first() == theirs.name.first();
        let reversed = has_direction(ours) && has_direction(theirs) && self.objects != other.objects;
        if one_and_many || reversed {
            return None;
        }
        if self.name == other.name && !self.name.is_empty() {
            return Some("their names mean the same");
        }
        // A word of one name that the other tool never uses is what tells them apart.
        let covers = |a: &Self, b: &Self| b.objects.iter().all(|term| a.terms.contains(term));
        if !covers(self, other) || !covers(other, self) || !act_alike(ours, theirs) {
            return None;
        }
        let shared = self.terms.intersection(&other.terms).count();
        let all = self.terms.len() + other.terms.len() - shared;
        (shared as f64 >= LIKENESS * all as f64).then_some("their descriptions say about the same")
    }
}

fn has_direction(tool: &Subject<'_>) -> bool {
    tool.name.iter().any(|word| matches!(word.as_str(), "to" | "from" | "2"))
}

fn act_alike(a: &Subject<'_>, b: &Subject<'_>) -> bool {
    let lists = |verb: Option<Verb>| verb.is_some_and(|verb| verb.meaning == "list");
    let verbs = |tool: &Subject<'_>| [tool.verb(), tool.summary_verb()].into_iter().flatten();
    let unknown = verbs(a).chain(verbs(b)).next().is_none();
    lists(a.verb()) == lists(b.verb())
        && (unknown || verbs(a).any(|ours| verbs(b).any(|theirs| ours == theirs)))
}

/// For each tool, the first earlier one that it overlaps with.
pub(super) fn overlaps(tools: &[&Subject<'_>]) -> Vec<Option<String>> {
    let meanings: Vec<Meaning<'_>> = tools.iter().map(|tool| Meaning::new(tool)).collect();
    let mut by_term: HashMap<&str, Vec<usize>> = HashMap::default();
    let mut by_phrase: HashMap<&[String], Vec<usize>> = HashMap::default();
    let mut families: HashMap<&[String], Vec<&str>> = HashMap::default();
    let mut messages = Vec::new();
    for (index, meaning) in meanings.iter().enumerate() {
        let tool = meaning.tool;
        let phrases = [&meaning.name[..], &meaning.description[..]];
        // A match uses every object of this name, so the rarest one finds them all.
        let postings =
            meaning.objects.iter().map(|term| by_term.get(term.as_str()).map_or(&[][..], Vec::as_slice));
        let rarest = postings.min_by_key(|posting| posting.len());
        let same = phrases.iter().filter_map(|phrase| by_phrase.get(phrase).map(Vec::as_slice));
        let mut candidates = same.chain(rarest).flat_map(|posting| posting.iter().take(CANDIDATES));
        let mut message = candidates.find_map(|&other| {
            let reason = meaning.confusion(&meanings[other])?;
            Some(format!("it overlaps with {}: {reason}", shown(tools[other].definition.name())))
        });
        if let Some(by @ 1..) = tool.name.iter().position(|word| word == "by") {
            let family = families.entry(&tool.name[..by]).or_default();
            if let [first, second, ..] = family[..] {
                let (first, second) = (shown(first), shown(second));
                message
                    .get_or_insert(format!("it differs from {first} and {second} only in what it goes by"));
            }
            family.push(tool.definition.name());
        }
        messages.push(message);
        for term in &meaning.terms {
            by_term.entry(term).or_default().push(index);
        }
        for phrase in phrases {
            by_phrase.entry(phrase).or_default().push(index);
        }
    }
    messages
}
