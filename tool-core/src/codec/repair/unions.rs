//! Repairs a value that has a union for its schema, and reports only the branch it was meant for.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiter::{Jiter, Peek};

use super::{LISTED_ISSUES, Repairer, Source, Trial};
use crate::codec::explain;
use crate::codec::rules::union::{Clue, Tag, Union};
use crate::codec::rules::{Kinds, RuleId, ValueRule};
use crate::codec::scan::Scanner;
use crate::json::text::quoted;
use crate::json::{self, Path};
use crate::{RepairKind, ToolError};

/// How many times in a call the issues of branches that fail equally are written out to be compared. After that,
/// the issues of the first such branch are reported.
const COMPARISONS: usize = 20;

/// How many levels below a value the trials are kept. Each holds repaired text, which outer ones repeat.
const KEPT_LEVELS: usize = 4;
/// A shorter value is quicker to repair again than to keep.
const WORTH_KEEPING: usize = 256;

/// The branches chosen so far. Without them, nested unions would take exponential time.
#[derive(Default)]
pub(super) struct Choices<'a> {
    branches: HashMap<Place, Option<RuleId>>,
    /// The id of each string that was decoded, by the id of the text that holds it and its position there.
    texts: HashMap<(usize, usize), usize>,
    /// By depth, what the chosen branch gave in a trial, so that outer trials do not repair the value again.
    trials: BTreeMap<usize, HashMap<Place, Trial<'a>>>,
    comparisons: usize,
}

/// One union at one value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    union: *const Union,
    text: usize,
    position: usize,
}

impl Choices<'_> {
    pub(super) fn id_of_text_at(&mut self, holder: usize, position: usize) -> usize {
        let next = self.texts.len() + 1;
        *self.texts.entry((holder, position)).or_insert(next)
    }
}

impl<'a> Repairer<'a> {
    pub(super) fn union(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        union: &'a Union,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        let rules = self.rules;
        let peek = source.read(Jiter::peek)?;
        // A string may be any other kind in quotes.
        if peek != Peek::String
            && let Some(branch) = union.select(rules, Scanner::new(source.rest()), Clue::Tag)
        {
            let (value, issues, is_listed) = (source.rest(), self.issues.total, !self.issues.is_full());
            self.value(source, &rules[branch], path)?;
            // Without a tag, nothing says which of two such keys is the mistake.
            if is_listed
                && self.issues.total > issues
                && union.tag.is_none()
                && let Some(keys) = union.clashing_keys(value, &rules[branch])
            {
                let [first, second] = keys.map(quoted);
                self.issues.truncate(issues);
                self.issue(path, || {
                    format!("must not have both {first} and {second}: leave one of them out")
                });
            }
            return Ok(());
        }
        if let (Peek::Object, Some(tag)) = (peek, &union.tag) {
            return self.tagged(source, tag, path);
        }
        if peek == Peek::String
            && !rule.kinds.admits(Kinds::STRING)
            && let Ok(text) = source.json.clone().known_str()
            && super::scalars::unwrapping(text, rule) == Some(RepairKind::Decoded)
        {
            return self.string(source, rule, path);
        }
        let place = Place { union, text: source.id, position: source.position() };
        let branch = match self.choices.branches.get(&place) {
            Some(known) => *known,
            None => self.choose(source, union, peek, path)?,
        };
        // A number or a literal holds no other value, so choosing again costs little.
        if matches!(peek, Peek::String | Peek::Array | Peek::Object) {
            self.choices.branches.insert(place, branch);
        }
        match branch {
            Some(branch) if self.issues.is_full() && self.repairs.is_full() => {
                self.count_only(source, place, &rules[branch], path)
            }
            Some(branch) => self.value(source, &rules[branch], path),
            None => self.refuse(source, rule, path),
        }
    }

