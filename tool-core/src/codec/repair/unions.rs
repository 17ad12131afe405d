//! Repairs a value that has a union for its schema, and reports only the branch it was meant for.

use jiter::{Jiter, Peek};

use super::{Log, Repairer, Source, too_large};
use crate::codec::explain;
use crate::codec::rules::union::{Tag, Union};
use crate::codec::rules::{Kinds, ValueRule};
use crate::json::Path;
use crate::{Issue, Repair, RepairKind, ToolError};

/// What repairing a value as one branch gave.
struct Candidate<'t> {
    takes_this_kind: bool,
    end: Source<'t>,
    out: String,
    issues: Log<Issue>,
    repairs: Log<Repair>,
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
            && let Some(branch) = union.select(rules, &source.json, peek)
        {
            return self.value(source, &rules[branch], path);
        }
        if let (Peek::Object, Some(tag)) = (peek, &union.tag) {
            return self.tagged(source, tag, path);
        }
        if peek == Peek::String
            && !rule.kinds.admits(Kinds::STRING)
            && let Ok(text) = source.json.clone().known_str()
            && let Some(repair @ RepairKind::Decoded) = super::scalars::unwrapping(text, rule)
        {
            self.repair(path, repair);
            return self.value(&mut Source::new(source.read(Jiter::known_str)?), rule, path);
        }
        let mut candidates = Vec::new();
        for branch in union.branches.iter().map(|id| &rules[*id]) {
            if peek == Peek::String || branch.kinds.admits(Kinds::of(peek)) {
                let candidate = self.try_branch(source, branch, path)?;
                if candidate.issues.total + candidate.repairs.total == 0 {
                    self.adopt(source, candidate);
                    return Ok(());
                }
                candidates.push(candidate);
            }
        }
        match best(candidates) {
            Some(candidate) => self.adopt(source, candidate),
            None => self.refuse(source, rule, path)?,
        }
        Ok(())
    }

    /// An object whose tag is missing, unknown or in another letter case.
    fn tagged(&mut self, source: &mut Source<'_>, tag: &'a Tag, path: &Path<'_>) -> Result<(), ToolError> {
        let value = tag.value_in(&source.json);
        let position = value.clone().and_then(|mut json| {
            let sent = json.next_str().ok()?;
            tag.values.find_in_any_case(tag.aliases.known(sent).unwrap_or(sent))
        });
        if let Some(position) = position {
            return self.value(source, &self.rules[tag.branches[position]], path);
        }
        self.skip(source, path)?;
        let path = path.key(&tag.key);
        let written =
            value.map(|json| self.skip(&mut Source { json, text: source.text }, &path)).transpose()?;
        self.issue(&path, || match written {
            Some(written) => explain::but_got(&format!("must be {}", explain::one_of(&tag.values)), written),
            None => format!("is required, and must be {}", explain::one_of(&tag.values)),
        });
        Ok(())
    }

    fn try_branch<'t>(
        &mut self,
        source: &Source<'t>,
        branch: &'a ValueRule,
        path: &Path<'_>,
    ) -> Result<Candidate<'t>, ToolError> {
        let (mut end, out, issues, repairs) =
            (source.clone(), self.out.len(), self.issues.total, self.repairs.total);
        let takes_this_kind = branch.kinds.admits(Kinds::of(end.read(Jiter::peek)?));
        self.value(&mut end, branch, path)?;
        self.backtrack_left =
            self.backtrack_left.checked_sub(end.position() - source.position()).ok_or_else(|| {
                too_large("The arguments nest too many values that could each have several forms.".to_owned())
            })?;
        let (issues, repairs) = (self.issues.split_off(issues), self.repairs.split_off(repairs));
        Ok(Candidate { takes_this_kind, end, out: self.out.split_off(out), issues, repairs })
    }

    fn adopt<'t>(&mut self, source: &mut Source<'t>, candidate: Candidate<'t>) {
        *source = candidate.end;
        self.out.push_str(&candidate.out);
        self.issues.rejoin(candidate.issues);
        self.repairs.rejoin(candidate.repairs);
    }
}

/// The one reading that repairs give, or else the one branch that came closest.
fn best(mut candidates: Vec<Candidate<'_>>) -> Option<Candidate<'_>> {
    candidates.retain(|candidate| candidate.issues.total == 0 || candidate.takes_this_kind);
    let fewest = candidates.iter().map(|candidate| candidate.issues.total).min()?;
    candidates.retain(|candidate| candidate.issues.total == fewest);
    let agree = |a: &Candidate<'_>, b: &Candidate<'_>| {
        if fewest == 0 { a.out == b.out } else { a.issues.first == b.issues.first }
    };
    candidates.iter().all(|candidate| agree(candidate, &candidates[0])).then(|| candidates.swap_remove(0))
}
