//! Hands a call's arguments to a function's parameters.
//!
//! Generated code declares one [`Slot`] per parameter and passes them to [`Arguments::fill`]. So the code
//! that reads a type is compiled once per type, and none of it once per tool.

use jiter::Peek;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{DeserializeOwned, Deserializer, Visitor};
use serde_json::Value;

use super::explain;
use super::read::trace::{Event, Trace};
use super::read::{Mismatch, Reader};
use super::rules::{ANYTHING, Rules};
use crate::json::{Segment, locate};
use crate::{Repair, RepairKind, ToolError};

/// A type that a model can send.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's argument",
    label = "needs `Deserialize` and `JsonSchema`",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to the type, with schemars 1",
    note = "if the host supplies this value, take `#[state] name: &Type` or `#[context] name: &Type`"
)]
pub trait Argument: Sized {
    /// What a slot starts with. Generated code names it, so that a missing derive is reported in these terms.
    const EMPTY: Option<Self> = None;
    /// The type's raw schema.
    fn schema(generator: &mut SchemaGenerator) -> Value;
    /// Reads the next value.
    fn read(reader: &mut Reader<'_>) -> Result<Self, Mismatch>;
    /// What the type makes of being left out.
    fn absent() -> Option<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Argument for T {
    fn schema(generator: &mut SchemaGenerator) -> Value {
        generator.subschema_for::<T>().into()
    }

    #[inline]
    fn read(reader: &mut Reader<'_>) -> Result<Self, Mismatch> {
        reader.note_wanted::<T>();
        T::deserialize(reader)
    }

    #[inline]
    fn absent() -> Option<Self> {
        T::deserialize(Absent).ok()
    }
}

/// A missing value, which only an `Option` or a `Patch` accepts, under whatever alias.
struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Mismatch> {
        Err(Mismatch::UNEXPLAINED)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// Holds one parameter's value between reading and calling.
#[derive(Debug)]
pub struct Slot<T>(pub Option<T>);

impl<T> Slot<T> {
    /// The value, once the arguments have been read.
    #[inline]
    pub fn take(&mut self) -> T {
        self.0.take().expect("a successful read fills every slot")
    }

    /// As [`take`](Self::take), by reference.
    pub fn get(&self) -> &T {
        self.0.as_ref().expect("a successful read fills every slot")
    }
}

/// A [`Slot`] of any type.
pub trait Fill {
    /// The type's raw schema.
    fn schema(&self, generator: &mut SchemaGenerator) -> Value;
    /// Fills the slot with the next value.
    fn fill(&mut self, reader: &mut Reader<'_>) -> Result<(), Mismatch>;
    /// Fills the slot with what its type makes of being left out, and says whether it could.
    fn fill_absent(&mut self) -> bool;
    /// Whether the slot has a value.
    fn is_filled(&self) -> bool;
}

impl<T: Argument> Fill for Slot<T> {
    fn schema(&self, generator: &mut SchemaGenerator) -> Value {
        T::schema(generator)
    }

    fn fill(&mut self, reader: &mut Reader<'_>) -> Result<(), Mismatch> {
        self.0 = Some(T::read(reader)?);
        Ok(())
    }

    fn fill_absent(&mut self) -> bool {
        self.0 = T::absent();
        self.0.is_some()
    }

    fn is_filled(&self) -> bool {
        self.0.is_some()
    }
}

/// Whether the type in `slot` is an option directly around another, or around a [`Patch`](crate::Patch).
pub(crate) fn is_double_option(slot: &mut dyn Fill, has_patch: bool) -> bool {
    let trace = Trace::watch(|rules| {
        let mut reader = Reader::new("null", rules, ANYTHING, usize::MAX);
        reader.null_is_some = true;
        slot.fill(&mut reader).is_ok()
    });
    match trace.events[..] {
        [Event::NullOption(_), Event::NullOption(_)] => trace.is_read,
        [Event::NullOption(_), Event::Newtype, Event::NullOption(_)] => trace.is_read && has_patch,
        _ => false,
    }
}

/// Where one slot's value comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Place {
    /// One argument, or what the type makes of its absence.
    Named,
    /// One argument, or this JSON.
    Defaulted(&'static str),
    /// One argument, or an expression that the generated code evaluates.
    Computed,
    /// The same, for a `Patch`. Both `Absent` and `Null` serialise as null, so only the expression can tell.
    ComputedPatch,
    /// The same, for a type that may read its default back as another value. So that is never written into a call.
    ComputedUnwritten,
    /// Several arguments, as the fields of a struct.
    Flattened,
}

/// How a tool's arguments map to its slots.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) places: Vec<Place>,
    /// For each of the schema's properties, its slot.
    pub(crate) slot_of: Vec<usize>,
    /// The slots that read `null` as `Some(None)`.
    pub(crate) double_options: Vec<usize>,
    /// Set if a flattened enum or map takes every key that is not another slot's.
    pub(crate) rest: Option<Rest>,
    /// The arguments that, when left out, may get a default which the schema does not show.
    pub(crate) unshown_defaults: Vec<String>,
}

/// A flattened slot whose keys are not fixed. So a key's position does not tell its slot, and its name must.
#[derive(Clone, Debug)]
pub(crate) struct Rest {
    pub(crate) slot: usize,
    /// The slot of each key that is not this one's.
    pub(crate) others: foldhash::HashMap<String, usize>,
}

/// What becomes of an omitted argument whose default is an expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Defaults {
    /// The expression is evaluated.
    Evaluate,
    /// The defaults were written into the text, all but the nulls. So the argument is `None`.
    Fixed,
}

/// One call's arguments, on their way into slots.
pub(crate) struct Arguments<'a> {
    text: &'a str,
    rules: &'a Rules,
    layout: &'a Layout,
    max_depth: usize,
    /// The text fits the schema, so only a Rust type can still refuse it.
    is_valid: bool,
    defaults: Defaults,
    /// If set, a null for an optional argument is dropped in the same pass, and noted here. Models send
    /// those all the time, and OpenAI's strict mode always does.
    pub(crate) dropped_nulls: Option<Vec<Repair>>,
    /// `Err(None)` until they are read, and if the repairer is to say what is wrong.
    result: Result<(), Option<ToolError>>,
}

impl<'a> Arguments<'a> {
    /// For text as a model sent it.
    #[inline]
    pub(crate) fn unchecked(text: &'a str, rules: &'a Rules, layout: &'a Layout, max_depth: usize) -> Self {
        Self { max_depth, is_valid: false, ..Self::valid(text, rules, layout, Defaults::Evaluate) }
    }

