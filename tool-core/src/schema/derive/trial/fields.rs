//! What a trial asks of a struct: which fields it needs, and what it makes of `null`.

use std::any::type_name;

use serde_json::{Value, json};

use super::{Edit, Spot, Trial, UNKNOWN, has_tag, indexed, member, object};
use crate::codec::{Event, Refusal, Trace, is_read_unconverted};
use crate::schema::derive::hidden::{self, FieldProbe};
use crate::schema::{self, Keywords};

/// One property of the object on trial.
pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) schema: &'a Value,
    pub(super) is_required: bool,
    /// A made-up value.
    pub(super) value: String,
    /// Its name and that value, as JSON.
    pub(super) member: String,
    /// Whether the type was seen to take the value.
    pub(super) is_taken: bool,
}

impl Field<'_> {
    /// Whether it is sent beside another field that is on trial.
    pub(super) fn is_sent(&self) -> bool {
        self.is_required || self.is_taken
    }

    pub(super) fn is_tag(&self) -> bool {
        self.is_required && matches!(schema::listed_values(self.schema), Some([_]))
    }
}

/// The members that go with the field `name`, of those that `is_sent` picks.
pub(super) fn others<'f, 'a>(
    fields: &'f [Field<'a>],
    name: &'f str,
    is_sent: fn(&Field<'a>) -> bool,
) -> impl Iterator<Item = &'f str> {
    fields.iter().filter(move |field| field.name != name && is_sent(field)).map(|field| &*field.member)
}

impl<'a> Trial<'a> {
    pub(super) fn try_fields(&mut self, spot: &Spot, own: &'a Value) {
        let mut fields: Vec<Field<'a>> = schema::properties(own)
            .map(|(name, schema)| {
                let (value, is_required) = (self.sample(schema), schema::is_required(own, name));
                Field { name, schema, is_required, member: member(name, &value), value, is_taken: false }
            })
            .collect();
        self.find_values(spot, &mut fields);
        let sent = || fields.iter().filter(|field| field.is_sent()).map(|field| &*field.member);
        let whole = self.read(spot, &object(sent()));
        let is_blocked = self.is_blocked(spot, &fields);
        let taken = |is_tag: bool| -> String {
            let taken = fields.iter().filter(|field| field.is_taken && field.is_tag() == is_tag);
            taken.flat_map(|field| [&field.member, ","]).collect()
        };
        let probe = FieldProbe {
            slot: self.position,
            before: format!("{}{{{}", spot.before, taken(true)),
            fields: taken(false),
            after: format!("}}{}", spot.after),
            lacking: fields
                .iter()
                .filter(|field| !field.is_taken)
                .map(|field| field.name.to_owned())
                .collect(),
            is_contested: spot.is_contested,
            is_shared: spot.is_shared,
            has_one_key: matches!(&fields[..], [only] if whole.is_read
                && self.read(spot, &object([&*only.member; 2])).repeated_field().is_none()),
        };
        self.edit(spot, Edit::Set(hidden::PROBES, json!([probe])));
        self.list_aliases(spot, &fields, &whole);
        self.find_unread_field(spot, own, &fields, &whole);
        self.find_unseen_field(spot, own, &fields, &whole);
        // The fields that serde names as it asks for a struct are in no flattened one.
        if struct_names(&whole, &fields).next().is_none() {
            self.probe_fields(spot, own, &fields, &whole, is_blocked);
        }

        for position in 0..fields.len() {
            self.try_default(spot, &fields, &fields[position]);
            self.try_presence(spot, &fields, position, &whole, is_blocked);
        }
        if let [tag] = &fields[..]
            && has_tag(own)
            && whole.is_read
        {
            self.try_wrapped_value(spot, tag, &whole);
        }
        self.try_optional_group(spot, own, &fields, &whole);
        for field in &fields {
            // The schema of an `Option` does not show that serde needs it all the same.
            let inner = spot.property(field.name, others(&fields, field.name, Field::is_sent));
            let may_be_blocked = !field.is_taken && (is_blocked || spot.may_be_blocked);
            self.visit(&Spot { may_be_blocked, ..inner });
        }
        // These are the values of a flattened map.
        let path = "additionalProperties";
        self.visit_entry(spot, own, path, &own[path], &sent().collect::<Vec<_>>());
    }

