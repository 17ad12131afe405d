//! Patterns, respelt in the small syntax that every server's grammar compiler takes.
//!
//! llama.cpp builds one grammar from all of a request's tools. An unanchored pattern fails the request, most
//! escapes drop the grammar, and a bare `]` or `}` hangs it.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{
    AssertionKind, Ast, ClassBracketed, ClassPerlKind, ClassSet, ClassSetItem, GroupKind, RepetitionKind,
    RepetitionRange,
};

/// The largest count of one repeat.
const LONGEST_REPEAT: u32 = 100;
/// The most copies that nested repeats may make of one part.
const MOST_COPIES: u32 = 1000;

/// A pattern that matches the same strings, if the small syntax has one.
pub(super) fn respelt(pattern: &str) -> Option<String> {
    let Ast::Concat(whole) = &Parser::new().parse(pattern).ok()? else { return None };
    let [Ast::Assertion(start), inside @ .., Ast::Assertion(end)] = &whole.asts[..] else { return None };
    if start.kind != AssertionKind::StartLine || end.kind != AssertionKind::EndLine {
        return None;
    }
    Some(format!("^{}$", inside.iter().map(|part| write(part, 1)).collect::<Option<String>>()?))
}

/// Whether `pattern` has no lookaround, named group, backreference, word boundary, Unicode class or long
/// repeat, and no bracket that one engine takes for a character and another for a class.
pub(super) fn is_simple(pattern: &str) -> bool {
    let mut escapes = pattern.split("\\\\").flat_map(|part| part.split('\\').skip(1));
    let mut repeats = pattern
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'))
        .flat_map(|(counts, _)| counts.split(','));
    Parser::new().parse(pattern).is_ok()
        && !pattern.replace("(?:", "").contains("(?")
        && !escapes
            .any(|escape| escape.starts_with(|c: char| c.is_ascii_alphanumeric() && !"dDwWsSnrt".contains(c)))
        && !repeats.any(|count| count.trim().parse().is_ok_and(|count: f64| count > LONGEST_REPEAT.into()))
}

/// Whether a [`respelt`] pattern has a part that stands for nearly any character.
pub(super) fn has_wildcard(respelt: &str) -> bool {
    let mut outside_classes = respelt.split(']').filter_map(|part| part.split('[').next());
    respelt.contains("[^") || outside_classes.any(|part| part.contains('.'))
}

/// `copies` is how often the repeats around `part` write it out.
fn write(part: &Ast, copies: u32) -> Option<String> {
    let all = |parts: &[Ast]| parts.iter().map(|part| write(part, copies)).collect::<Option<Vec<_>>>();
    Some(match part {
        Ast::Empty(_) => String::new(),
        Ast::Dot(_) => ".".to_owned(),
        Ast::Literal(literal) => match plain(literal.c)? {
            // In a class, these need no escape, and a repeat applies to all of their bytes.
            c if !c.is_ascii() || "$.()|{}*+?".contains(c) => format!("[{c}]"),
            c => c.to_string(),
        },
        Ast::ClassPerl(class) => {
            format!("[{}{}]", if class.negated { "^" } else { "" }, members(&class.kind)?)
        }
        Ast::ClassBracketed(class) => write_class(class)?,
        Ast::Concat(concat) => all(&concat.asts)?.concat(),
        Ast::Alternation(alternation) => all(&alternation.asts)?.join("|"),
        Ast::Group(group) => match &group.kind {
            GroupKind::NonCapturing(flags) if !flags.items.is_empty() => return None,
            _ => format!("({})", write(&group.ast, copies)?),
        },
        Ast::Repetition(repetition) => {
            let (operator, count) = match repetition.op.kind {
                RepetitionKind::ZeroOrOne => ("?".to_owned(), 1),
                RepetitionKind::ZeroOrMore => ("*".to_owned(), 1),
                RepetitionKind::OneOrMore => ("+".to_owned(), 1),
                RepetitionKind::Range(RepetitionRange::Exactly(count)) => (format!("{{{count}}}"), count),
                RepetitionKind::Range(RepetitionRange::AtLeast(min)) => (format!("{{{min},}}"), min.max(1)),
                RepetitionKind::Range(RepetitionRange::Bounded(min, max)) => {
                    (format!("{{{min},{max}}}"), max)
                }
            };
            let copies = copies.saturating_mul(count);
            let repeated = &*repetition.ast;
            // A grammar that repeats nothing has no end.
            let is_endless = operator != "?" && may_be_empty(repeated);
            let is_too_long = count > LONGEST_REPEAT || copies > MOST_COPIES;
            if is_endless || is_too_long || matches!(repeated, Ast::Repetition(_)) {
                return None;
            }
            write(repeated, copies)? + &operator
        }
        Ast::Assertion(_) | Ast::ClassUnicode(_) | Ast::Flags(_) => return None,
    })
}

fn write_class(class: &ClassBracketed) -> Option<String> {
    let items = match &class.kind {
        ClassSet::Item(ClassSetItem::Union(union)) => &union.items[..],
        ClassSet::Item(only) => std::slice::from_ref(only),
        ClassSet::BinaryOp(_) => return None,
    };
    let mut written = String::from(if class.negated { "[^" } else { "[" });
    let mut has_dash = false;
    for item in items {
        match item {
            ClassSetItem::Literal(literal) if literal.c == '-' => has_dash = true,
            ClassSetItem::Literal(literal) => written.push(plain(literal.c)?),
            ClassSetItem::Range(range) if range.start.c != '-' && range.end.c != '-' => {
                written.extend([plain(range.start.c)?, '-', plain(range.end.c)?]);
            }
            ClassSetItem::Perl(class) if !class.negated => written.push_str(members(&class.kind)?),
            _ => return None,
        }
    }
    // Only at the end does a dash need no escape.
    Some(written + if has_dash { "-]" } else { "]" })
}

/// `c`, unless JSON or a class would need an escape for it. The grammar is of the JSON text, not of the string.
fn plain(c: char) -> Option<char> {
    (!c.is_control() && !"\"\\[]^".contains(c) && c.len_utf16() == 1).then_some(c)
}

fn members(class: &ClassPerlKind) -> Option<&'static str> {
    match class {
        ClassPerlKind::Digit => Some("0-9"),
        ClassPerlKind::Word => Some("A-Za-z0-9_"),
        ClassPerlKind::Space => None,
    }
}

fn may_be_empty(part: &Ast) -> bool {
    match part {
        Ast::Empty(_) => true,
        Ast::Group(group) => may_be_empty(&group.ast),
        Ast::Concat(concat) => concat.asts.iter().all(may_be_empty),
        Ast::Alternation(alternation) => alternation.asts.iter().any(may_be_empty),
        Ast::Repetition(repetition) => match repetition.op.kind {
            RepetitionKind::ZeroOrOne
            | RepetitionKind::ZeroOrMore
            | RepetitionKind::Range(
                RepetitionRange::Exactly(0) | RepetitionRange::AtLeast(0) | RepetitionRange::Bounded(0, _),
            ) => true,
            _ => may_be_empty(&repetition.ast),
        },
        _ => false,
    }
}