    /// For text that is known to fit the schema.
    #[inline]
    pub(crate) fn valid(text: &'a str, rules: &'a Rules, layout: &'a Layout, defaults: Defaults) -> Self {
        let (max_depth, is_valid) = (usize::MAX, true);
        Self { text, rules, layout, max_depth, is_valid, defaults, dropped_nulls: None, result: Err(None) }
    }

    pub(crate) fn were_read(&self) -> bool {
        self.result.is_ok()
    }

    /// Why valid arguments could not be read.
    pub(crate) fn into_refusal(self) -> ToolError {
        let explained = self.result.err().flatten();
        explained.unwrap_or_else(|| ToolError::invalid_at(String::new(), Mismatch::UNEXPLAINED.to_string()))
    }

    /// Fills `slots`, and says whether the function can be called.
    #[inline]
    pub(crate) fn fill(&mut self, slots: &mut [&mut dyn Fill]) -> bool {
        let Self { text, rules, layout, is_valid, .. } = *self;
        let mut reader = Reader::new(text, rules, rules.root, self.max_depth);
        let (text, offset, mismatch) = match read(&mut reader, layout, slots, &mut self.dropped_nulls) {
            Ok(parts) if is_valid || !reader.met_unlisted_null && passes_whole(text, rules) => {
                match complete(parts, rules, layout, self.defaults, slots) {
                    Ok(()) => {
                        self.result = Ok(());
                        return true;
                    }
                    Err(failure) => failure,
                }
            }
            Err(mismatch) if is_valid => (text.to_owned(), reader.position(), mismatch),
            _ => return false,
        };
        if is_valid {
            let (path, written) = locate(&text, offset);
            self.result =
                Err(Some(ToolError::invalid_at(path, explain::but_got(&mismatch.to_string(), written))));
        }
        false
    }
}

/// The members that belong to each flattened slot, as JSON text without the braces.
type Parts = Vec<String>;

#[inline]
fn read(
    reader: &mut Reader<'_>,
    layout: &Layout,
    slots: &mut [&mut dyn Fill],
    dropped_nulls: &mut Option<Vec<Repair>>,
) -> Result<Parts, Mismatch> {
    let mut parts = Parts::new();
    if reader.peek()? != Peek::Object {
        return Err(Mismatch::UNEXPLAINED);
    }
    if let [Place::Flattened] = layout.places[..] {
        slots[0].fill(reader)?;
    } else {
        let mut members = reader.members()?;
        while let Some((key, position)) = members.step()? {
            let slot = match &layout.rest {
                None => layout.slot_of[position.ok_or(Mismatch::UNEXPLAINED)?],
                Some(rest) => rest.others.get(key).copied().unwrap_or(rest.slot),
            };
            if matches!(layout.places[slot], Place::Flattened) {
                parts.resize(slots.len(), String::new());
                let key = serde_json::to_string(key).expect("a string serialises");
                parts[slot].extend([&key, ":", members.reader.skip()?, ","]);
            } else if let Some(repairs) = dropped_nulls
                && let (Some(position), None) = (position, &layout.rest)
                && let Some(name) = members.reader.skip_absent(position)?
            {
                let mut path = String::with_capacity(name.len());
                Segment::Key(name).append_to(&mut path);
                repairs.push(Repair { path, kind: RepairKind::NullDropped });
            } else {
                if layout.double_options.contains(&slot) {
                    members.reader.null_is_some = members.reader.peek()? == Peek::Null;
                }
                slots[slot].fill(members.reader)?;
            }
        }
        members.finish()?;
    }
    reader.finish()?;
    Ok(parts)
}

fn passes_whole(text: &str, rules: &Rules) -> bool {
    rules
        .whole
        .as_ref()
        .is_none_or(|whole| crate::json::parse(text).is_ok_and(|value| whole.is_valid(&value)))
}

/// Fills the slots that no single argument filled. A failure has the text, and the offset in it.
#[inline]
fn complete(
    parts: Parts,
    rules: &Rules,
    layout: &Layout,
    defaults: Defaults,
    slots: &mut [&mut dyn Fill],
) -> Result<(), (String, usize, Mismatch)> {
    for (index, (slot, place)) in slots.iter_mut().zip(&layout.places).enumerate() {
        match place {
            _ if slot.is_filled() => {}
            // A slot that stays empty is filled by the generated code.
            Place::ComputedPatch | Place::ComputedUnwritten => {}
            Place::Computed => {
                if defaults == Defaults::Fixed && !slot.fill_absent() {
                    rules.fill_unchecked(*slot, "null").ok();
                }
            }
            Place::Named => drop(slot.fill_absent()),
            Place::Defaulted(json) => rules.fill_unchecked(*slot, json)?,
            Place::Flattened => {
                let members = parts.get(index).map_or("", |part| part.trim_end_matches(','));
                rules.fill_unchecked(*slot, &format!("{{{members}}}"))?;
            }
        }
    }
    Ok(())
}

impl Rules {
    /// The position of the argument `name` among the schema's properties.
    pub(crate) fn position_of(&self, name: &str) -> Option<usize> {
        self[self.root].object.names.find(name)
    }

    /// Fills `slot` from text that has been checked already.
    pub(crate) fn fill_unchecked(
        &self,
        slot: &mut dyn Fill,
        text: &str,
    ) -> Result<(), (String, usize, Mismatch)> {
        let mut reader = Reader::new(text, self, ANYTHING, usize::MAX);
        slot.fill(&mut reader).map_err(|mismatch| (text.to_owned(), reader.position(), mismatch))
    }
}