    /// Whether this is a struct with a required field that took no made-up value.
    fn is_blocked(&mut self, spot: &Spot, fields: &[Field<'a>]) -> bool {
        fields.iter().any(|field| field.is_required && !field.is_taken) && self.misses_one_of(spot, fields)
    }

    /// Whether the type is seen to ask for one of `fields` when it gets none.
    pub(super) fn misses_one_of(&mut self, spot: &Spot, fields: &[Field<'a>]) -> bool {
        let is_missed = |why: &Refusal| matches!(why, Refusal::MissingField(name) if fields.iter().any(|field| field.name == *name));
        self.read(spot, "{}").refusals().any(is_missed)
    }

    /// Looks for a value that each field takes. If it does, the type goes on to refuse the field's repeat.
    fn find_values(&mut self, spot: &Spot, fields: &mut [Field<'a>]) {
        let all = self.read(spot, &object(fields.iter().map(|field| &*field.member)));
        if all.is_read && all.refusals().next().is_none() {
            return fields.iter_mut().for_each(|field| field.is_taken = true);
        }
        // A flattened struct is only read once the fields around it have been.
        for position in (0..fields.len()).cycle().take(2 * fields.len()) {
            let Field { name, schema, is_taken: false, .. } = fields[position] else { continue };
            let repeat = member(name, "null");
            let inner =
                spot.property(name, [&*repeat].into_iter().chain(others(fields, name, Field::is_sent)));
            let mut values = self.candidates(schema).into_iter();
            if let Some(value) = values.find(|value| self.read(&inner, value).repeated_field() == Some(name))
            {
                let field = &mut fields[position];
                (field.member, field.value, field.is_taken) = (member(name, &value), value, true);
            }
        }
    }

    /// Notes the aliases that serde hands over with a struct's fields, so that a snapshot holds them.
    fn list_aliases(&mut self, spot: &Spot, fields: &[Field<'a>], whole: &Trace) {
        let is_field = |name: &str| fields.iter().any(|field| field.name == name);
        let mut aliases = Keywords::new();
        // Inside a tagged or untagged type, serde only gives the names as it refuses an unknown one.
        let is_listed = struct_names(whole, fields).next().is_some();
        let refusing = (!is_listed)
            .then(|| self.read(&spot.property(UNKNOWN, others(fields, UNKNOWN, Field::is_sent)), "1"));
        if refusing.as_ref().is_some_and(|refusing| struct_names(refusing, fields).next().is_none()) {
            self.note_unlisted_aliases(spot, fields);
        }
        for names in struct_names(refusing.as_ref().unwrap_or(whole), fields) {
            for alias in names.iter().filter(|name| !is_field(name)) {
                let taken = fields.iter().filter(|field| field.is_taken).map(|field| &*field.member);
                let repeating = self.read(spot, &object(taken.chain([&*member(alias, "null")])));
                if let Some(main) = repeating.repeated_field().filter(|main| is_field(main)) {
                    aliases.insert((*alias).to_owned(), main.into());
                }
            }
        }
        if !aliases.is_empty() {
            self.edit(spot, Edit::Set(hidden::ALIASES, aliases.into()));
        }
    }

    /// Marks a struct whose aliases serde does not list. A map, or a variant with only a tag, has no field to refuse twice.
    fn note_unlisted_aliases(&mut self, spot: &Spot, fields: &[Field<'a>]) {
        let members =
            fields.iter().chain(fields.iter().filter(|field| !field.is_tag())).map(|field| &*field.member);
        if fields.iter().any(|field| !field.is_taken && !field.is_tag()) {
            self.edit(spot, Edit::Set(hidden::UNLISTED_ALIASES, "untestable".into()));
        } else if self.read(spot, &object(members)).repeated_field().is_some() {
            self.edit(spot, Edit::Set(hidden::UNLISTED_ALIASES, "testable".into()));
        }
    }

    /// Finds whether a field's default is the same value once it is written out and read again.
    fn try_default(&mut self, spot: &Spot, fields: &[Field<'a>], field: &Field<'a>) {
        let default = &field.schema["default"];
        if default.is_null() {
            return;
        }
        let inner = spot.property(field.name, others(fields, field.name, Field::is_sent));
        if has_one_meaning(field.schema)
            || is_read_unconverted(self.slot, &inner.before, &default.to_string(), &inner.after)
        {
            self.edit(&inner, Edit::Set(hidden::WRITABLE_DEFAULT, true.into()));
        }
    }

    /// Finds whether a field can be left out, and whether `null` is the same as that.
    fn try_presence(
        &mut self,
        spot: &Spot,
        fields: &[Field<'a>],
        position: usize,
        whole: &Trace,
        is_blocked: bool,
    ) {
        let field = &fields[position];
        let rest = || others(fields, field.name, Field::is_sent);
        let (inner, without) = (spot.property(field.name, rest()), self.read(spot, &object(rest())));
        let misses = |trace: &Trace| {
            trace.refusals().any(|why| matches!(why, Refusal::MissingField(name) if *name == field.name))
        };
        let is_needed = whole.is_read && !without.is_read && misses(&without);
        let can_be_absent = whole.is_read && without.went_like(whole) && !misses(&without);
        if field.is_required && !can_be_absent {
            return;
        }
        let null = self.read(&inner, "null");
        // An inner error may be swallowed, and an outer one may come whatever this field holds.
        let is_tried = whole.is_read && !is_blocked;
        // With nothing to go by, a `null` that the type's own schema allows is left to the type.
        let allows_null = !self.suspects.contains(field.name) && field.schema["default"].is_null();
        let takes_null = null.went_like(whole) && (is_tried || field.is_taken || allows_null);
        let reading = NullReading::of(&null, &self.read(&inner, &field.value));
        if field.is_required {
            if reading.is_some_and(|reading| is_required_on_purpose(reading.option, field.schema)) {
                return;
            }
            self.edit(spot, Edit::MakeOptional(field.name.to_owned()));
        } else if is_needed {
            self.edit(spot, Edit::Require(field.name.to_owned()));
        }
        let shows_null = schema::is_nullable(field.schema, self.root);
        let shows_default = !field.schema["default"].is_null();
        let has_default = self.has_default(spot, fields, position);
        let is_plain_option = takes_null && !is_needed && has_default == Some(false);
        if !is_plain_option && !shows_default && !is_needed && !misses(&without) {
            self.edit(&inner, Edit::Set(hidden::UNSHOWN_DEFAULT, true.into()));
            if has_default == Some(true) {
                self.edit(&inner, Edit::Set(hidden::HAS_DEFAULT, true.into()));
            }
        }
        if !takes_null || shows_null || is_plain_option || schema::says_only(field.schema, &[]) {
            return;
        }
        // Here `null` may mean something else than absence, so it is never dropped.
        self.edit(&inner, Edit::AllowNull);
        let has_own_function = reading.is_some_and(|reading| reading.option != reading.field);
        if !(is_needed || shows_default || has_own_function) {
            self.edit(&inner, Edit::Set(hidden::UNLISTED_NULL, true.into()));
            if reading.is_none() && has_default == Some(true) {
                self.edit(&inner, Edit::Set(hidden::OWN_NULL, true.into()));
            }
        }
    }

    /// serde also reads a struct from a list of its fields, which may end early only where they have defaults.
    /// It is `None` for a struct that takes no list, or whose list another variant may take.
    fn has_default(&mut self, spot: &Spot, fields: &[Field<'a>], position: usize) -> Option<bool> {
        if spot.has_rival {
            return None;
        }
        let earlier: Vec<&str> = fields[..position].iter().map(|field| &*field.value).collect();
        let list = format!("[{}]", earlier.join(","));
        let trace = self.read(spot, &list);
        if trace.has(&Refusal::Length(position))
            || fields[0].is_tag() && position > 0 && trace.has(&Refusal::Length(position - 1))
        {
            return Some(false);
        }
        let went_past = match trace.refusals().collect::<Vec<_>>()[..] {
            [] => trace.is_read,
            [Refusal::Length(length)] => *length >= position,
            _ => false,
        };
        // An opaque type makes no refusal that could be seen.
        (went_past && !fields[1..].iter().any(Field::is_tag) && !self.is_opaque(spot)).then_some(true)
    }

    /// The schema of an internally tagged variant that wraps a `Value` has only the tag, like a unit variant's.
    fn try_wrapped_value(&mut self, spot: &Spot, tag: &Field<'a>, whole: &Trace) {
        let with = |other: &str| object([&*tag.member, other.trim_matches(['{', '}'])]);
        if self.read(spot, &with(&member(UNKNOWN, "1"))).went_like(whole)
            && !self.read(spot, &with(&indexed(hidden::UNKNOWN_INDEX, "1"))).is_read
        {
            self.edit(spot, Edit::Set("additionalProperties", json!({})));
        }
    }
}

/// Each list of a struct's names and aliases in `trace` that may be the one of `fields`. It need not have a tag.
fn struct_names<'t>(
    trace: &'t Trace,
    fields: &'t [Field<'_>],
) -> impl Iterator<Item = &'static [&'static str]> {
    trace.events.iter().filter_map(|event| match event {
        Event::Struct(names) if fields.iter().all(|field| names.contains(&field.name) || field.is_tag()) => {
            Some(*names)
        }
        _ => None,
    })
}

/// A string with a format, such as a date or a UUID, stands for one value whichever function parses it.
pub(in crate::schema::derive) fn has_one_meaning(schema: &Value) -> bool {
    schema::has_type(schema, "string") && schema["format"].is_string()
}

/// How a field read `null`, if the reader saw it. The types differ if a `deserialize_with` stands between.
#[derive(Clone, Copy)]
struct NullReading {
    field: &'static str,
    option: &'static str,
}

impl NullReading {
    /// `null` and `value` are two reads that differ only in the field.
    fn of(null: &Trace, value: &Trace) -> Option<Self> {
        let shared = null.events.iter().zip(&value.events).take_while(|(a, b)| a == b).count();
        let Event::NullOption(option) = null.events.get(shared)? else { return None };
        null.events[..shared].iter().rev().find_map(|event| match event {
            Event::Member(field) => Some(Self { field, option }),
            _ => None,
        })
    }
}

/// `#[schemars(required)]` gives an `Option<T>` the very schema of `T`. With another, the field is required only
/// because `schema_with` or `with` hid the `Option` from schemars.
fn is_required_on_purpose(option: &str, shown: &Value) -> bool {
    fn is<T: schemars::JsonSchema>(option: &str, shown: &Value) -> bool {
        option == type_name::<Option<T>>() && {
            let own = Value::from(schemars::schema_for!(T));
            own["type"] == shown["type"] && own["format"] == shown["format"] && shown.get("enum").is_none()
        }
    }
    macro_rules! any_of {
        ($($type:ty),*) => { $(is::<$type>(option, shown))||* };
    }
    any_of!(String, bool, f32, f64, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, Vec<String>)
}
