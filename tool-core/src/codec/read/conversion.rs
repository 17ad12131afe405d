//! Finds whether a value is converted on its way into a Rust type, as by `deserialize_with` or `from`.
//!
//! A default that is written out and read again would be converted, where one that serde evaluates is not. The sign
//! of a conversion is that the type which is wanted has another type do the reading.

use std::cell::RefCell;
use std::ops::Range;

use super::trace::Trace;
use crate::codec::Fill;

thread_local! {
    static SEARCH: RefCell<Option<Search>> = const { RefCell::new(None) };
}

struct Search {
    /// Where the value is in the text.
    span: Range<usize>,
    /// The name of the type that the next value is for.
    wanted: Option<&'static str>,
    is_reached: bool,
    may_convert: bool,
}

/// Whether the type in `slot` is seen to read `value`, between `before` and `after`, with no conversion. It cannot be
/// seen inside a tagged, untagged or flattened type, which serde reads from a buffer.
pub(crate) fn is_read_unconverted(slot: &mut dyn Fill, before: &str, value: &str, after: &str) -> bool {
    let span = before.len()..before.len() + value.len();
    let outer = SEARCH.replace(Some(Search { span, wanted: None, is_reached: false, may_convert: false }));
    Trace::of(slot, &format!("{before}{value}{after}"));
    SEARCH.replace(outer).is_some_and(|search| search.is_reached && !search.may_convert)
}

/// Gives `None` unless a search is on, and `position` is in its value.
fn at<T>(position: usize, note: impl FnOnce(&mut Search) -> T) -> Option<T> {
    SEARCH
        .with_borrow_mut(|search| search.as_mut().filter(|search| search.span.contains(&position)).map(note))
}

pub(super) fn is_searching(position: usize) -> bool {
    at(position, |_| ()).is_some()
}

#[cold]
pub(super) fn note_wanted(position: usize, wanted: &'static str) {
    at(position, |search| search.wanted = Some(wanted));
}

/// `reading` is the type that reads the value. It is `None` where any JSON is asked for, as for serde's buffer.
#[cold]
pub(super) fn note_reading(position: usize, reading: Option<&'static str>) {
    at(position, |search| {
        // An `Option` or a `Box` leaves the reading to the type that it holds.
        let is_own = search
            .wanted
            .zip(reading)
            .is_some_and(|(wanted, reading)| wanted == reading || wanted.ends_with(&format!("<{reading}>")));
        search.is_reached = true;
        search.may_convert |= !is_own;
    });
}
