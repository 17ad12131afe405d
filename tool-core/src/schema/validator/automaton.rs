//! Matches a pattern with look-around in linear time, which no regex crate does.
//!
//! Whether a look-around holds depends only on the position. So one pass of a Thompson automaton finds every
//! position where it does: forwards for a look-behind, and backwards for a look-ahead. Outer passes look that up.

use fancy_regex::{Assertion, Expr, LookAround};
use foldhash::HashMap;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

/// A counted repetition is written out, so a short pattern can be huge.
const MOST_STATES: usize = 50_000;

type StateId = usize;
const MATCHED: StateId = 0;

enum State {
    Matched,
    Character { class: usize, next: StateId },
    Either(Vec<StateId>),
    AtStart { next: StateId },
    AtEnd { next: StateId },
    AtWordBoundary { must_be: bool, next: StateId },
    Look { pass: usize, must_match: bool, next: StateId },
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forwards,
    Backwards,
}

struct Pass {
    start: StateId,
    direction: Direction,
}

pub(super) struct Automaton {
    states: Vec<State>,
    classes: Vec<ClassUnicode>,
    /// Inner ones first. The last is the whole pattern.
    passes: Vec<Pass>,
}

impl Automaton {
    /// `None` if `pattern` is huge, or has something that no automaton can match, such as a backreference.
    pub(super) fn new(pattern: &Expr) -> Option<Self> {
        let automaton = Self { states: vec![State::Matched], classes: Vec::new(), passes: Vec::new() };
        let mut builder = Builder { automaton, passes: HashMap::default(), classes: HashMap::default() };
        builder.pass(pattern, Direction::Forwards)?;
        Some(builder.automaton)
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        let text: Vec<char> = text.chars().collect();
        let mut found = Vec::with_capacity(self.passes.len());
        for pass in &self.passes {
            found.push(self.run(pass, &text, &found));
        }
        found.last().is_some_and(|ends| ends.contains(&true))
    }

    /// For each position, whether a match that starts anywhere ends there. `found` has that for the earlier passes.
    fn run(&self, pass: &Pass, text: &[char], found: &[Vec<bool>]) -> Vec<bool> {
        let mut ends = vec![false; text.len() + 1];
        let mut last_seen_at = vec![usize::MAX; self.states.len()];
        let (mut active, mut moved) = (Vec::new(), Vec::new());
        for step in 0..=text.len() {
            let (position, character) = match pass.direction {
                Direction::Forwards => (step, text.get(step)),
                Direction::Backwards => (text.len() - step, text[..text.len() - step].last()),
            };
            active.push(pass.start);
            while let Some(id) = active.pop() {
                if std::mem::replace(&mut last_seen_at[id], position) == position {
                    continue;
                }
                match &self.states[id] {
                    State::Matched => ends[position] = true,
                    State::Character { class, next } if character.is_some_and(|c| self.is_in(*class, *c)) => {
                        moved.push(*next);
                    }
                    State::Either(ways) => active.extend(ways),
                    State::AtStart { next } if position == 0 => active.push(*next),
                    State::AtEnd { next } if position == text.len() => active.push(*next),
                    State::AtWordBoundary { must_be, next }
                        if is_word_boundary(text, position) == *must_be =>
                    {
                        active.push(*next);
                    }
                    State::Look { pass, must_match, next } if found[*pass][position] == *must_match => {
                        active.push(*next);
                    }
                    _ => {}
                }
            }
            std::mem::swap(&mut active, &mut moved);
        }
        ends
    }

    fn is_in(&self, class: usize, character: char) -> bool {
        let ranges = self.classes[class].ranges();
        let nearest = ranges.get(ranges.partition_point(|range| range.end() < character));
        nearest.is_some_and(|range| range.start() <= character)
    }
}

/// Letters of any script are part of a word, as in the patterns that `jsonschema` matches.
fn is_word_boundary(text: &[char], position: usize) -> bool {
    let is_word = |character: Option<&char>| character.is_some_and(|c| regex_syntax::is_word_character(*c));
    is_word(text[..position].last()) != is_word(text.get(position))
}

