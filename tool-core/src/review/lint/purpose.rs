//! Rules on whether a tool has one job, and says which.

use super::subject::{Subject, shown};
use super::verbs::{self, Kind, Verb};
use crate::json::text::listed;
use crate::search::words;

pub(super) fn vague_name(tool: &Subject<'_>) -> Option<String> {
    // A lone "orders" is a noun.
    let is_noun = matches!(&tool.name[..], [word] if verbs::plain(word).is_none() && !verbs::is_filler(word));
    (verbs::says_nothing(&tool.name) && !is_noun).then(|| "its name does not say what it acts on".to_owned())
}

pub(super) fn vague_description(tool: &Subject<'_>) -> Option<String> {
    let description = tool.definition.description().trim();
    if description.is_empty() {
        return Some("it has no description".to_owned());
    }
    let words = words::split(description);
    ((words.len() < 2 && description.is_ascii()) || verbs::says_nothing(&words))
        .then(|| format!("its description, {}, gives a model nothing to choose it by", shown(description)))
}

pub(super) fn do_everything(tool: &Subject<'_>) -> Option<String> {
    if tool.options().read_only {
        return claims_everything(tool);
    }
    mixed_operations(tool).or_else(|| many_jobs(tool)).or_else(|| claims_everything(tool))
}

fn mixed_operations(tool: &Subject<'_>) -> Option<String> {
    let (selector, operations) = tool.operations()?;
    let any = |test: fn(Verb) -> bool| operations.iter().flatten().copied().any(test);
    let mix = if any(|verb| verb.kind == Kind::Reads) && any(Verb::writes) {
        "some read and some write"
    } else if operations.len() >= 6 && any(|verb| verb.kind == Kind::Destroys) {
        "only some delete"
    } else {
        return None;
    };
    Some(format!("{} picks one of {} operations, of which {mix}", shown(selector.name), operations.len()))
}

fn many_jobs(tool: &Subject<'_>) -> Option<String> {
    let mut jobs: Vec<Verb> = Vec::new();
    for clause in pattern!(r"[,;:]| (?:and|or|und|oder) (?:then |also )?").split(tool.summary) {
        let words = words::split(clause);
        // "Order", "post" and the like are as often items in a list of nouns, so they need an object.
        let verb = words.first().and_then(|word| verbs::inflected(word)).filter(|verb| {
            verb.kind != Kind::Runs
                && (verb.kind != Kind::Commits || words.len() > 2 || verb.meaning == "send")
        });
        jobs.extend(verb.filter(|verb| !jobs.contains(verb)));
    }
    let reads = jobs.iter().any(|verb| verb.kind == Kind::Reads);
    let writes = jobs.iter().filter(|verb| verb.writes()).count();
    (reads && writes >= 2).then(|| {
        let jobs = listed(jobs.iter().map(|verb| verb.meaning), "and");
        format!("its description lists several jobs: {jobs}")
    })
}

fn claims_everything(tool: &Subject<'_>) -> Option<String> {
    let claim = pattern!(r"(?i-u)\b(?:do|does|handles?|manages?) (?:everything|anything)\b|\ball-in-one\b");
    if claim.is_match(tool.summary) || claim.is_match(&tool.name.join(" ")) {
        return Some("it claims to do everything".to_owned());
    }
    // With a list of operations, the job is known and was judged above.
    let manages = tool.verb().is_some_and(|verb| verb.meaning == "manage")
        && tool.summary_verb().is_none_or(|verb| verb.kind == Kind::Runs)
        && tool.operations().is_none();
    manages.then(|| "it \"manages\" something, and nothing says which jobs that covers".to_owned())
}
