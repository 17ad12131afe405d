//! The error of a read.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

use crate::json::text::clip;

/// A value that does not fit. It holds a reason only if a `Deserialize` impl wrote one.
#[derive(Debug)]
pub struct Mismatch(Option<Box<Reason>>);

/// Boxed, because every step of a read returns a [`Mismatch`], which so stays one word.
#[derive(Debug)]
enum Reason {
    Custom(String),
    UnknownVariant { sent: String, expected: &'static [&'static str] },
}

impl Mismatch {
    pub(crate) const UNEXPLAINED: Self = Self(None);

    /// The variants of the enum that refused `name`, if that is the reason.
    pub(crate) fn variants_in_place_of(&self, name: &str) -> Option<&'static [&'static str]> {
        match self.0.as_deref()? {
            Reason::UnknownVariant { sent, expected: expected @ [_, ..] } if sent == name => Some(expected),
            _ => None,
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self.0.as_deref() {
            None => return f.write_str("is not a valid value"),
            Some(Reason::Custom(text)) => text,
            Some(Reason::UnknownVariant { sent, expected }) => {
                &<de::value::Error as de::Error>::unknown_variant(sent, expected).to_string()
            }
        };
        write!(f, "is not a valid value ({})", clip(reason, 300))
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
        Self((!names_a_type).then(|| Box::new(Reason::Custom(reason))))
    }

    #[cold]
    fn unknown_variant(sent: &str, expected: &'static [&'static str]) -> Self {
        Self(Some(Box::new(Reason::UnknownVariant { sent: sent.to_owned(), expected })))
    }

    fn invalid_type(_: Unexpected<'_>, _: &dyn Expected) -> Self {
        Self::UNEXPLAINED
    }

    fn invalid_value(_: Unexpected<'_>, _: &dyn Expected) -> Self {
        Self::UNEXPLAINED
    }

    fn invalid_length(_: usize, _: &dyn Expected) -> Self {
        Self::UNEXPLAINED
    }

    fn missing_field(_: &'static str) -> Self {
        Self::UNEXPLAINED
    }
}