struct Builder {
    automaton: Automaton,
    /// What has been built already, since a repetition meets one expression many times.
    passes: HashMap<*const Expr, usize>,
    classes: HashMap<*const Expr, usize>,
}

impl Builder {
    fn pass(&mut self, expr: &Expr, direction: Direction) -> Option<usize> {
        if let Some(known) = self.passes.get(&std::ptr::from_ref(expr)) {
            return Some(*known);
        }
        let start = self.build(expr, MATCHED, direction)?;
        let pass = self.automaton.passes.len();
        self.automaton.passes.push(Pass { start, direction });
        self.passes.insert(expr, pass);
        Some(pass)
    }

    fn add(&mut self, state: State) -> Option<StateId> {
        let states = &mut self.automaton.states;
        states.push(state);
        (states.len() <= MOST_STATES).then_some(states.len() - 1)
    }

    /// The state from which matching `expr` leads to `next`.
    fn build(&mut self, expr: &Expr, next: StateId, direction: Direction) -> Option<StateId> {
        let state = match expr {
            Expr::Empty => State::Either(vec![next]),
            Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => {
                State::Character { class: self.class(expr)?, next }
            }
            Expr::Assertion(Assertion::StartText) => State::AtStart { next },
            Expr::Assertion(Assertion::EndText) => State::AtEnd { next },
            Expr::Assertion(Assertion::WordBoundary) => State::AtWordBoundary { must_be: true, next },
            Expr::Assertion(Assertion::NotWordBoundary) => State::AtWordBoundary { must_be: false, next },
            Expr::Group(inner) => return self.build(inner, next, direction),
            Expr::Concat(parts) => {
                let prepend = |next, part| self.build(part, next, direction);
                return match direction {
                    Direction::Forwards => parts.iter().rev().try_fold(next, prepend),
                    Direction::Backwards => parts.iter().try_fold(next, prepend),
                };
            }
            Expr::Alt(ways) => {
                State::Either(ways.iter().map(|way| self.build(way, next, direction)).collect::<Option<_>>()?)
            }
            Expr::Repeat { child, lo, hi, .. } => {
                let mut start = next;
                if *hi == usize::MAX {
                    start = self.add(State::Either(Vec::new()))?;
                    self.automaton.states[start] =
                        State::Either(vec![self.build(child, start, direction)?, next]);
                } else {
                    for _ in *lo..*hi {
                        let once_more = self.build(child, start, direction)?;
                        start = self.add(State::Either(vec![once_more, next]))?;
                    }
                }
                State::Either(vec![(0..*lo).try_fold(start, |next, _| self.build(child, next, direction))?])
            }
            Expr::LookAround(inner, kind) => {
                let is_ahead = matches!(kind, LookAround::LookAhead | LookAround::LookAheadNeg);
                let pass =
                    self.pass(inner, if is_ahead { Direction::Backwards } else { Direction::Forwards })?;
                State::Look {
                    pass,
                    must_match: matches!(kind, LookAround::LookAhead | LookAround::LookBehind),
                    next,
                }
            }
            _ => return None,
        };
        self.add(state)
    }

    /// The characters that `expr`, which matches exactly one, takes.
    fn class(&mut self, expr: &Expr) -> Option<usize> {
        if let Some(known) = self.classes.get(&std::ptr::from_ref(expr)) {
            return Some(*known);
        }
        let mut written = String::new();
        expr.to_str(&mut written, 0);
        let class = match regex_syntax::parse(&written).ok()?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => class,
            HirKind::Class(Class::Bytes(class)) => class.to_unicode_class()?,
            HirKind::Literal(literal) => {
                let only: char = str::from_utf8(&literal.0).ok()?.parse().ok()?;
                ClassUnicode::new([ClassUnicodeRange::new(only, only)])
            }
            _ => return None,
        };
        let position = self.automaton.classes.len();
        self.automaton.classes.push(class);
        self.classes.insert(expr, position);
        Some(position)
    }
}
