//! Watches a Rust type read a made-up value, to learn what its schema does not say.
//!
//! serde reads a tagged, untagged or flattened type from a buffer of its own, out of the reader's sight, and may
//! swallow the error. It still makes that error with our constructors, so the notes go to a thread-local list.

use std::any::type_name;
use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use serde_json::Value;

use crate::codec::{Fill, Rules};

/// While a read is watched, a key that starts with this is given as the integer that follows it. Only the
/// fields of a struct and the variants of an enum take one, as their index.
pub(crate) const INDEX_KEY: char = '\0';

/// Something that a type did as it read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Event {
    /// It refused a part of the value.
    Refused(Refusal),
    /// It gave this reason of its own for the refusal that follows. Reasons are only compared with each other.
    Reason(String),
    /// It read a variant, whose discriminant has this hash.
    Variant(u64),
    /// It began to read a member's value as this type. Names of types are only compared with each other.
    Member(&'static str),
    /// It read `null` as this type of option.
    NullOption(&'static str),
    /// It named these as the fields of a struct, among which are their aliases.
    Struct(&'static [&'static str]),
    /// It asked for a newtype.
    Newtype,
}

/// Why a type refused a part of the value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Refusal {
    /// It has these variants, among which are their aliases.
    UnknownVariant {
        sent: String,
        expected: &'static [&'static str],
    },
    /// It wanted an integer other than this one.
    Integer(u64),
    /// It wanted something other than a string, and got this one.
    Text(String),
    /// It wanted a string for a key, and got that of an [unnamed member](crate::schema::derive::hidden::unnamed_member).
    Unnamed,
    /// The same, where it wanted a variant's name from serde's buffer.
    UnnamedVariant,
    /// A list ended after this many items.
    Length(usize),
    MissingField(&'static str),
    /// A field came twice, under any of its names. This is its main one.
    RepeatedField(&'static str),
    Other,
}

thread_local! {
    static EVENTS: RefCell<Option<Vec<Event>>> = const { RefCell::new(None) };
}

/// All that a type did with one value.
#[derive(Debug, PartialEq)]
pub(crate) struct Trace {
    pub(crate) is_read: bool,
    pub(crate) events: Vec<Event>,
}

impl Trace {
    /// Gives `text` to the type in `slot`, with no rule in between.
    pub(crate) fn of(slot: &mut dyn Fill, text: &str) -> Self {
        Self::watch(|rules| rules.fill_unchecked(slot, text).is_ok())
    }

    pub(in crate::codec) fn watch(read: impl FnOnce(&Rules) -> bool) -> Self {
        static NO_RULES: LazyLock<Rules> =
            LazyLock::new(|| Rules::compile(&true.into()).expect("the empty schema compiles"));
        let outer = EVENTS.replace(Some(Vec::new()));
        let is_read = catch_unwind(AssertUnwindSafe(|| read(&NO_RULES))).unwrap_or(false);
        Self { is_read, events: EVENTS.replace(outer).unwrap_or_default() }
    }

    pub(crate) fn refusals(&self) -> impl DoubleEndedIterator<Item = &Refusal> {
        self.events.iter().filter_map(|event| if let Event::Refused(why) = event { Some(why) } else { None })
    }

    pub(crate) fn has(&self, refusal: &Refusal) -> bool {
        self.refusals().any(|own| own == refusal)
    }

    /// The refusals of values that were sent. A `Patch` that is left out misses its field, and swallows that.
    pub(crate) fn refusals_of_values(&self) -> impl Iterator<Item = &Refusal> {
        self.refusals().filter(|why| !matches!(why, Refusal::MissingField(_)))
    }

    /// Whether both reads ended alike, after the same refusals. So one untagged variant took both.
    pub(crate) fn went_like(&self, other: &Self) -> bool {
        self.is_read == other.is_read && self.refusals_of_values().eq(other.refusals_of_values())
    }

    /// The variants that the reader saw the type choose. It sees none in serde's buffer.
    pub(crate) fn variants(&self) -> impl Iterator<Item = &Event> {
        self.events.iter().filter(|event| matches!(event, Event::Variant(_)))
    }

    /// Whether the last member that the type began to read is a `Value`, or holds one.
    pub(crate) fn ends_at_a_value(&self) -> bool {
        let last = self.events.iter().rfind(|event| matches!(event, Event::Member(_)));
        matches!(last, Some(Event::Member(name)) if name.contains(type_name::<Value>()))
    }

    /// The main name of a field that came twice.
    pub(crate) fn repeated_field(&self) -> Option<&'static str> {
        self.refusals()
            .find_map(|why| if let Refusal::RepeatedField(name) = why { Some(*name) } else { None })
    }

    /// The names that were listed as an unknown field was refused. A `#[serde(field_identifier)]` refuses so too.
    pub(crate) fn known_fields(&self) -> impl Iterator<Item = &'static [&'static str]> {
        self.events.windows(2).filter_map(|pair| match pair {
            [Event::Struct(names), Event::Reason(_)] => Some(*names),
            _ => None,
        })
    }

    /// The reasons that it gave for refusing a value. That for an unknown field is left out.
    pub(crate) fn own_reasons(&self) -> impl Iterator<Item = &str> {
        self.events.iter().enumerate().filter_map(|(at, event)| match (self.events[..at].last(), event) {
            (Some(Event::Struct(_)), _) => None,
            (_, Event::Reason(reason)) => Some(reason.as_str()),
            _ => None,
        })
    }

    /// The names of the enum that refused `name`. Of several untagged variants, it is the last one's.
    pub(crate) fn variants_in_place_of(&self, name: &str) -> impl Iterator<Item = &'static [&'static str]> {
        self.refusals().rev().filter_map(move |refusal| match refusal {
            Refusal::UnknownVariant { sent, expected: expected @ [_, ..] } if sent == name => Some(*expected),
            _ => None,
        })
    }
}

pub(super) fn is_watching() -> bool {
    EVENTS.with_borrow(Option::is_some)
}

#[cold]
pub(super) fn note(event: Event) {
    EVENTS.with_borrow_mut(|events| events.as_mut().map(|events| events.push(event)));
}

/// Notes which variant `value` is, if it is an enum.
#[inline]
pub(super) fn note_variant<T>(value: &T) {
    note(Event::Variant(BuildHasherDefault::<DefaultHasher>::new().hash_one(std::mem::discriminant(value))));
}

/// The index that `key` stands for, in a read that is watched.
#[inline]
pub(super) fn index_in(key: &str) -> Option<u64> {
    // Every key comes this way, and `strip_prefix` would call `memcmp`.
    if key.as_bytes().first() == Some(&(INDEX_KEY as u8)) && is_watching() {
        key[1..].parse().ok()
    } else {
        None
    }
}
