//! Keeps patterns from backtracking. Each is matched in linear time, or refused when its schema is compiled.

use fancy_regex::{Assertion, Expr, LookAround};
use jsonschema::{Keyword, ValidationError, ValidationOptions};
use serde_json::{Value, json};

use super::automaton::Automaton;
use super::{SchemaError, wording};
use crate::json::entries;
use crate::json::text::code;
use crate::schema::graph::Graph;

/// `options`, with our own `pattern` keyword if `jsonschema`'s would backtrack on a pattern of `schema`.
pub(super) fn without_backtracking<'a>(
    options: ValidationOptions<'a>,
    schema: &Value,
) -> Result<ValidationOptions<'a>, SchemaError> {
    let mut needs_own = false;
    for node in Graph::new(schema).iter().flat_map(|graph| &graph.nodes) {
        needs_own |= node.schema["pattern"].as_str().is_some_and(backtracks);
        let mut of_keys = entries(&node.schema["patternProperties"]);
        if let Some((pattern, _)) = of_keys.find(|(pattern, _)| backtracks(pattern)) {
            let reason = format!(
                "the pattern {} for keys cannot be matched in linear time; it may look ahead only right after `^`",
                code(pattern)
            );
            return Err(SchemaError::Invalid { pointer: String::new(), reason });
        }
    }
    if !needs_own {
        return Ok(options);
    }
    Ok(options.with_keyword("pattern", |_, pattern, _| {
        let text = pattern.as_str().unwrap_or_default();
        let matcher = Matcher::new(text).ok_or_else(|| {
            ValidationError::schema(format!(
                "the pattern {} is invalid, or cannot be matched in linear time: it is huge or has a backreference",
                code(text)
            ))
        })?;
        Ok(Box::new(Pattern { text: text.to_owned(), matcher }))
    }))
}

fn parse(pattern: &str) -> Option<Expr> {
    Some(Expr::parse_tree(&jsonschema_regex::to_rust_regex(pattern).ok()?).ok()?.expr)
}

/// `fancy-regex` hands a plain expression to a linear engine. It does the same with each look-ahead after `^`,
/// which it tries only once, and with what follows them.
fn backtracks(pattern: &str) -> bool {
    // Only a group with `?`, or an escape, can be more than plain.
    if !pattern.contains(['?', '\\']) {
        return false;
    }
    match parse(pattern) {
        Some(Expr::Concat(parts)) if parts.first() == Some(&Expr::Assertion(Assertion::StartText)) => {
            let looks_ahead = |part: &&Expr| matches!(part, Expr::LookAround(inner, LookAround::LookAhead | LookAround::LookAheadNeg) if is_plain(inner));
            !parts[1..].iter().skip_while(looks_ahead).all(is_plain)
        }
        Some(expr) => !is_plain(&expr),
        // `jsonschema` says what is wrong with it.
        None => false,
    }
}

fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Empty | Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => true,
        Expr::Assertion(assertion) => matches!(
            assertion,
            Assertion::StartText | Assertion::EndText | Assertion::WordBoundary | Assertion::NotWordBoundary
        ),
        Expr::Concat(parts) | Expr::Alt(parts) => parts.iter().all(is_plain),
        Expr::Group(inner) => is_plain(inner),
        Expr::Repeat { child, .. } => is_plain(child),
        _ => false,
    }
}

enum Matcher {
    Library(jsonschema::Validator),
    Own(Automaton),
}

impl Matcher {
    /// The library is quicker wherever it is linear.
    fn new(pattern: &str) -> Option<Self> {
        if backtracks(pattern) {
            return Automaton::new(&parse(pattern)?).map(Self::Own);
        }
        jsonschema::options().offline().build(&json!({"pattern": pattern})).ok().map(Self::Library)
    }
}

struct Pattern {
    text: String,
    matcher: Matcher,
}

impl<'i> Keyword<'i> for Pattern {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) {
            Ok(())
        } else {
            Err(ValidationError::custom(wording::must_match(&self.text)))
        }
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        match &self.matcher {
            Matcher::Library(validator) => validator.is_valid(value),
            Matcher::Own(automaton) => value.as_str().is_none_or(|text| automaton.is_match(text)),
        }
    }
}
