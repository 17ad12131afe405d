//! The rule on tools that run what the model writes.

use super::subject::{Field, Subject, shown};
use crate::search::words::{self, Vocabulary};

static RUNS: Vocabulary = Vocabulary::new(
    "eval evals evaluate evaluates exec execute executes inject injects interpreter raw repl run runs",
);
static LANGUAGES: Vocabulary = Vocabulary::new(
    "applescript bash clojure cypher elisp groovy javascript js jxa kotlin lisp lua matlab nodejs osascript perl php
     powershell py python ruby sh shell sparql sql terminal typescript zsh",
);

pub(super) fn raw_power(tool: &Subject<'_>) -> Option<String> {
    let program = tool.arguments.iter().find(|field| is_program(field));
    let source = program.or_else(|| tool.arguments.iter().find(|field| may_hold_source(field)));
    // With only ids and enums to pass, the model writes no program.
    if source.is_none() && !tool.arguments.is_empty() {
        return None;
    }
    let runs = RUNS.has_any(&tool.name) || RUNS.has_any(&tool.summary_words);
    let passed = program
        .is_some_and(|field| runs || tool.name.iter().any(|word| word == "query") || is_said_to_run(field));
    let described = pattern!(
        r"(?i-u)\b(?:runs?|executes?|evaluates?) (?:[a-z-]+ ){0,3}(?:sql|(?:shell|bash|terminal|system) commands?",
        r"|java ?script|(?:source|python|js) code|code (?:snippet|cell|block)s?)\b",
        r"|\b(?:runs?|executes?|evaluates?) (?:(?:an?|the|any|given|provided|custom) )*(?:code|script)\b",
        r"|\b(?:arbitrary|beliebige) (?:sql|shell|code|commands?|scripts?)\b",
    );
    let is_described =
        source.is_some() && (described.is_match(tool.summary) || runs_a_language(&tool.summary_words));
    (is_named(tool, runs) || passed || is_described).then(|| {
        let place = source.map(|field| format!(" in {}", shown(field.name))).unwrap_or_default();
        format!("it runs whatever SQL, command or code the model writes{place}")
    })
}

fn is_named(tool: &Subject<'_>, runs: bool) -> bool {
    let runs_source = |pair: &[String]| {
        (RUNS.has(&pair[0]) && matches!(&*pair[1], "command" | "code" | "cmd"))
            || (pair[0] == "code" && matches!(&*pair[1], "interpreter" | "exec" | "execution" | "runner"))
    };
    (runs && names_a_language(&tool.name))
        || (!tool.name.is_empty() && tool.name.iter().all(|word| LANGUAGES.has(word)))
        || tool.name.windows(2).any(runs_source)
}

/// "JavaScript" and the like are split into two words.
fn names_a_language(words: &[String]) -> bool {
    LANGUAGES.has_any(words) || words.windows(2).any(|pair| LANGUAGES.has(&pair.concat()))
}

/// As in "Evaluates a Lua chunk".
fn runs_a_language(words: &[String]) -> bool {
    let Some((first, rest)) = words.split_first() else { return false };
    RUNS.has(first) && names_a_language(&rest[..rest.len().min(3)])
}

fn may_hold_source(field: &Field<'_>) -> bool {
    static SOURCES: Vocabulary = Vocabulary::new(
        "cmd code command commands expr expression fn func function program query script snippet source sql statement",
    );
    field.is_free_text() && field.words.last().is_some_and(|word| SOURCES.has(word) || LANGUAGES.has(word))
}

/// Whether the argument itself says that it is source text. A `code` may be a voucher, and an `expression` a sum.
fn is_program(field: &Field<'_>) -> bool {
    static SOURCE: Vocabulary = Vocabulary::new("code expression function script snippet source statement");
    let said = pattern!(
        r"(?i-u)^(?:[a-z]+ ){0,3}(?:sql (?:query|statement)|(?:shell|bash) (?:command|script)|source code)\b",
        r"|\b(?:code|script|snippet) to (?:be )?(?:run|execute|evaluate)d?\b|\) => \{",
    );
    let opening: Vec<String> = words::split(field.description()).into_iter().take(5).collect();
    let is_in_a_language = |words: &[String]| names_a_language(words) && SOURCE.has_any(words);
    let is_named = matches!(&*field.words.concat(), "sql" | "js" | "javascript" | "sourcecode");
    // The name or path of a script is not its text.
    let refers = [&field.words, &opening]
        .iter()
        .any(|words| words.iter().any(|word| matches!(&**word, "id" | "name" | "path" | "file" | "url")));
    field.is_free_text()
        && (is_named
            || (!refers
                && (said.is_match(field.description())
                    || is_in_a_language(&field.words)
                    || is_in_a_language(&opening))))
}

fn is_said_to_run(field: &Field<'_>) -> bool {
    pattern!(r"(?i-u)\bto (?:be )?(?:run|execute|evaluate)d?\b").is_match(field.description())
}
