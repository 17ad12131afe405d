//! Hands a call's arguments to a function's parameters.
//!
//! Generated code declares one [`Slot`] per parameter and passes them to [`Arguments::fill`]. So the code
//! that reads a type is compiled once per type, and none of it once per tool.

use std::cell::RefCell;

use jiter::Peek;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{DeserializeOwned, Deserializer, Visitor};
use serde_json::Value;

use super::explain;
use super::layout::{Layout, Place, Share};
use super::read::trace::{Event, Trace};
use super::read::{Mismatch, Reader};
use super::rules::{ANYTHING, Rules};
use crate::ToolError;
use crate::json::locate;
use crate::vocabulary::repairs::{Nulls, Repairs};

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

/// What becomes of an omitted argument whose default is an expression.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Defaults<'a> {
    /// The expression is evaluated.
    Evaluate,
    /// The defaults were written into the text, all but the nulls. So the argument is `None`, unless its slot is
    /// among those whose defaults were taken out again.
    Fixed { restored: &'a [usize] },
}

/// One call's arguments, on their way into slots.
pub(crate) struct Arguments<'a> {
    text: &'a str,
    rules: &'a Rules,
    layout: &'a Layout,
    max_depth: usize,
    /// The text fits the schema, so only a Rust type can still refuse it.
    is_valid: bool,
    defaults: Defaults<'a>,
    /// If set, a null for an optional field is dropped in the same pass, and noted here.
    nulls: Option<Nulls>,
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
    pub(crate) fn valid(text: &'a str, rules: &'a Rules, layout: &'a Layout, defaults: Defaults<'a>) -> Self {
        let (max_depth, is_valid) = (usize::MAX, true);
        Self { text, rules, layout, max_depth, is_valid, defaults, nulls: None, result: Err(None) }
    }

    /// Lets the read itself drop a null for an optional field. Models send those all the time, and OpenAI's strict
    /// mode always does.
    #[inline]
    pub(crate) fn drop_nulls(&mut self) {
        // The validator of a whole schema would see them in the text.
        if self.rules.whole.is_none() {
            self.nulls = Some(Nulls::default());
        }
    }

    /// What the read repaired by itself.
    #[inline]
    pub(crate) fn take_repairs(&mut self) -> Repairs {
        Repairs::of_nulls(self.text, self.nulls.take().unwrap_or_default())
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
        self.result = self.read(slots).and_then(|()| {
            if !self.is_valid && !passes_whole(self.text, self.rules) {
                return Err(None);
            }
            complete(self.rules, self.layout, self.defaults, slots).map_err(Some)
        });
        self.result.is_ok()
    }

    /// Takes one pass over the text for each flattened slot, and one if there is none.
    #[inline]
    fn read(&mut self, slots: &mut [&mut dyn Fill]) -> Result<(), Option<ToolError>> {
        self.rules.check_nesting(self.text).map_err(Some)?;
        let layout = self.layout;
        let mut flattened = (0..slots.len()).filter(|&slot| layout.is_flattened(slot)).peekable();
        match slots {
            _ if flattened.peek().is_none() => {
                self.pass(None, &mut |reader| read_named(reader, layout, slots))
            }
            [only] => self.pass(None, &mut |reader| only.fill(reader)),
            _ => flattened.try_for_each(|slot| self.read_flattened(slot, slots)),
        }
    }

    /// Fills the flattened `slot`, and on the way the named ones that are still empty.
    fn read_flattened(&mut self, slot: usize, slots: &mut [&mut dyn Fill]) -> Result<(), Option<ToolError>> {
        let layout = self.layout;
        let (before, rest) = slots.split_at_mut(slot);
        let (own, after) = rest.split_first_mut().expect("the layout has a place for each slot");
        let others = RefCell::new((before, after));
        let read_other = |index: usize, reader: &mut Reader<'_>| {
            let (before, after) = &mut *others.borrow_mut();
            let other = if index < slot { &mut before[index] } else { &mut after[index - slot - 1] };
            if layout.is_flattened(index) || other.is_filled() {
                return reader.leave();
            }
            fill_named(reader, layout, index, *other)
        };
        self.pass(Some(&Share { layout, slot, read_other: &read_other }), &mut |reader| own.fill(reader))
    }

    /// Has `read` go over the whole text. The error is `None` if the repairer is to say what is wrong.
    #[inline]
    fn pass(
        &mut self,
        share: Option<&Share<'_>>,
        read: &mut dyn FnMut(&mut Reader<'_>) -> Result<(), Mismatch>,
    ) -> Result<(), Option<ToolError>> {
        let Self { text, rules, is_valid, .. } = *self;
        let mut reader = Reader::new(text, rules, rules.root, self.max_depth);
        (reader.share, reader.nulls, reader.is_valid) = (share, self.nulls.take(), is_valid);
        let passed =
            if reader.peek() == Peek::Object { read(&mut reader) } else { Err(Mismatch::UNEXPLAINED) };
        match passed.and_then(|()| reader.finish()) {
            Ok(()) if is_valid || !reader.met_unlisted_null => {
                self.nulls = reader.nulls.take();
                Ok(())
            }
            Err(mismatch) if is_valid => {
                let (path, written) = locate(text, reader.position());
                // A flattened type that refuses its fields as a whole has not seen the other arguments.
                let own = share.filter(|_| path.is_empty()).map(|share| share.of_text(text, rules));
                Err(Some(refusal(path, &mismatch, own.as_deref().unwrap_or(written))))
            }
            _ => Err(None),
        }
    }
}

