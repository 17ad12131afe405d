//! The verbs that tools are named with, and the words that say nothing.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::search::words::{self, Vocabulary};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Reads,
    /// Makes one more of something, which may be only a chart or a sum.
    Makes,
    /// Sends or spends, once for each call.
    Commits,
    Changes,
    Destroys,
    /// Could be anything.
    Runs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Verb {
    /// The first of its synonyms.
    pub(super) meaning: &'static str,
    pub(super) kind: Kind,
}

impl Verb {
    pub(super) fn writes(self) -> bool {
        !matches!(self.kind, Kind::Reads | Kind::Runs)
    }
}

/// Synonyms stand between commas.
const VERBS: &[(Kind, &str)] = &[
    (Kind::Reads, "get fetch retrieve read obtain show view, list, search find lookup look query locate"),
    (Kind::Reads, "suggest recommend pick, calculate compute, estimate, check, validate verify, describe"),
    (Kind::Reads, "suche sucht durchsucht findet, zeigt liest"),
    (Kind::Makes, "create, add, insert, append, submit, place, schedule, upload, erstellt"),
    (Kind::Commits, "send, post, publish, pay, charge, refund, transfer, buy purchase, book reserve, order"),
    (Kind::Commits, "sendet verschickt"),
    (Kind::Changes, "update edit modify change, set, write save, move, rename, merge, cancel, close, remove"),
    (Kind::Changes, "upsert, aktualisiert"),
    (Kind::Destroys, "delete erase destroy, purge wipe, löscht"),
    (Kind::Runs, "run execute exec, call invoke, do perform, manage, handle, process, macht tut"),
];

/// `word` as a verb, in the form that names use. A stem would not do: "settings" is not "set".
pub(super) fn plain(word: &str) -> Option<Verb> {
    static TABLE: LazyLock<HashMap<&str, Verb>> = LazyLock::new(|| {
        let mut table = HashMap::default();
        for &(kind, groups) in VERBS {
            for group in groups.split(", ") {
                let meaning = group.split(' ').next().unwrap_or(group);
                table.extend(group.split(' ').map(|word| (word, Verb { meaning, kind })));
            }
        }
        table
    });
    TABLE.get(word).copied()
}

/// `word` as a verb, also in the third person.
pub(super) fn inflected(word: &str) -> Option<Verb> {
    plain(word)
        .or_else(|| plain(word.strip_suffix('s')?))
        .or_else(|| plain(word.strip_suffix("es")?))
        .or_else(|| plain(&format!("{}y", word.strip_suffix("ies")?)))
}

/// Whether `word` could stand in the name or description of any tool.
pub(super) fn is_filler(word: &str) -> bool {
    static FILLER: Vocabulary = Vocabulary::new(
        "action all any anything bar baz data description etc everything fixme fn foo func function
         generic given handler helper helpful info information input it main misc my needed operation
         placeholder processor result results returns some something stuff tbd thing things todo
         tool use used useful util utility utils various
         alles das daten der die ding dinge ein eine etwas irgendwas nach sache sachen und",
    );
    FILLER.has(word) || words::is_stop_word(word) || word.chars().all(char::is_numeric)
}

/// Whether `words` hold nothing but filler and one verb.
pub(super) fn says_nothing(words: &[String]) -> bool {
    let mut rest = words.iter().filter(|word| !is_filler(word));
    rest.next().is_none_or(|word| inflected(word).is_some()) && rest.next().is_none()
}
