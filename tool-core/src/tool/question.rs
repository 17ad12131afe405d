//! The template of a `confirm` question.

use crate::vocabulary::rules::{self, Piece};

/// Writes `template` with each `{name}` replaced by what `value` gives for it. `{{` and `}}` are braces.
pub(crate) fn fill(template: &str, mut value: impl FnMut(&str) -> Option<String>) -> Result<String, String> {
    let pieces = rules::template(template).ok_or("has a lone brace; double it")?;
    let written = pieces.into_iter().map(|piece| match piece {
        Piece::Text(text) => Ok(text.to_owned()),
        Piece::Placeholder(name) => {
            value(name).ok_or_else(|| format!("names `{name}`, which is not an argument"))
        }
    });
    written.collect()
}