fn refusal(path: String, mismatch: &Mismatch, written: &str) -> ToolError {
    ToolError::invalid_at(path, explain::but_got(&mismatch.to_string(), written))
}

fn read_named(reader: &mut Reader<'_>, layout: &Layout, slots: &mut [&mut dyn Fill]) -> Result<(), Mismatch> {
    let mut members = reader.members()?;
    while let Some(member) = members.step()? {
        let index = layout.slot_for(&member.key, member.position).ok_or(Mismatch::UNEXPLAINED)?;
        fill_named(members.reader, layout, index, slots[index])?;
    }
    members.finish()
}

#[inline]
fn fill_named(
    reader: &mut Reader<'_>,
    layout: &Layout,
    index: usize,
    slot: &mut dyn Fill,
) -> Result<(), Mismatch> {
    if !layout.double_options.is_empty() && layout.double_options.contains(&index) {
        reader.null_is_some = reader.peek() == Peek::Null;
    }
    slot.fill(reader)
}

fn passes_whole(text: &str, rules: &Rules) -> bool {
    rules
        .whole
        .as_ref()
        .is_none_or(|whole| crate::json::parse(text).is_ok_and(|value| whole.is_valid(&value)))
}

/// Fills the slots whose argument was left out.
#[inline]
fn complete(
    rules: &Rules,
    layout: &Layout,
    defaults: Defaults<'_>,
    slots: &mut [&mut dyn Fill],
) -> Result<(), ToolError> {
    for (position, (slot, place)) in slots.iter_mut().zip(&layout.places).enumerate() {
        match place {
            _ if slot.is_filled() => {}
            Place::Flattened => {}
            // A slot that stays empty is filled by the generated code.
            Place::ComputedPatch | Place::ComputedUnwritten => {}
            Place::Computed => {
                if let Defaults::Fixed { restored } = defaults
                    && !restored.contains(&position)
                    && !slot.fill_absent()
                {
                    rules.fill_unchecked(*slot, "null").ok();
                }
            }
            Place::Named => drop(slot.fill_absent()),
            Place::Defaulted(json) => {
                rules.fill_unchecked(*slot, json).map_err(|(text, offset, mismatch)| {
                    let (path, written) = locate(&text, offset);
                    refusal(path, &mismatch, written)
                })?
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