    /// Repairs a value as `branch` when no issue or repair is written out any more, so an earlier trial will do.
    fn count_only(
        &mut self,
        source: &mut Source<'_>,
        place: Place,
        branch: &'a ValueRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        let trial = match self.choices.trials.get_mut(&self.depth).and_then(|trials| trials.remove(&place)) {
            Some(trial) => source.read(Jiter::next_skip).map(|()| trial)?,
            None => self.trial(source, branch, path, 0)?,
        };
        let written = source.since(place.position);
        let start = self.out.len();
        self.rewrites.extend(trial.rewrites.iter().map(|rewrite| rewrite.clone().moved(0, start)));
        self.out.push_str(if trial.repairs == 0 { written } else { &trial.out });
        self.issues.total += trial.issues.total;
        self.repairs.total += trial.repairs;
        if written.len() >= WORTH_KEEPING {
            self.choices.trials.split_off(&(self.depth + KEPT_LEVELS));
            self.choices.trials.entry(self.depth).or_default().insert(place, trial);
        }
        Ok(())
    }

    /// The branch that fits as it is, or else the one reading that repairs give, or else the one that came closest.
    fn choose(
        &mut self,
        source: &Source<'_>,
        union: &'a Union,
        peek: Peek,
        path: &Path<'_>,
    ) -> Result<Option<RuleId>, ToolError> {
        let rules = self.rules;
        let (mut closest, mut best, mut readings_agree) = (Vec::new(), None::<Trial<'a>>, true);
        for &branch in &union.branches {
            let takes_this_kind = rules[branch].kinds.admits(Kinds::of(peek));
            if !takes_this_kind && peek != Peek::String {
                continue;
            }
            let trial = self.trial(&mut source.clone(), &rules[branch], path, 0)?;
            match &best {
                _ if trial.issues.total + trial.repairs == 0 => return Ok(Some(branch)),
                _ if trial.issues.total > 0 && !takes_this_kind => {}
                Some(best) if trial.issues.total > best.issues.total => {}
                Some(best) if trial.issues.total == best.issues.total => {
                    readings_agree &= trial.out == best.out || json::same(&trial.out, &best.out);
                    closest.push(branch);
                }
                _ => (closest, best, readings_agree) = (vec![branch], Some(trial), true),
            }
        }
        let Some(best) = best else { return Ok(None) };
        let agree =
            if best.issues.total == 0 { readings_agree } else { self.fail_alike(source, &closest, path)? };
        Ok(agree.then_some(closest[0]))
    }

    /// Whether all of `branches` find the same issues.
    fn fail_alike(
        &mut self,
        source: &Source<'_>,
        branches: &[RuleId],
        path: &Path<'_>,
    ) -> Result<bool, ToolError> {
        let rules = self.rules;
        for pair in branches.windows(2) {
            self.choices.comparisons += 1;
            if self.choices.comparisons > COMPARISONS {
                break;
            }
            let first = self.trial(&mut source.clone(), &rules[pair[0]], path, LISTED_ISSUES)?;
            let second = self.trial(&mut source.clone(), &rules[pair[1]], path, LISTED_ISSUES)?;
            if first.issues.first != second.issues.first {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// An object whose tag is missing, unknown or in another letter case.
    fn tagged(&mut self, source: &mut Source<'_>, tag: &'a Tag, path: &Path<'_>) -> Result<(), ToolError> {
        let value = tag.value_in(source.rest());
        let branch =
            value.and_then(|value| tag.branch_for(Jiter::new(value.as_bytes()).next_str().ok()?, self.rules));
        if let Some(branch) = branch {
            return self.value(source, &self.rules[branch], path);
        }
        self.skip(source, path)?;
        let path = path.key(&tag.key);
        let written = value.map(|value| self.skip(&mut Source::new(value), &path)).transpose()?;
        self.issue(&path, || match written {
            Some(written) => explain::but_got(&format!("must be {}", explain::one_of(&tag.values)), written),
            None => format!("is required, and must be {}", explain::one_of(&tag.values)),
        });
        Ok(())
    }
}
