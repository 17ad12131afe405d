// The rules about a tool's options. `tool-core` compiles this file too, through `option_rules!`, so it
// can use only `std` and `humantime`, and cannot have a `//!` comment.

use std::time::Duration;

/// Whether every provider accepts `name`.
pub(crate) fn is_portable_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

/// What a tool says of its effect.
pub(crate) struct Claims {
    pub(crate) read_only: bool,
    pub(crate) idempotent: bool,
    pub(crate) destructive: bool,
    pub(crate) additive: bool,
    pub(crate) has_key: bool,
}

impl Claims {
    /// Two options that cannot both be true.
    pub(crate) fn conflict(&self) -> Option<[&'static str; 2]> {
        match self {
            Self { read_only: true, destructive: true, .. } => Some(["read_only", "destructive"]),
            Self { read_only: true, additive: true, .. } => Some(["read_only", "additive"]),
            Self { destructive: true, additive: true, .. } => Some(["destructive", "additive"]),
            _ => None,
        }
    }

    /// Whether so many further attempts cannot repeat the effect.
    pub(crate) fn allow_retries(&self, retries: u32) -> bool {
        retries == 0 || self.read_only || self.idempotent || self.has_key
    }
}

/// What some text failed to be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum LimitFault {
    /// It has no cause if the duration is zero.
    Timeout(Option<humantime::DurationError>),
    RateLimit,
}

impl LimitFault {
    pub(crate) fn limit(&self) -> &'static str {
        match self {
            Self::Timeout(_) => "timeout",
            Self::RateLimit => "rate limit",
        }
    }

    /// How to write one.
    pub(crate) fn forms(&self) -> &'static str {
        match self {
            Self::Timeout(_) => r#""500ms", "5s", "2m" or "none""#,
            Self::RateLimit => r#""10/hour", with second, minute, hour or day"#,
        }
    }
}

/// Reads a timeout. `None` is no deadline.
pub(crate) fn timeout(text: &str) -> Result<Option<Duration>, LimitFault> {
    match humantime::parse_duration(text) {
        Ok(duration) if !duration.is_zero() => Ok(Some(duration)),
        _ if text == "none" => Ok(None),
        other => Err(LimitFault::Timeout(other.err())),
    }
}

/// So many calls in one `unit` of time, which lasts `seconds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rate {
    pub(crate) calls: u32,
    pub(crate) unit: &'static str,
    pub(crate) seconds: u64,
}

pub(crate) fn rate_limit(text: &str) -> Result<Rate, LimitFault> {
    let units = [("second", 1), ("minute", 60), ("hour", 3600), ("day", 86_400)];
    if let Some((calls, written)) = text.split_once('/')
        && let Ok(calls @ 1..) = calls.trim().parse()
        && let Some((unit, seconds)) = units.into_iter().find(|(unit, _)| *unit == written.trim())
    {
        return Ok(Rate { calls, unit, seconds });
    }
    Err(LimitFault::RateLimit)
}

/// A part of a `confirm` question.
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// The name in `{name}`.
    Placeholder(&'a str),
}

/// Splits a question, in which `{{` and `}}` are braces. It gives `None` if a brace stands alone.
pub(crate) fn template(mut rest: &str) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some(position) = rest.find(['{', '}']) {
        pieces.push(Piece::Text(&rest[..position]));
        let (brace, after) = rest[position..].split_at(1);
        if let Some(after) = after.strip_prefix(brace) {
            pieces.push(Piece::Text(brace));
            rest = after;
        } else {
            let (name, after) =
                after.split_once('}').filter(|(name, _)| brace == "{" && !name.contains('{'))?;
            pieces.push(Piece::Placeholder(name));
            rest = after;
        }
    }
    pieces.push(Piece::Text(rest));
    Some(pieces)
}

/// An option of `#[arg(..)]` that limits a value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(unreachable_pub, missing_docs, reason = "generated code names it, by way of `tool-core`")]
pub enum Limit {
    Min,
    Max,
    ExclusiveMin,
    ExclusiveMax,
    MultipleOf,
    MinLen,
    MaxLen,
    Pattern,
    Format,
}

/// What a [`Limit`] applies to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Limited {
    Numbers,
    StringsAndLists,
    Strings,
}

impl Limit {
    /// The option's name.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Min => "min",
            Self::Max => "max",
            Self::ExclusiveMin => "exclusive_min",
            Self::ExclusiveMax => "exclusive_max",
            Self::MultipleOf => "multiple_of",
            Self::MinLen => "min_len",
            Self::MaxLen => "max_len",
            Self::Pattern => "pattern",
            Self::Format => "format",
        }
    }

    pub(crate) fn applies_to(self) -> Limited {
        match self {
            Self::MinLen | Self::MaxLen => Limited::StringsAndLists,
            Self::Pattern | Self::Format => Limited::Strings,
            _ => Limited::Numbers,
        }
    }
}
