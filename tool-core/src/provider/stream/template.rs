//! A short cut for runs of events that differ only in their piece of text.
//!
//! OpenAI's events wrap a few characters in some 200 bytes that stay the same. Comparing those bytes with the
//! previous event's is several times as fast as parsing them. An event that does not match is parsed as usual.

use std::ops::Range;

use jiter::Jiter;

use crate::json;

/// Fields at the top of an event that change from one to the next, and that no assembler reads.
const IGNORED: [&str; 3] = ["sequence_number", "obfuscation", "created"];

/// An event with holes in it. `Destination` says where the piece of a matching event belongs.
pub(super) struct Template<Destination> {
    event: String,
    /// In order.
    holes: Vec<Hole>,
    pub(super) destination: Destination,
}

struct Hole {
    range: Range<usize>,
    is_piece: bool,
}

impl<Destination> Template<Destination> {
    /// `piece` is a JSON string, and a slice of `event`. The event must do nothing but add it to `destination`.
    pub(super) fn new(event: &str, piece: &str, destination: Destination) -> Self {
        let hole = |value: &str, is_piece| {
            let start = value.as_ptr().addr() - event.as_ptr().addr();
            Hole { range: start..start + value.len(), is_piece }
        };
        let ignored = json::members(event).filter(|member| IGNORED.contains(&&*member.name));
        let mut holes: Vec<_> = ignored.map(|member| hole(member.text, false)).collect();
        holes.push(hole(piece, true));
        holes.sort_by_cached_key(|hole| hole.range.start);
        Self { event: event.to_owned(), holes, destination }
    }

    /// The piece of `event`, if it differs from the template only in the holes.
    pub(super) fn piece_of(&self, event: &str) -> Option<String> {
        let template = self.event.as_bytes();
        let (mut rest, mut compared, mut piece) = (event.as_bytes(), 0, None);
        for hole in &self.holes {
            rest = rest.strip_prefix(&template[compared..hole.range.start])?;
            let mut value = Jiter::new(rest);
            if hole.is_piece {
                piece = Some(value.next_str().ok()?.to_owned());
            } else {
                value.next_skip().ok()?;
            }
            rest = &rest[value.current_index()..];
            compared = hole.range.end;
        }
        piece.filter(|_| rest == &template[compared..])
    }
}
