//! The error of a read.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

use super::trace::{self, Event, Refusal};
use crate::json::text::clip;
use crate::schema::derive::hidden::UNKNOWN_INDEX;

/// A value that does not fit. It holds a reason only if a `Deserialize` impl wrote one.
#[derive(Debug)]
pub struct Mismatch(Option<Box<Reason>>);

/// Boxed, because every step of a read returns a [`Mismatch`], which so stays one word.
#[derive(Debug)]
struct Reason(String);

impl Mismatch {
    pub(crate) const UNEXPLAINED: Self = Self(None);

    #[cold]
    fn noted(refusal: Refusal, reason: Option<String>) -> Self {
        trace::note(Event::Refused(refusal));
        Self(reason.map(|reason| Box::new(Reason(reason))))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_deref() {
            None => f.write_str("is not a valid value"),
            Some(Reason(reason)) => write!(f, "is not a valid value ({})", clip(reason, 300)),
        }
    }
}

impl std::error::Error for Mismatch {}

// serde's own wording names Rust types, which mean nothing to a model.
impl de::Error for Mismatch {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        let reason = message.to_string();
        let names_a_type = ["data did not match any variant", "no variant of enum"]
            .iter()
            .any(|start| reason.starts_with(start));
        if !names_a_type && trace::is_watching() {
            trace::note(Event::Reason(reason.clone()));
        }
        Self::noted(Refusal::Other, (!names_a_type).then_some(reason))
    }

    #[cold]
    fn unknown_variant(sent: &str, expected: &'static [&'static str]) -> Self {
        let reason = de::value::Error::unknown_variant(sent, expected).to_string();
        Self::noted(Refusal::UnknownVariant { sent: sent.to_owned(), expected }, Some(reason))
    }

    #[cold]
    fn unknown_field(sent: &str, expected: &'static [&'static str]) -> Self {
        trace::note(Event::Struct(expected));
        Self::custom(de::value::Error::unknown_field(sent, expected))
    }

    #[cold]
    fn duplicate_field(name: &'static str) -> Self {
        Self::noted(Refusal::RepeatedField(name), Some(de::value::Error::duplicate_field(name).to_string()))
    }

    #[cold]
    fn invalid_type(sent: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match sent {
            Unexpected::Str(text) if trace::is_watching() => {
                Self::noted(Refusal::Text(text.to_owned()), None)
            }
            Unexpected::Unsigned(UNKNOWN_INDEX) if expected.to_string() == "string or map" => {
                Self::noted(Refusal::UnnamedVariant, None)
            }
            Unexpected::Unsigned(UNKNOWN_INDEX) => Self::noted(Refusal::Unnamed, None),
            _ => Self::noted(Refusal::Other, None),
        }
    }

    #[cold]
    fn invalid_value(sent: Unexpected<'_>, _: &dyn Expected) -> Self {
        match sent {
            Unexpected::Unsigned(integer) => Self::noted(Refusal::Integer(integer), None),
            // With a reason, a trace tells this from a type that takes no string or float at all.
            Unexpected::Str(_) | Unexpected::Float(_) if trace::is_watching() => {
                Self::custom("invalid value")
            }
            _ => Self::noted(Refusal::Other, None),
        }
    }

    fn invalid_length(length: usize, _: &dyn Expected) -> Self {
        Self::noted(Refusal::Length(length), None)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::noted(Refusal::MissingField(name), None)
    }
}
